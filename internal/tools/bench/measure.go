package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/client"
)

// usage is a client process over one window.
type usage struct {
	microsPerTick, allocsPerTick, residentKiB float64
	tps, serverShare                          float64
}

func median(all []usage) usage {
	middle := func(value func(usage) float64) float64 {
		values := make([]float64, len(all))
		for i, u := range all {
			values[i] = value(u)
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return usage{
		microsPerTick: middle(func(u usage) float64 { return u.microsPerTick }),
		allocsPerTick: middle(func(u usage) float64 { return u.allocsPerTick }),
		residentKiB:   middle(func(u usage) float64 { return u.residentKiB }),
	}
}

type server struct {
	process *exec.Cmd
	urls    map[string]string
	// clock is one more bot, which counts the ticks.
	clock *client.Bot
}

func (s *settings) trainData() string { return filepath.Join(s.dir, "train.json") }

func (s *settings) serve(ctx context.Context, env []string, args ...string) (*server, error) {
	args = append([]string{"serve", "--listen", "ws://127.0.0.1:0", "--listen", "tcp://127.0.0.1:0", "--world", s.world, "--write-train-data", s.trainData()}, args...)
	srv := &server{process: exec.CommandContext(ctx, s.trainbot, args...), urls: map[string]string{}}
	srv.process.Env, srv.process.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := srv.process.StdoutPipe()
	if err == nil {
		err = srv.process.Start()
	}
	if err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(out); len(srv.urls) < 2 && lines.Scan(); {
		scheme, _, _ := strings.Cut(lines.Text(), ":")
		srv.urls[scheme] = lines.Text()
	}
	if srv.clock, err = client.Connect(ctx, srv.urls["ws"], client.Options{Name: "clock", OrderOnly: true}); err != nil {
		srv.stop()
		return nil, err
	}
	return srv, nil
}

func (s *server) stop() {
	if s.clock != nil {
		s.clock.Close()
	}
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

func (s *settings) clientCommand(ctx context.Context, url, metrics, kind string, bots int) *exec.Cmd {
	if kind == "bare" {
		return exec.CommandContext(ctx, "/proc/self/exe", "-bare", url, "-bots", fmt.Sprint(bots))
	}
	return exec.CommandContext(ctx, s.trainbot, "load", url, "--bots", fmt.Sprint(bots), "--duration", "10m", "--join-timeout", "2m",
		"--verify", kind, "--metrics-addr", metrics, "--train-data", s.trainData(), "--out", filepath.Join(s.dir, "out"))
}

// measure takes its window once the joins are over, and counts only a run that passed.
func (s *settings) measure(ctx context.Context, srv *server, wire, kind string, bots int) (u usage, err error) {
	var output bytes.Buffer
	metrics, err := freeAddress()
	if err != nil {
		return u, err
	}
	process := s.clientCommand(ctx, srv.urls[wire], metrics, kind, bots)
	process.Stdout, process.Stderr = &output, &output
	if err := process.Start(); err != nil {
		return u, err
	}
	defer func() {
		_ = process.Process.Signal(os.Interrupt)
		if failure := process.Wait(); failure != nil {
			err = errors.Join(err, fmt.Errorf("the %s client on %s: %w\n%s", kind, wire, failure, output.String()))
		}
	}()
	joined := func() bool { return scrape(metrics, "trainbot_bots_connected") >= float64(bots) }
	allocations := func() float64 { return scrape(metrics, "go_memstats_mallocs_total") }
	if kind == "bare" {
		joined, allocations = func() bool { return descriptors(process.Process.Pid) >= bots }, math.NaN
	}
	if err := awaitJoins(ctx, joined); err != nil {
		return u, err
	}
	read := func() (ticks uint64, at time.Time, cpu, serverCPU time.Duration) {
		return srv.clock.Stats().Ticks, time.Now(), cpuTime(process.Process.Pid), cpuTime(srv.process.Process.Pid)
	}
	allocs := allocations()
	ticks, at, cpu, serverCPU := read()
	if err := pause(ctx, s.window); err != nil {
		return u, err
	}
	ticksNow, now, cpuNow, serverCPUNow := read()
	return usage{
		allocsPerTick: (allocations() - allocs) / float64(ticksNow-ticks),
		microsPerTick: float64((cpuNow - cpu).Microseconds()) / float64(ticksNow-ticks), residentKiB: residentKiB(process.Process.Pid),
		tps: float64(ticksNow-ticks) / now.Sub(at).Seconds(), serverShare: float64(serverCPUNow-serverCPU) / float64(now.Sub(at)),
	}, nil
}

func freeAddress() (string, error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return probe.Addr().String(), probe.Close()
}

// scrape reads one of trainbot's metrics. It is NaN where that cannot be had.
func scrape(address, name string) float64 {
	value := math.NaN()
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return value
	}
	defer func() { _ = response.Body.Close() }()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		_, _ = fmt.Sscanf(lines.Text(), name+" %g", &value)
	}
	return value
}

// awaitJoins also waits out both of the recorder's checkpoints, so that all of a bot's memory is counted.
func awaitJoins(ctx context.Context, joined func() bool) error {
	const warmUp, longest = 6 * time.Second, 2 * time.Minute
	for start := time.Now(); !joined(); {
		if err := pause(ctx, 500*time.Millisecond); err != nil || time.Since(start) > longest {
			return errors.Join(errors.New("not all of the client's bots joined"), err)
		}
	}
	return pause(ctx, warmUp)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
