//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/base/clock"
)

// Any other client is trainbot: with --replicas shared or each, or with --verify order.
const (
	limitClient = "limit"
	bareClient  = "bare"
)

const anyCore = ""

// entrant is a client to measure.
type entrant struct {
	wire, client string
	bots         int
	core         string
	// mayFail has the client measured even if not all of its bots join, or its run does not pass.
	mayFail bool
}

func (e entrant) isTrainbot() bool { return e.client != limitClient && e.client != bareClient }

// usage is a client process over one window. The shares are of one core.
type usage struct {
	microsPerTick, bytesPerSecond, share float64
	residentKiB, peakKiB                 float64
	serverShare                          float64
	// privateKiB leaves out the pages of the program's file, which the kernel shares between processes and can drop.
	privateKiB float64
	// These are NaN for a client that is not trainbot.
	appliedPerSecond, joined, replicas float64
	exitCode                           int
}

func command(ctx context.Context, core string, args ...string) *exec.Cmd {
	if core != anyCore {
		args = append([]string{"taskset", "--cpu-list", core}, args...)
	}
	return exec.CommandContext(ctx, args[0], args[1:]...)
}

type server struct {
	process *exec.Cmd
	urls    map[string]string
	// clock is one more bot, which counts the ticks.
	clock *client.Bot
}

func (s *settings) trainData() string { return filepath.Join(s.dir, "train.json") }

func (s *settings) serve(ctx context.Context, core string, args ...string) (*server, error) {
	args = append([]string{s.trainbot, "serve", "--listen", "ws://127.0.0.1:0", "--listen", "tcp://127.0.0.1:0",
		"--world", s.world, "--write-train-data", s.trainData()}, args...)
	srv := &server{process: command(ctx, core, args...), urls: map[string]string{}}
	srv.process.Stderr = os.Stderr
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
	options := client.Options{Name: "clock", OrderOnly: true, StallAfter: time.Minute}
	srv.clock, err = client.Connect(ctx, srv.urls["ws"], options)
	if err != nil {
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

func (s *settings) summary() string { return filepath.Join(s.dir, "summary.json") }

func (s *settings) clientCommand(ctx context.Context, url, metrics string, e entrant) *exec.Cmd {
	if !e.isTrainbot() {
		self := fmt.Sprintf("/proc/%d/exe", os.Getpid())
		return command(ctx, e.core, self, "-"+e.client, url, "-bots", fmt.Sprint(e.bots))
	}
	mode := "--replicas=" + e.client
	if e.client == "order" {
		mode = "--verify=order"
	}
	return command(ctx, e.core, s.trainbot, "load", url, mode, "--bots", fmt.Sprint(e.bots), "--duration", "1h",
		"--join-timeout", "2m", "--metrics-addr", metrics, "--train-data", s.trainData(),
		"--out", filepath.Join(s.dir, "out"), "--json", s.summary())
}

// measure runs a client, and fails unless it passes or may fail.
func (s *settings) measure(ctx context.Context, srv *server, e entrant) (usage, error) {
	var output bytes.Buffer
	metrics, err := freeAddress()
	if err != nil {
		return usage{}, err
	}
	process := s.clientCommand(ctx, srv.urls[e.wire], metrics, e)
	process.Stdout, process.Stderr = &output, &output
	if err := process.Start(); err != nil {
		return usage{}, err
	}
	u, err := s.watch(ctx, srv, e, process.Process.Pid, metrics)
	_ = process.Process.Signal(os.Interrupt)
	failure := process.Wait()
	u.exitCode, u.replicas = process.ProcessState.ExitCode(), math.NaN()
	if failure != nil && (!e.mayFail || err != nil) {
		return u,
			errors.Join(err, fmt.Errorf("the %s client on %s: %w\n%s", e.client, e.wire, failure, output.String()))
	}
	if e.isTrainbot() && err == nil {
		var summary struct{ Replicas float64 }
		text, readErr := os.ReadFile(s.summary())
		err = errors.Join(readErr, json.Unmarshal(text, &summary))
		u.replicas = summary.Replicas
	}
	return u, err
}

// measureAlone gives a client a server of its own.
func (s *settings) measureAlone(ctx context.Context, e entrant, core string, serverArgs ...string) (usage, error) {
	srv, err := s.serve(ctx, core, serverArgs...)
	if err != nil {
		return usage{}, err
	}
	defer srv.stop()
	return s.measure(ctx, srv, e)
}

// watch takes its window once the joins are over.
func (s *settings) watch(ctx context.Context, srv *server, e entrant, pid int, metrics string) (usage, error) {
	joined, warmUp := func() bool { return descriptors(pid) >= e.bots }, time.Second
	if e.isTrainbot() {
		joined = func() bool { return scrape(metrics, "trainbot_bots_connected") >= float64(e.bots) }
		// By then the recorder has made both of its checkpoints, so that all of a bot's memory is counted.
		warmUp = s.warmUp
	}
	if err := awaitJoins(ctx, joined); err != nil && !e.mayFail {
		return usage{}, err
	}
	clock.Sleep(ctx, warmUp)
	applied, appliedAt := scrape(metrics, "trainbot_ticks_total"), time.Now()
	before := srv.read(pid)
	clock.Sleep(ctx, s.window)
	after := srv.read(pid)
	seconds, ticks, cpu := after.at.Sub(before.at).Seconds(), after.ticks-before.ticks, after.cpu-before.cpu
	return usage{
		microsPerTick:    float64(cpu.Microseconds()) / float64(ticks),
		share:            cpu.Seconds() / seconds,
		serverShare:      (after.serverCPU - before.serverCPU).Seconds() / seconds,
		bytesPerSecond:   (after.bytes - before.bytes) / seconds,
		residentKiB:      procNumber(pid, "status", "VmRSS"),
		peakKiB:          procNumber(pid, "status", "VmHWM"),
		privateKiB:       procNumber(pid, "status", "RssAnon"),
		joined:           scrape(metrics, "trainbot_bots_connected"),
		appliedPerSecond: (scrape(metrics, "trainbot_ticks_total") - applied) / time.Since(appliedAt).Seconds(),
	}, ctx.Err()
}

// counters are those of the server and a client at one time.
type counters struct {
	at             time.Time
	ticks          uint64
	cpu, serverCPU time.Duration
	bytes          float64
}

func (s *server) read(clientPID int) counters {
	pid := s.process.Process.Pid
	return counters{time.Now(), s.clock.Stats().Ticks, cpuTime(clientPID), cpuTime(pid), procNumber(pid, "io", "wchar")}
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

func awaitJoins(ctx context.Context, joined func() bool) error {
	const longest = 45 * time.Second
	for start := time.Now(); !joined(); {
		clock.Sleep(ctx, 500*time.Millisecond)
		if ctx.Err() != nil || time.Since(start) > longest {
			return errors.Join(errors.New("not all of the client's bots joined"), ctx.Err())
		}
	}
	return nil
}
