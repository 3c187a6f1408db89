//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func (s *settings) cost(ctx context.Context) error {
	for trains := range strings.SplitSeq(s.trains, ",") {
		if err := s.compare(ctx, s.bots, "--trains", trains); err != nil {
			return err
		}
	}
	return nil
}

// blocks has the server send each player about 770 KB of block states a second.
func (s *settings) blocks(ctx context.Context) error {
	return s.compare(ctx, max(s.bots/10, 1), "--trains", "50", "--blocks", "10000")
}

// compare takes the clients in turn within each round, so that a change in the machine's speed hits them all.
func (s *settings) compare(ctx context.Context, bots int, serverArgs ...string) error {
	server, err := s.serve(ctx, serverArgs...)
	if err != nil {
		return err
	}
	defer server.stop()
	var entrants []entrant
	for wire := range strings.SplitSeq(s.wires, ",") {
		for client := range strings.SplitSeq(s.clients, ",") {
			e := entrant{wire: wire, client: client, bots: bots}
			if !e.isTrainbot() && client != limitClient && client != nodeClient {
				return fmt.Errorf("there is no client %q; see -help", client)
			}
			if wire == "ws" || (client != nodeClient && client != "tls") {
				entrants = append(entrants, e)
			}
		}
	}
	rounds := map[entrant][]usage{}
	for range s.rounds {
		for _, e := range entrants {
			u, err := s.measure(ctx, server, e)
			if err != nil {
				return err
			}
			rounds[e] = append(rounds[e], u)
		}
	}
	fmt.Printf("\n%d bots, serve %s; medians of %d rounds\n", bots, strings.Join(serverArgs, " "), s.rounds)
	fmt.Printf("%-4s %-7s %12s %20s %8s %8s %8s %9s %9s\n", "wire", "client", "µs/bot/tick", "× limit (range)",
		"× node", "KiB/bot", "private", "KB/bot/s", "replicas")
	for _, e := range entrants {
		printCost(e, rounds)
	}
	return nil
}

func printCost(e entrant, rounds map[entrant][]usage) {
	// A ratio is taken within each round. There is none if the other client did not run.
	ratio := func(wire, client string) (ratios []float64) {
		for round, u := range rounds[entrant{wire: wire, client: client, bots: e.bots}] {
			ratios = append(ratios, rounds[e][round].microsPerTick/u.microsPerTick)
		}
		return ratios
	}
	var micros, resident, private, sent, replicas []float64
	bots := float64(e.bots)
	for _, u := range rounds[e] {
		micros = append(micros, u.microsPerTick/bots)
		resident = append(resident, u.residentKiB/bots)
		private = append(private, u.privateKiB/bots)
		sent = append(sent, u.bytesPerSecond/1000/bots)
		replicas = append(replicas, u.replicas)
	}
	row := fmt.Sprintf("%-4s %-7s %12.1f %20s %8.2f %8.0f %8.0f %9.0f %9.0f", e.wire, e.client, median(micros),
		withRange(ratio(e.wire, limitClient)), median(ratio("ws", nodeClient)),
		median(resident), median(private), median(sent), median(replicas))
	fmt.Println(strings.ReplaceAll(row, "NaN", "  -"))
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func withRange(values []float64) string {
	if len(values) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f (%.2f-%.2f)", median(values), slices.Min(values), slices.Max(values))
}

// joins starts all bots at once in a large world, and reads the most memory that the process has held.
func (s *settings) joins(ctx context.Context) error {
	const nodes = 40_000
	server, err := s.serve(ctx, "--trains", "50", "--nodes", fmt.Sprint(nodes))
	if err != nil {
		return err
	}
	defer server.stop()
	bots := max(s.bots/4, 1)
	fmt.Printf("\n%d bots joining a world of %d rail nodes at once\n", bots, nodes)
	fmt.Printf("%-4s %9s %14s %9s\n", "wire", "peak MiB", "MiB afterwards", "replicas")
	for wire := range strings.SplitSeq(s.wires, ",") {
		for range s.rounds {
			u, err := s.measure(ctx, server, entrant{wire: wire, client: "shared", bots: bots})
			if err != nil {
				return err
			}
			fmt.Printf("%-4s %9.0f %14.0f %9.0f\n", wire, u.peakKiB/1024, u.residentKiB/1024, u.replicas)
		}
	}
	return nil
}

// scale starts from a quarter of the bots, so that ten times as many leave room for the server on two cores.
func (s *settings) scale(ctx context.Context) error {
	const trains, nodes = 50, 4000
	bots := max(s.bots/4, 1)
	fmt.Printf("\nten times the size, against %d bots, %d trains and %d rail nodes\n", bots, trains, nodes)
	fmt.Printf("%-7s %8s %9s %6s\n", "", "× CPU", "× memory", "MiB")
	var base usage
	for _, size := range []struct {
		name                string
		bots, trains, nodes int
	}{
		{"base", bots, trains, nodes}, {"trains", bots, 10 * trains, nodes},
		{"rails", bots, trains, 10 * nodes}, {"bots", 10 * bots, trains, nodes},
	} {
		e := entrant{wire: "ws", client: "shared", bots: size.bots}
		u, err := s.measureAlone(ctx, e, fmt.Sprint("--trains=", size.trains),
			fmt.Sprint("--nodes=", size.nodes))
		if err != nil {
			return err
		}
		if size.name == "base" {
			base = u
		}
		fmt.Printf("%-7s %8.1f %9.1f %6.0f\n", size.name, u.microsPerTick/base.microsPerTick,
			u.residentKiB/base.residentKiB, u.residentKiB/1024)
	}
	return nil
}

const longScenario = "bots: {watcher: [wait: 2000 ticks]}"

// stepped plays and hunts on a command's server, stepped and then in real time. Its start counts in both.
func (s *settings) stepped(ctx context.Context) error {
	scenario := filepath.Join(s.dir, "long.yaml")
	if err := os.WriteFile(scenario, []byte(longScenario), 0o600); err != nil {
		return err
	}
	var seconds, episodes [2]float64
	for i, mode := range []string{"--realtime=false", "--realtime"} {
		started := time.Now()
		if _, err := s.onCommand(ctx, "play", scenario, mode); err != nil {
			return err
		}
		seconds[i] = time.Since(started).Seconds()
		var err error
		if episodes[i], err = s.onCommand(ctx, "hunt", "--duration=60s", "--jobs=2", mode); err != nil {
			return err
		}
	}
	const row = "%-28s %9.1f %9.1f %7.0f×\n"
	fmt.Printf("\n%-28s %9s %9s %8s\n", "", "stepped", "real time", "gain")
	fmt.Printf(row, "seconds for 2,000 ticks", seconds[0], seconds[1], seconds[1]/seconds[0])
	fmt.Printf(row, "episodes in 60 s, two jobs", episodes[0], episodes[1], episodes[0]/episodes[1])
	return nil
}

// onCommand runs trainbot with the server command, and returns the episodes of its summary.
func (s *settings) onCommand(ctx context.Context, args ...string) (episodes float64, err error) {
	command := cmp.Or(s.serverCmd, "'"+s.trainbot+"' serve --listen ws://127.0.0.1:0")
	run := exec.CommandContext(ctx, s.trainbot, append(args, "--server-cmd", command, "--json", "-")...)
	run.Dir = s.dir
	out, err := run.Output()
	var summary struct{ Explored struct{ Episodes float64 } }
	if err = cmp.Or(err, json.Unmarshal(out, &summary)); err != nil {
		return 0, fmt.Errorf("trainbot %v: %w", args, err)
	}
	return summary.Explored.Episodes, nil
}
