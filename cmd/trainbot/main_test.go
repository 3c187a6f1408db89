package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/network"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/internal/report"
)

// beTrainbot makes the test binary act as the program, for the tests that need a process of their own.
const beTrainbot = "TRAINBOT_TEST_BE_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(beTrainbot) != "" {
		main()
	}
	// The parallel tests mostly wait for other processes, so more of them can run at once than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	// So many short runs would spend much of their time collecting garbage, or under the race detector in its
	// sleep before an exit.
	debug.SetGCPercent(400)
	if err := errors.Join(os.Setenv("GOGC", "400"), os.Setenv("GORACE", "atexit_sleep_ms=0")); err != nil {
		panic(err)
	}
	prepareVirtualTime()
	goleak.VerifyTestMain(m)
}

func sized(usual, long int) int { return fixture.Size(usual, usual, long) }

// outcome is a finished run of the program.
type outcome struct {
	code           int
	stdout, stderr string
	report.Summary
	// again, if set, runs the same command once more.
	again func() outcome
}

// words splits a command line. A format's values may hold spaces, since they are filled in afterwards.
func words(format string, values ...string) []string {
	args := strings.Fields(format)
	for i := range args {
		if strings.Contains(args[i], "%s") {
			args[i], values = strings.Replace(args[i], "%s", values[0], 1), values[1:]
		}
	}
	return args
}

func trainbot(t *testing.T, format string, values ...string) outcome {
	return runUntil(t.Context(), io.Discard, words(format, values...))
}

func runUntil(ctx context.Context, log io.Writer, args []string) outcome {
	var stdout, stderr bytes.Buffer
	code := execute(ctx, args, &stdout, io.MultiWriter(&stderr, log))
	return outcome{code: code, stdout: stdout.String(), stderr: stderr.String()}
}

// summarised runs a command with --json -, and with its recordings kept out of the source tree.
func summarised(t *testing.T, format string, values ...string) outcome {
	t.Helper()
	o := runUntil(t.Context(), io.Discard, withSummary(t, format, values)).parsed(t)
	o.again = func() outcome { return summarised(t, format, values...) }
	return o
}

// simulated is summarised in virtual time, for a command that has its server inside it. A test that needs a server of
// its own runs whole under synctest.Test.
func simulated(t *testing.T, format string, values ...string) outcome {
	t.Helper()
	return runVirtually(t, withSummary(t, format, values)).parsed(t)
}

func runVirtually(t *testing.T, args []string) (o outcome) {
	synctest.Test(t, func(t *testing.T) { o = runUntil(t.Context(), io.Discard, args) })
	return o
}

func withSummary(t *testing.T, format string, values []string) []string {
	args := words(format+" --json -", values...)
	if args[0] != "replay" && !slices.Contains(args, "--out") {
		return append(args, "--out", t.TempDir())
	}
	return args
}

// onlyInCI marks a test that waits long for another program.
func onlyInCI(t *testing.T) {
	if os.Getenv("TRAINBOT_REQUIRE_TOOLS") == "" {
		t.Skip("takes TRAINBOT_REQUIRE_TOOLS=1, as in .ci/run")
	}
}

func (o outcome) parsed(t *testing.T) outcome {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &o.Summary), o.stderr)
	require.Equal(t, o.Verdict.ExitCode(), o.code)
	return o
}

func (o outcome) requirePass(t *testing.T) outcome {
	t.Helper()
	// Other tests can starve a run in real time. Its verdict then says nothing of the server, and asks for another run.
	for tries := 0; tries < 3 && o.again != nil && o.Verdict == verdict.Inconclusive && o.Self.Short() != ""; tries++ {
		t.Log("running again:", o.Reason)
		o = o.again()
	}
	require.Zero(t, o.code, o.stderr)
	return o
}

// reference is a server outside the command under test.
type reference struct {
	*refserver.Server
	ws, tcp string
	stop    func()
}

func serve(t *testing.T, config refserver.Config, tps float64, ws string) reference {
	s, err := refserver.New(config)
	require.NoError(t, err)
	r := reference{Server: s}
	r.ws, err = s.Listen(ws)
	require.NoError(t, err)
	r.tcp, err = s.Listen("tcp://127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.RunWhenJoined(ctx, tps, 1) })
	r.stop = func() { cancel(); running.Wait(); _ = s.Close() }
	t.Cleanup(r.stop)
	return r
}

// newWebServer has yet to be started. Like webTransport, it works in virtual time too.
func newWebServer(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	listener, err := network.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	t.Cleanup(server.Close)
	return server
}

func webTransport() *http.Transport {
	dial := func(ctx context.Context, kind, address string) (net.Conn, error) {
		return network.Dial(new(net.Dialer), ctx, kind, address)
	}
	return &http.Transport{DialContext: dial, DisableKeepAlives: true}
}

const anyPort = "ws://127.0.0.1:0"

var fiveTrains = refserver.Config{World: world.Config{Trains: 5}}

func trainDataFile(t *testing.T, edit ...string) string {
	path := t.TempDir() + "/train.json"
	require.NoError(t,
		os.WriteFile(path, []byte(strings.NewReplacer(edit...).Replace(world.TrainData().Text())), 0o600))
	return path
}

// process is a program whose output a test can wait on.
type process struct {
	*exec.Cmd
	t     *testing.T
	lines *bufio.Scanner
	seen  strings.Builder
}

func spawn(t *testing.T, program string, args ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute) // so that a vain wait shows what was printed
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, program, args...), t: t}
	p.Env, p.Dir = append(os.Environ(), beTrainbot+"=1", "PYTHONUNBUFFERED=1"), t.TempDir()
	out, err := p.StdoutPipe()
	require.NoError(t, err)
	p.Stderr, p.lines = p.Stdout, bufio.NewScanner(out)
	require.NoError(t, p.Start())
	t.Cleanup(func() { _ = p.Wait() })
	return p
}

func spawnTrainbot(t *testing.T, format string, values ...string) *process {
	self, err := os.Executable()
	require.NoError(t, err)
	return spawn(t, self, words(format, values...)...)
}

// await returns the next line that has some text in it.
func (p *process) await(text string) string {
	p.t.Helper()
	for p.lines.Scan() {
		if fmt.Fprintln(&p.seen, p.lines.Text()); strings.Contains(p.lines.Text(), text) {
			return p.lines.Text()
		}
	}
	p.t.Fatalf("%s ended without printing %q:\n%s", p.Args[1], text, p.seen.String())
	return ""
}

func (p *process) exitCode() int {
	for p.lines.Scan() {
		fmt.Fprintln(&p.seen, p.lines.Text())
	}
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

// cue is a log that acts when some text is first written to it.
type cue struct {
	text string
	act  func(written string)
}

func (c *cue) Write(written []byte) (int, error) {
	if act := c.act; act != nil && bytes.Contains(written, []byte(c.text)) {
		c.act = nil
		act(string(written))
	}
	return len(written), nil
}
