//go:build !windows

package process

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listenAt makes the test binary a server that only accepts connections.
const listenAt = "PROCESS_TEST_LISTEN_AT"

func TestMain(m *testing.M) {
	if address := os.Getenv(listenAt); address != "" {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			fmt.Printf("ws://%s\r\n", listener.Addr())
		}
		for err == nil {
			_, err = listener.Accept()
		}
		panic(err)
	}
	os.Exit(m.Run())
}

func serverAt(address string) string { return fmt.Sprintf("%s=%s '%s'", listenAt, address, os.Args[0]) }

var anyServer = serverAt("127.0.0.1:0")

// listen returns an address that is taken until the listener is closed.
func listen(t *testing.T) (string, net.Listener) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String(), listener
}

func freeAddress(t *testing.T) string {
	address, listener := listen(t)
	require.NoError(t, listener.Close())
	return address
}

func start(t *testing.T, command, url string) *Server {
	s, err := Start(t.Context(), command, url, false, time.Minute)
	require.NoError(t, err)
	return s
}

// tracked has every process of a command hold a pipe open. The function returns once all have ended.
func tracked(t *testing.T, command string) (string, func()) {
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	return fmt.Sprintf("exec 9>'%s'; %s", path, command), func() {
		_ = pipe.SetReadDeadline(time.Now().Add(30 * time.Second)) // not every system has one for a pipe
		_, err := io.Copy(io.Discard, pipe)
		require.NoError(t, err, "a process was left behind")
		require.NoError(t, pipe.Close())
	}
}

func TestStopLeavesNoProcess(t *testing.T) {
	for name, command := range map[string]string{
		"a child":                        "sleep 600 & " + anyServer,
		"a server in the background":     anyServer + " &",
		"a child that ignores SIGTERM":   "(trap '' TERM; exec sleep 600) & " + anyServer,
		"a child that writes to nothing": "(trap '' TERM; exec sleep 600 >/dev/null 2>&1) & " + anyServer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command, awaitEnd := tracked(t, "echo starting >&2; "+command)
			s := start(t, command, "")
			assert.Empty(t, s.Crash())
			assert.Contains(t, string(s.Stop()), s.URL)
			assert.Contains(t, string(s.output.text()), "starting\n")
			awaitEnd()
		})
	}
}

func TestTheGroupEndsWhenTrainbotIsKilled(t *testing.T) {
	command, awaitEnd := tracked(t, "sleep 600 & "+anyServer)
	s := start(t, command, "")
	defer s.Stop()
	require.NoError(t, s.group.lifeline.Close()) // as the system does for a process that has gone
	awaitEnd()
}

func TestAGivenURLIsFreeAgainAfterStop(t *testing.T) {
	address := freeAddress(t)
	for range 2 {
		s := start(t, "echo Welcome; "+serverAt(address), "ws://"+address)
		assert.Equal(t, "ws://"+address, s.URL)
		s.Stop()
	}
}

func TestACommandThatGivesNoServer(t *testing.T) {
	free := freeAddress(t)
	taken, _ := listen(t)
	const soon = 200 * time.Millisecond
	for _, c := range []struct {
		command, url string
		timeout      time.Duration
		want         string
	}{
		{"./no-such-server", "", time.Minute,
			`ended before it listened \(exit status 127\); its output ends:\n.*no-such-server`},
		{"seq 30 >&2; exit 3", "", time.Minute, `\(exit status 3\); its output ends:\n    21\n`},
		{"true", "", time.Minute, "ended without printing a URL"},
		{"echo Welcome; sleep 600", "", time.Minute, `must print its URL as the first line of stdout.*"Welcome"`},
		{"sleep 600", "", soon, "printed no URL within 200ms"},
		{"sleep 600", "ws://" + free, soon, "did not listen at " + free + " within 200ms"},
		{"sleep 600", "ws://" + taken, soon, "something listens at " + taken + " already"},
	} {
		command, awaitEnd := tracked(t, c.command)
		_, err := Start(t.Context(), command, c.url, false, c.timeout)
		require.ErrorContains(t, err, "the server command ", c.command)
		assert.Regexp(t, c.want, err.Error())
		awaitEnd()
	}
}

func TestAnInterruptEndsTheWaitForAServer(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	_, err := Start(ctx, "sleep 600", "", false, time.Hour)
	require.ErrorIs(t, err, context.Canceled)
}

func TestACrashIsToldByItsStatus(t *testing.T) {
	s := start(t, "exec env "+anyServer, "")
	defer s.Stop()
	require.NoError(t, s.cmd.Process.Kill())
	<-s.Exited()
	assert.Equal(t, "signal: killed", s.Crash())
}

func TestOnlyTheEndOfALongOutputIsKept(t *testing.T) {
	var o output
	first := make(chan string, 1)
	o.copyFrom(io.NopCloser(strings.NewReader(strings.Repeat("x", 5*keptBytes)+"the end")), first)
	assert.Len(t, <-first, longestURL)
	assert.LessOrEqual(t, len(o.tail), 2*keptBytes)
	assert.True(t, strings.HasPrefix(string(o.text()), "[trainbot kept only the last MiB]\nxx"))
	assert.True(t, strings.HasSuffix(string(o.text()), "xxthe end"))
}
