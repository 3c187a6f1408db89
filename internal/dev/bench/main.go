//go:build linux

// Command bench measures what a verifying bot costs, against clients that only read and discard. It runs each in turn
// against one `trainbot serve` in another process, on loopback, and prints the ratios. It needs Linux.
//
//	go run ./internal/dev/bench
package main

import (
	"context"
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
	bots, rounds, tps      int
	window, warmUp         time.Duration
	trains, wires, clients string
	world, dir, trainbot   string
	serverCmd              string
}

var parts = map[string]func(*settings, context.Context) error{
	"cost": (*settings).cost, "joins": (*settings).joins, "blocks": (*settings).blocks,
	"scale": (*settings).scale, "stepped": (*settings).stepped, "capture": (*settings).capture,
}

func main() {
	var s settings
	flag.IntVar(&s.bots, "bots", 1000, "the connections of the cost part; the others take a fraction or a multiple")
	flag.StringVar(&s.trains, "trains", "50,500", "the numbers of trains of the cost part")
	flag.StringVar(&s.wires, "wires", "ws,tcp", "the wires to measure")
	flag.StringVar(&s.clients, "clients", "limit,node,shared",
		"limit, node (needs the package ws), and trainbot as shared, awake, each, order, tls, net, actions or player")
	flag.IntVar(&s.tps, "tps", 20, "the server's ticks a second")
	flag.IntVar(&s.rounds, "rounds", 3, "how often to measure each client; the median is printed")
	flag.DurationVar(&s.window, "window", 5*time.Second, "how long each measurement lasts")
	flag.DurationVar(&s.warmUp, "warm-up", 6*time.Second, "the time from trainbot's last join to the measurement")
	flag.StringVar(&s.world, "world", "network", "the server's world; loop has no edits, so its ticks are steady")
	flag.StringVar(&s.trainbot, "trainbot", "", "the binary to measure, in place of one built from this checkout")
	flag.StringVar(&s.serverCmd, "server-cmd", "", "the server of the stepped part, in place of trainbot serve")
	only := flag.String("only", "cost,joins,blocks,scale,stepped,capture", "the parts to run")
	limit := flag.String(limitClient, "", "be the limit client of this URL")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *limit != "" {
		err = s.holdLimit(ctx, *limit)
	} else {
		err = s.run(ctx, strings.Split(*only, ","))
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// holdLimit runs the limit client until it fails or is interrupted.
func (s *settings) holdLimit(ctx context.Context, url string) error {
	failed := make(chan error)
	go runLimit(url, s.bots, failed)
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

func (s *settings) run(ctx context.Context, names []string) (err error) {
	if unknown := slices.IndexFunc(names, func(name string) bool { return parts[name] == nil }); unknown >= 0 {
		return fmt.Errorf("there is no part %q; see -help", names[unknown])
	}
	s.dir, err = os.MkdirTemp("", "trainbot-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(s.dir) }()
	if s.trainbot == "" {
		s.trainbot = filepath.Join(s.dir, "trainbot")
		build := exec.CommandContext(ctx, "go", "build", "-o", s.trainbot, "example.com/trainbot/cmd/trainbot")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building trainbot: %w\n%s", err, out)
		}
	}
	cpu := procValue("/proc/cpuinfo", "model name")
	fmt.Printf("%s, %d cores, %s; windows of %s\n", cpu, runtime.NumCPU(), runtime.Version(), s.window)
	for _, name := range names {
		if err := parts[name](s, ctx); err != nil {
			return err
		}
	}
	return nil
}
