// Command bench measures what a verifying bot costs, against a client that only reads and discards. It runs each in
// turn against one `trainbot serve` in another process, on loopback, and prints the ratios. It needs Linux, for /proc.
//
//	go run ./internal/tools/bench
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

type settings struct {
	bots, trains, rounds int
	window               time.Duration
	world, dir, trainbot string
}

func main() {
	var s settings
	flag.IntVar(&s.bots, "bots", 1000, "the number of connections")
	flag.IntVar(&s.trains, "trains", 50, "the number of trains")
	flag.IntVar(&s.rounds, "rounds", 3, "how often to measure each cost; the median is printed")
	flag.DurationVar(&s.window, "window", 10*time.Second, "how long each measurement lasts")
	flag.StringVar(&s.world, "world", "network", "the server's world; loop has no edits, so all its ticks are steady")
	only := flag.String("only", "cost,scale,server", "the parts to run")
	bare := flag.String("bare", "", "be the bare client of this URL")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *bare != "" {
		err = runBare(ctx, *bare, s.bots)
	} else {
		err = s.run(ctx, strings.Split(*only, ","))
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (s *settings) run(ctx context.Context, parts []string) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("it reads /proc, so it needs Linux")
	}
	if s.dir, err = os.MkdirTemp("", "trainbot-bench"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(s.dir) }()
	s.trainbot = filepath.Join(s.dir, "trainbot")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", s.trainbot, "example.com/trainbot/cmd/trainbot").CombinedOutput(); err != nil {
		return fmt.Errorf("building trainbot: %w\n%s", err, out)
	}
	fmt.Printf("%s, %d cores, %s; windows of %s\n", cpuModel(), runtime.NumCPU(), runtime.Version(), s.window)
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{{"cost", s.cost}, {"scale", s.scale}, {"server", s.server}} {
		if slices.Contains(parts, part.name) {
			if err := part.run(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// cost takes the clients in turn within each round, so that a change in the machine's mood hits them all.
func (s *settings) cost(ctx context.Context) error {
	server, err := s.serve(ctx, nil, "--trains", fmt.Sprint(s.trains))
	if err != nil {
		return err
	}
	defer server.stop()
	type entrant struct{ wire, client string }
	var entrants []entrant
	for _, wire := range []string{"ws", "tcp"} {
		entrants = append(entrants, entrant{wire, "bare"}, entrant{wire, "hash"}, entrant{wire, "order"})
	}
	results := map[entrant][]usage{}
	for range s.rounds {
		for _, e := range entrants {
			u, err := s.measure(ctx, server, e.wire, e.client, s.bots)
			if err != nil {
				return err
			}
			results[e] = append(results[e], u)
		}
	}
	fmt.Printf("\n%d bots, %d trains, the median of %d rounds\n%-5s %-15s %14s %16s %14s %12s %16s\n", s.bots, s.trains, s.rounds, "wire", "client", "µs/bot/tick", "× bare, its wire", "× bare ws", "KiB/bot", "allocs/bot/tick")
	for _, e := range entrants {
		u, name := median(results[e]), "--verify "+e.client
		if e.client == "bare" {
			name = "bare"
		}
		fmt.Printf("%-5s %-15s %14.1f %16.2f %14.2f %12.0f %16s\n", e.wire, name, u.microsPerTick/float64(s.bots),
			u.microsPerTick/median(results[entrant{e.wire, "bare"}]).microsPerTick,
			u.microsPerTick/median(results[entrant{"ws", "bare"}]).microsPerTick, u.residentKiB/float64(s.bots),
			strings.Replace(fmt.Sprintf("%.2f", u.allocsPerTick/float64(s.bots)), "NaN", "-", 1))
	}
	return nil
}

// scale starts from a quarter of the bots, so that ten times as many leave room for the server on two cores.
func (s *settings) scale(ctx context.Context) error {
	const nodes = 4000
	bots := max(s.bots/4, 1)
	fmt.Printf("\nten times the size, against %d bots, %d trains and %d rail nodes\n%-7s %8s %9s %6s\n", bots, s.trains, nodes, "", "× CPU", "× memory", "MiB")
	var base usage
	for _, size := range []struct {
		name                string
		bots, trains, nodes int
	}{{"base", bots, s.trains, nodes}, {"trains", bots, 10 * s.trains, nodes}, {"rails", bots, s.trains, 10 * nodes}, {"bots", 10 * bots, s.trains, nodes}} {
		server, err := s.serve(ctx, nil, "--trains", fmt.Sprint(size.trains), "--nodes", fmt.Sprint(size.nodes))
		if err != nil {
			return err
		}
		u, err := s.measure(ctx, server, "ws", "hash", size.bots)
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

func (s *settings) server(ctx context.Context) error {
	server, err := s.serve(ctx, []string{"GOMAXPROCS=1"}, "--trains", fmt.Sprint(s.trains))
	if err != nil {
		return err
	}
	defer server.stop()
	u, err := s.measure(ctx, server, "ws", "hash", 2*s.bots)
	if err == nil {
		fmt.Printf("\nthe server with GOMAXPROCS=1 and %d bots: %.1f ticks a second, at %.0f%% of a core\n", 2*s.bots, u.tps, 100*u.serverShare)
	}
	return err
}
