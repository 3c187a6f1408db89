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

const module = "example.com/trainbot/"

// shell builds as a release does, so that these tests and the linters compile the dependencies once between them.
func shell(t *testing.T, dir string, env []string, format string, values ...string) string {
	t.Helper()
	args := words(format, values...)
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), []string{"CGO_ENABLED=0", "GOFLAGS=-trimpath " + os.Getenv("GOFLAGS")}, env)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}

func TestImportRules(t *testing.T) {
	core := []string{"protocol", "protocol/wire", "buffer", "sim", "sim/lane", "reconcile"}
	allowed := map[string][]string{
		"protocol": {}, "buffer": {}, "sim/lane": {}, "protocol/wire": {"protocol"}, "sim": {"protocol"},
		"reconcile": {"protocol", "buffer", "sim", "sim/lane"}, "client": core, "internal/server": {"protocol", "protocol/wire", "buffer", "sim", "internal/master"},
	}
	listing := shell(t, fixture.Root(), nil, "go list -f %s ./...", `{{.ImportPath}} {{join .Imports " "}}`)
	for line := range strings.Lines(listing) {
		imports := strings.Fields(line)
		name := strings.TrimPrefix(imports[0], module)
		for _, path := range imports[1:] {
			ours, isOurs := strings.CutPrefix(path, module)
			if only, limited := allowed[name]; isOurs && limited {
				assert.Contains(t, only, ours, name)
			}
			if strings.HasPrefix(name, "internal/") {
				assert.False(t, strings.HasPrefix(ours, "scenarios"), "%s imports %s", name, ours)
			}
			if slices.Contains([]string{"buffer", "sim", "reconcile"}, name) {
				assert.NotContains(t, []string{"os", "net", "time", "context", "math/rand", "math/rand/v2", "log"}, path, "%s is a pure state machine", name)
			}
		}
	}
}

func readDoc(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join(fixture.Root(), name))
	require.NoError(t, err)
	return string(content)
}

// Each `$ ` line of the README is run, and must end on the verdict that the README shows.
func TestTheREADMEsCommands(t *testing.T) {
	readme := readDoc(t, "README.md")
	shown := regexp.MustCompile(`(?ms)^\$ (?:go run \./cmd/)?trainbot ([^\n]*)\n.*?^verdict +(\w+)`).FindAllStringSubmatch(readme, -1)
	require.GreaterOrEqual(t, len(shown), 4)
	require.Contains(t, readme, "\ngo run ./cmd/trainbot load")
	t.Chdir(t.TempDir())
	for _, example := range shown {
		assert.Regexp(t, "verdict +"+example[2], trainbot(t, example[1]).stdout, example[1])
	}
}

func TestTheDocsNameOnlyFlagsThatExist(t *testing.T) {
	help := trainbot(t, "--help").stdout
	for _, command := range new(app).rootCommand().Commands() {
		help += trainbot(t, command.Name()+" --help").stdout
	}
	pages, err := filepath.Glob(filepath.Join(fixture.Root(), "docs", "*.md"))
	require.NoError(t, err)
	for _, page := range append(pages, filepath.Join(fixture.Root(), "README.md")) {
		content, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, flag := range regexp.MustCompile("`(--[a-z][a-z-]+)").FindAllStringSubmatch(string(content), -1) {
			assert.True(t, strings.Contains(help, flag[1]+" "), "%s names %s", page, flag[1])
		}
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)[)#]`).FindAllStringSubmatch(string(content), -1) {
			assert.FileExists(t, filepath.Join(filepath.Dir(page), link[1]))
		}
	}
}

func TestAnotherModuleBuildsAsTheDocsSay(t *testing.T) {
	dir, page := t.TempDir(), readDoc(t, "docs/go-api.md")
	program := regexp.MustCompile("(?s)```go\n(package main.*?)```").FindStringSubmatch(page)[1]
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600))
	steps := regexp.MustCompile(`(?m)^go mod .*`).FindAllString(page, -1)
	require.Len(t, steps, 3)
	for _, step := range steps {
		shell(t, dir, nil, strings.Replace(step, "../trainbot", "%s", 1), fixture.Root())
	}
	assert.Contains(t, shell(t, dir, nil, "go run . %s", serve(t, fiveTrains, 100, anyPort).ws), "scenario: pass")
}

func TestInstalledAndReleasedBinariesRunOutsideTheCheckout(t *testing.T) {
	if _, err := os.Stat(filepath.Join(fixture.Root(), ".git")); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs a git checkout and tar")
	}
	dir := t.TempDir()
	shell(t, dir, nil, "git clone -q file://%s clone", fixture.Root())
	shell(t, filepath.Join(dir, "clone"), []string{"GOBIN=" + dir}, "go install ./cmd/trainbot")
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
