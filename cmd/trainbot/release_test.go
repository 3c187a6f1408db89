package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/fixture"
)

// command builds as a release does, so that these tests and the linters compile the dependencies once between them.
func command(t *testing.T, dir string, env []string, format string, values ...string) *exec.Cmd {
	args := words(format, values...)
	fixture.Slow(t)
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), []string{"CGO_ENABLED=0", "GOFLAGS=-trimpath " + os.Getenv("GOFLAGS")}, env)
	return cmd
}

func shell(t *testing.T, dir string, env []string, format string, values ...string) string {
	t.Helper()
	out, err := command(t, dir, env, format, values...).CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}

func TestReleasedFlagsKeepTheirMeaning(t *testing.T) {
	root, rows := new(app).rootCommand(), 0
	for line := range strings.Lines(string(fixture.Read(t, "api/v1/flags.tsv"))) {
		was := strings.Split(strings.TrimSpace(line), "\t") // command, flag, shorthand, default, type
		cmd, _, err := root.Find(was[:1])
		require.NoError(t, err)
		flag := cmd.Flags().Lookup(was[1])
		require.NotNil(t, flag, "%s --%s is gone", was[0], was[1])
		assert.Equal(t, was[:4], []string{cmd.Name(), flag.Name, flag.Shorthand, flag.DefValue})
		// The type of a flag with fixed values lists them, and it may gain more.
		assert.Subset(t, strings.Split(flag.Value.Type(), "|"), strings.Split(was[4], "|"), "%s --%s", was[0], was[1])
		rows++
	}
	assert.Greater(t, rows, 100)
}

func TestInstalledAndReleasedBinariesRunOutsideTheCheckout(t *testing.T) {
	if _, err := os.Stat(filepath.Join(fixture.Root(), ".git")); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs a git checkout and tar")
	}
	dir := t.TempDir()
	shell(t, dir, nil, "git clone -q file://%s clone", fixture.Root())
	shell(t, filepath.Join(dir, "clone"), []string{"GOBIN=" + dir}, "go install ./cmd/trainbot")
	commit := shell(t, filepath.Join(dir, "clone"), nil, "git rev-parse HEAD")
	assert.Contains(t, shell(t, dir, nil, "%s --version", filepath.Join(dir, "trainbot")), commit[:12])
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "clone")))
	name := "trainbot_v0.0.1_" + runtime.GOOS + "_" + runtime.GOARCH
	shell(t, fixture.Root(), nil, "go run ./internal/tools/release -version v0.0.1 -out %s -targets %s", dir, runtime.GOOS+"/"+runtime.GOARCH)
	shell(t, dir, nil, "tar xzf %s.tar.gz", name)
	released := filepath.Join(dir, name, "trainbot")
	assert.Contains(t, shell(t, dir, nil, "%s --version", released), "v0.0.1")
	for _, binary := range []string{filepath.Join(dir, "trainbot"), released} {
		assert.Contains(t, shell(t, dir, nil, "%s load --ticks 20", binary), "100 of 100 joined")
	}
}

// The traces cannot be run for another processor here, but its code can be read.
func TestTheMotionStepIsNotFusedOnARM(t *testing.T) {
	assembly := shell(t, fixture.Root(), []string{"GOARCH=arm64"}, "go build -gcflags=-S ./sim")
	require.Regexp(t, `motion\.go:\d+\)\s+FMULD`, assembly)
	assert.Empty(t, regexp.MustCompile(`motion\.go:\d+\)\s+FN?M(ADD|SUB)`).FindString(assembly))
}
