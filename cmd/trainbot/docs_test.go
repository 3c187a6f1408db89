package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/fixture"
)

func readDoc(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join(fixture.Root(), name))
	require.NoError(t, err)
	return string(content)
}

// Each `$ ` line of the README is run, and must end on the verdict that the README shows.
func TestTheREADMEsCommands(t *testing.T) {
	fixture.Slow(t)
	readme := readDoc(t, "README.md")
	shown := regexp.MustCompile(`(?ms)^\$ (?:go run \./cmd/)?trainbot ([^\n]*)\n.*?^verdict +(\w+)`).FindAllStringSubmatch(readme, -1)
	require.GreaterOrEqual(t, len(shown), 4)
	require.Contains(t, readme, "\ngo run ./cmd/trainbot load")
	t.Chdir(t.TempDir())
	for _, example := range shown {
		assert.Regexp(t, "verdict +"+example[2], trainbot(t, example[1]).stdout, example[1])
	}
}

// manual gives the text of each page, by its path from the module's root.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{"README.md": readDoc(t, "README.md")}
	for _, pattern := range []string{"docs/*.md", "docs/spec/*.md"} {
		names, err := fs.Glob(os.DirFS(fixture.Root()), pattern)
		require.NoError(t, err)
		for _, name := range names {
			pages[filepath.FromSlash(name)] = readDoc(t, name)
		}
	}
	return pages
}

func TestTheDocsNameOnlyFlagsThatExist(t *testing.T) {
	help := trainbot(t, "--help").stdout
	for _, command := range new(app).rootCommand().Commands() {
		help += trainbot(t, command.Name()+" --help").stdout
	}
	for page, text := range manual(t) {
		for _, flag := range regexp.MustCompile("`(--[a-z][a-z-]+)").FindAllStringSubmatch(text, -1) {
			assert.True(t, strings.Contains(help, flag[1]+" "), "%s names %s", page, flag[1])
		}
	}
}

func TestTheDocsLinkToPagesAndSectionsThatExist(t *testing.T) {
	pages, anchors := manual(t), map[string]bool{}
	for page, text := range pages {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
			plain := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
			anchors[page+"#"+strings.ReplaceAll(plain, " ", "-")] = true
		}
		assert.True(t, page == "README.md" || strings.Contains(pages["README.md"], "("+filepath.ToSlash(page)+")"), "the README does not list %s", page)
	}
	for page, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^)#: ]*)(#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(filepath.Join(fixture.Root(), target))
			assert.True(t, err == nil && (link[2] == "" || anchors[target+link[2]]), "%s links to %s%s", page, link[1], link[2])
		}
	}
}

func TestAnotherModuleBuildsAsTheDocsSay(t *testing.T) {
	dir, page := t.TempDir(), readDoc(t, "docs/go-api.md")
	programs := regexp.MustCompile("(?s)```go\n(package main.*?)```").FindAllStringSubmatch(page, -1)
	require.Len(t, programs, 3)
	for i, name := range []string{"swarm", "walk", "bot"} {
		require.NoError(t, os.Mkdir(filepath.Join(dir, name), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name, "main.go"), []byte(programs[i][1]), 0o600))
	}
	steps := regexp.MustCompile(`(?m)^go mod .*`).FindAllString(page, -1)
	require.Len(t, steps, 3)
	for _, step := range steps {
		shell(t, dir, nil, strings.Replace(step, "../trainbot", "%s", 1), fixture.Root())
	}
	assert.Contains(t, shell(t, dir, nil, "go run ./swarm"), "swarm: pass")
	assert.Contains(t, shell(t, dir, nil, "go run ./bot %s", serve(t, fiveTrains, 100, anyPort).ws), "scenario: pass")

	walk := command(t, dir, nil, "go run ./walk")
	walk.Stdin = bytes.NewReader(fixture.Read(t, "recordings/v1/whole-run.tbrec"))
	out, err := walk.CombinedOutput()
	require.NoError(t, err, string(out))
	assert.Regexp(t, `(?s)tick 59 train \S+ speed \d.*incident: mismatch`, string(out))
}
