// Package integration holds the tests that run the Go toolchain again, or that need a library which the program does
// not. It is a module of its own, so that a user's build never sees those libraries.
package integration

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
)

// binaryFolder holds the one binary that the tests share.
var binaryFolder string

func TestMain(m *testing.M) {
	var err error
	binaryFolder, err = os.MkdirTemp("", "trainbot-integration")
	if err != nil {
		panic(err)
	}
	m.Run()
	_ = os.RemoveAll(binaryFolder)
}

var build = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", fixture.Race), "-o", binaryFolder, "./cmd/trainbot")
	cmd.Dir = fixture.Root()
	return cmd.CombinedOutput()
})

// trainbot returns the path of the program.
func trainbot(t *testing.T) string {
	out, err := build()
	require.NoError(t, err, string(out))
	return filepath.Join(binaryFolder, "trainbot")
}

func command(t *testing.T, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	return cmd
}

// output runs a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s:\n%s", cmd, out)
	return string(out)
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	return output(t, command(t, dir, program, args...))
}

// serve starts the reference server on a wire for the rest of the test, and returns its URL.
func serve(t *testing.T, wire string, flags ...string) string {
	args := append([]string{"serve", "--listen", wire + "://127.0.0.1:0", "--tps", "100"}, flags...)
	cmd := command(t, t.TempDir(), trainbot(t), args...)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	url, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(url)
}
