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
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/base/clock"
)

const (
	limitClient = "limit"
	nodeClient  = "node"
)

// trainbotClients has the flag that makes each of the other clients.
var trainbotClients = map[string]string{
	"shared": "--replicas=shared", "each": "--replicas=each", "order": "--verify=order", "tls": "--insecure",
	"net": "--net=latency=40ms,jitter=10ms", "actions": "--actions", "player": "--profile=player",
	"awake": "--stall-after=2s", // which is too short for parking
}

// entrant is a client to measure.
type entrant struct {
	wire, client string
	bots         int
}

func (e entrant) isTrainbot() bool { return trainbotClients[e.client] != "" }

// usage is a client process over one window.
type usage struct {
	microsPerTick, bytesPerSecond float64
	residentKiB, peakKiB          float64
	// privateKiB leaves out the pages of the program's file, which the kernel shares between processes and can drop.
	privateKiB float64
	// replicas is NaN for a client that is not trainbot.
	replicas float64
}

type server struct {
	process *exec.Cmd
	urls    map[string]string
	// clock is one more bot, which counts the ticks.
	clock *client.Bot
}

func (s *settings) trainData() string { return filepath.Join(s.dir, "train.json") }

func (s *settings) serve(ctx context.Context, args ...string) (*server, error) {
	args = append([]string{"serve", "--listen", "ws://127.0.0.1:0", "--listen", "tcp://127.0.0.1:0",
		"--world", s.world, "--tps", fmt.Sprint(s.tps), "--write-train-data", s.trainData()}, args...)
	srv := &server{process: exec.CommandContext(ctx, s.trainbot, args...), urls: map[string]string{}}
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
	bots := fmt.Sprint(e.bots)
	switch e.client {
	case limitClient:
		return exec.CommandContext(ctx, fmt.Sprintf("/proc/%d/exe", os.Getpid()), "-limit", url, "-bots", bots)
	case nodeClient:
		return nodeCommand(ctx, url, e.bots)
	}
	return exec.CommandContext(ctx, s.trainbot, "load", url, trainbotClients[e.client], "--bots", bots,
		"--duration", "1h", "--join-timeout", "2m", "--metrics-addr", metrics, "--train-data", s.trainData(),
		"--out", filepath.Join(s.dir, "out"), "--json", s.summary())
}

// measure runs a client, and fails unless it passes.
func (s *settings) measure(ctx context.Context, srv *server, e entrant) (usage, error) {
	var output bytes.Buffer
	metrics, err := freeAddress()
	if err != nil {
		return usage{}, err
	}
	address := srv.urls[e.wire]
	if e.client == "tls" {
		target := &url.URL{Scheme: "http", Host: strings.TrimPrefix(address, "ws://")}
		front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(target))
		defer front.Close()
		address = "wss://" + front.Listener.Addr().String()
	}
	process := s.clientCommand(ctx, address, metrics, e)
	process.Stdout, process.Stderr = &output, &output
	if err := process.Start(); err != nil {
		return usage{}, err
	}
	u, err := s.watch(ctx, srv, e, process.Process.Pid, metrics)
	_ = process.Process.Signal(os.Interrupt)
	failure := process.Wait()
	u.replicas = math.NaN()
	if failure != nil {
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
func (s *settings) measureAlone(ctx context.Context, e entrant, serverArgs ...string) (usage, error) {
	srv, err := s.serve(ctx, serverArgs...)
	if err != nil {
		return usage{}, err
	}
	defer srv.stop()
	return s.measure(ctx, srv, e)
}

// watch takes its window once the joins are over.
func (s *settings) watch(ctx context.Context, srv *server, e entrant, pid int, metrics string) (usage, error) {
	joined, warmUp := func() bool { return descriptors(pid) >= e.bots }, s.warmUp/2
	if e.isTrainbot() {
		joined = func() bool { return scrape(metrics, "trainbot_bots_connected") >= float64(e.bots) }
		// By then the recorder has made both of its checkpoints, so that all of a bot's memory is counted.
		warmUp = s.warmUp
	}
	if err := awaitJoins(ctx, joined); err != nil {
		return usage{}, err
	}
	clock.Sleep(ctx, warmUp)
	before := srv.read(pid)
	clock.Sleep(ctx, s.window)
	after := srv.read(pid)
	seconds, ticks, cpu := after.at.Sub(before.at).Seconds(), after.ticks-before.ticks, after.cpu-before.cpu
	return usage{
		microsPerTick:  float64(cpu.Microseconds()) / float64(ticks),
		bytesPerSecond: (after.bytes - before.bytes) / seconds,
		residentKiB:    procNumber(pid, "status", "VmRSS"),
		peakKiB:        procNumber(pid, "status", "VmHWM"),
		privateKiB:     procNumber(pid, "status", "RssAnon"),
	}, ctx.Err()
}

// counters are those of the server and a client at one time.
type counters struct {
	at    time.Time
	ticks uint64
	cpu   time.Duration
	bytes float64
}

func (s *server) read(clientPID int) counters {
	pid := s.process.Process.Pid
	return counters{time.Now(), s.clock.Stats().Ticks, cpuTime(clientPID), procNumber(pid, "io", "wchar")}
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

// cpuTime sums the scheduler's nanoseconds over a process's threads, which is finer than /proc/PID/stat.
func cpuTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		var nanoseconds int64
		if text, err := os.ReadFile(path); err == nil {
			_, _ = fmt.Sscan(string(text), &nanoseconds)
		}
		total += time.Duration(nanoseconds)
	}
	return total
}

func procValue(path, key string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// procNumber reads a figure of a process. Those of memory are in KiB, and count its code and the runtime too.
func procNumber(pid int, file, key string) float64 {
	value := procValue(fmt.Sprintf("/proc/%d/%s", pid, file), key)
	number, _ := strconv.ParseFloat(strings.TrimSuffix(value, " kB"), 64)
	return number
}

func descriptors(pid int) int {
	open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return len(open)
}
