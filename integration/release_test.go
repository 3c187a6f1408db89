package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
)

func TestInstalledAndReleasedBinariesRunOutsideTheCheckout(t *testing.T) {
	if _, err := os.Stat(filepath.Join(fixture.Root(), ".git")); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs a git checkout and tar")
	}
	dir := t.TempDir()
	clone, installed := filepath.Join(dir, "clone"), filepath.Join(dir, "trainbot")
	run(t, dir, "git", "clone", "-q", "file://"+fixture.Root(), clone)
	// A release is built without cgo and with -trimpath, so that one compilation serves both binaries.
	t.Setenv("CGO_ENABLED", "0")
	t.Setenv("GOBIN", dir)
	run(t, clone, "go", "install", "-trimpath", "-buildvcs=true", "./cmd/trainbot")
	commit := run(t, clone, "git", "rev-parse", "HEAD")
	assert.Contains(t, run(t, dir, installed, "--version"), commit[:12])
	require.NoError(t, os.RemoveAll(clone))

	run(t, fixture.Root(), "go", "run", "-trimpath", "./internal/dev/release",
		"-version", "v0.0.1", "-out", dir, "-targets", runtime.GOOS+"/"+runtime.GOARCH)
	name := "trainbot_v0.0.1_" + runtime.GOOS + "_" + runtime.GOARCH
	run(t, dir, "tar", "xzf", name+".tar.gz")
	released := filepath.Join(dir, name, "trainbot")
	assert.Contains(t, run(t, dir, released, "--version"), "v0.0.1")
	for _, binary := range []string{installed, released} {
		assert.Contains(t, run(t, dir, binary, "load", "--ticks", "20"), "100 of 100 joined")
	}
}

// The traces and golden files cannot be run for another processor here, but its code can be read. ARM fuses the most.
func TestTheSimulationAndTheReferenceWorldAreNotFusedOnARM(t *testing.T) {
	t.Setenv("GOARCH", "arm64")
	assembly := run(t, fixture.Root(), "go", "build", "-gcflags=-S",
		"./sim", "./internal/refserver/world", "./internal/refserver/faults")
	require.Regexp(t, `motion\.go:\d+\)\s+FMULD`, assembly)
	fused := regexp.MustCompile(`\w+\.go:\d+\)\s+FN?M(ADD|SUB)`).FindAllString(assembly, -1)
	assert.Empty(t, fused, "wrap each product in float64() or float32(), so that every processor rounds it")
}
