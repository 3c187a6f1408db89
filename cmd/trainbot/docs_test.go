package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
)

func readDoc(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join(fixture.Root(), name))
	require.NoError(t, err)
	return string(content)
}

// Each `$ ` line of the README is run, and must end on the verdict that the README shows.
func TestTheREADMEsCommands(t *testing.T) {
	readme := readDoc(t, "README.md")
	session := regexp.MustCompile(`(?ms)^\$ (?:go run \./cmd/)?trainbot ([^\n]*)\n.*?^verdict +(\w+)`)
	shown := session.FindAllStringSubmatch(readme, -1)
	require.GreaterOrEqual(t, len(shown), 4)
	require.Contains(t, readme, "\ngo run ./cmd/trainbot load")
	t.Chdir(t.TempDir())
	for _, example := range shown {
		assert.Regexp(t, "verdict +"+example[2], runVirtually(t, strings.Fields(example[1])).stdout, example[1])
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
		listed := strings.Contains(pages["README.md"], "("+filepath.ToSlash(page)+")")
		assert.True(t, page == "README.md" || listed, "the README does not list %s", page)
	}
	for page, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^)#: ]*)(#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(filepath.Join(fixture.Root(), target))
			hasAnchor := link[2] == "" || anchors[target+link[2]]
			assert.True(t, err == nil && hasAnchor, "%s links to %s%s", page, link[1], link[2])
		}
	}
}
