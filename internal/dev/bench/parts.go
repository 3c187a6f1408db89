//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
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
	server, err := s.serve(ctx, anyCore, serverArgs...)
	if err != nil {
		return err
	}
	defer server.stop()
	var entrants []entrant
	for wire := range strings.SplitSeq(s.wires, ",") {
		for client := range strings.SplitSeq(s.clients, ",") {
			entrants = append(entrants, entrant{wire: wire, client: client, bots: bots})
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
	// A ratio is taken within each round, and is NaN if the other client did not run.
	ratio := func(e entrant, wire, client string) (ratios []float64) {
		for round, u := range rounds[entrant{wire: wire, client: client, bots: bots}] {
			ratios = append(ratios, rounds[e][round].microsPerTick/u.microsPerTick)
		}
		return ratios
	}
	fmt.Printf("\n%d bots, serve %s; medians of %d rounds\n", bots, strings.Join(serverArgs, " "), s.rounds)
	fmt.Printf("%-4s %-7s %12s %20s %16s %8s %8s %8s %9s %9s\n", "wire", "client", "µs/bot/tick", "× bare ws (range)", "× bare, its wire", "× limit", "KiB/bot", "private", "KB/bot/s", "replicas")
	for _, e := range entrants {
		of := func(value func(usage) float64) (values []float64) {
			for _, u := range rounds[e] {
				values = append(values, value(u))
			}
			return values
		}
		perBot := func(value func(usage) float64) float64 { return median(of(value)) / float64(bots) }
		fmt.Print(strings.ReplaceAll(fmt.Sprintf("%-4s %-7s %12.1f %20s %16.2f %8.2f %8.0f %8.0f %9.0f %9.0f\n", e.wire, e.client,
			perBot(func(u usage) float64 { return u.microsPerTick }), withRange(ratio(e, "ws", bareClient)),
			median(ratio(e, e.wire, bareClient)), median(ratio(e, e.wire, limitClient)),
			perBot(func(u usage) float64 { return u.residentKiB }), perBot(func(u usage) float64 { return u.privateKiB }),
			perBot(func(u usage) float64 { return u.bytesPerSecond / 1000 }),
			median(of(func(u usage) float64 { return u.replicas }))), "NaN", "  -"))
	}
	return nil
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
	server, err := s.serve(ctx, anyCore, "--trains", "50", "--nodes", fmt.Sprint(nodes))
	if err != nil {
		return err
	}
	defer server.stop()
	bots := max(s.bots/4, 1)
	fmt.Printf("\n%d bots joining a world of %d rail nodes at once\n%-4s %9s %14s %9s\n", bots, nodes, "wire", "peak MiB", "MiB afterwards", "replicas")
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

// crowd gives trainbot one core and the server another. A server that cannot feed so many bots hides what they cost,
// so they are also measured at a quarter of the tick rate, and fewer of them at the full rate.
func (s *settings) crowd(ctx context.Context) error {
	fmt.Printf("\ntrainbot on one core, the server on another\n%-4s %6s %4s %7s %15s %14s %16s %12s %8s %5s\n",
		"wire", "bots", "tps", "joined", "each bot's tps", "server's core", "trainbot's core", "µs/bot/tick", "KiB/bot", "exit")
	for wire := range strings.SplitSeq(s.wires, ",") {
		for _, size := range []struct{ bots, tps int }{{10 * s.bots, 20}, {10 * s.bots, 5}, {3 * s.bots, 20}} {
			server, err := s.serve(ctx, "0", "--trains", "50", "--tps", fmt.Sprint(size.tps))
			if err != nil {
				return err
			}
			u, err := s.measure(ctx, server, entrant{wire: wire, client: "shared", bots: size.bots, core: "1", mayFail: true})
			if server.stop(); err != nil {
				return err
			}
			fmt.Printf("%-4s %6d %4d %7.0f %15.1f %13.0f%% %15.0f%% %12.1f %8.0f %5d\n", wire, size.bots, size.tps, u.joined, u.appliedPerSecond/u.joined,
				100*u.serverShare, 100*u.share, 1e6*u.share/u.appliedPerSecond, u.residentKiB/float64(size.bots), u.exitCode)
		}
	}
	return nil
}

// scale starts from a quarter of the bots, so that ten times as many leave room for the server on two cores.
func (s *settings) scale(ctx context.Context) error {
	const trains, nodes = 50, 4000
	bots := max(s.bots/4, 1)
	fmt.Printf("\nten times the size, against %d bots, %d trains and %d rail nodes\n%-7s %8s %9s %6s\n", bots, trains, nodes, "", "× CPU", "× memory", "MiB")
	var base usage
	for _, size := range []struct {
		name                string
		bots, trains, nodes int
	}{{"base", bots, trains, nodes}, {"trains", bots, 10 * trains, nodes}, {"rails", bots, trains, 10 * nodes}, {"bots", 10 * bots, trains, nodes}} {
		server, err := s.serve(ctx, anyCore, "--trains", fmt.Sprint(size.trains), "--nodes", fmt.Sprint(size.nodes))
		if err != nil {
			return err
		}
		u, err := s.measure(ctx, server, entrant{wire: "ws", client: "shared", bots: size.bots})
		if server.stop(); err != nil {
			return err
		}
		if size.name == "base" {
			base = u
		}
		fmt.Printf("%-7s %8.1f %9.1f %6.0f\n", size.name, u.microsPerTick/base.microsPerTick, u.residentKiB/base.residentKiB, u.residentKiB/1024)
	}
	return nil
}
