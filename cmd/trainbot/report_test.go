package main

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
)

// reportWithHostileText plays a scenario whose name, unless kept as text, is markup and a terminal command.
func reportWithHostileText(t *testing.T) (dir string) {
	dir = t.TempDir()
	path := filepath.Join(dir, "s.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`
name: "<img id=injected src=x><script>document.body.id='injected'</script>]]>\e[2J"
world: {trains: 4, faults: [mascon@30]}
bots: {a: [wait: 3s, expect: 'bot.name == "</pre><b id=injected>"']}`), 0o600))
	o := runVirtually(t, words("play %s --out %s --realtime", path, dir))
	require.Equal(t, 3, o.code, o.stderr)
	assert.NotContains(t, o.stdout+o.stderr, "\x1b")
	return dir
}

func TestJUnitIsWellFormed(t *testing.T) {
	content, err := os.ReadFile(filepath.Join(reportWithHostileText(t), "junit.xml"))
	require.NoError(t, err)
	var parsed struct {
		Suite struct {
			Failures int `xml:"failures,attr"`
			Cases    []struct {
				Name string `xml:"name,attr"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	require.NoError(t, xml.Unmarshal(content, &parsed))
	assert.Equal(t, 3, parsed.Suite.Failures)
	assert.True(t, strings.HasPrefix(parsed.Suite.Cases[2].Name, "<img id=injected"))
}

func TestTheReportInABrowser(t *testing.T) {
	onlyInCI(t)
	t.Parallel()
	browser := fixture.Needs(t, "chromium", "chromium-browser", "google-chrome")
	args := words(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --user-data-dir=%s --dump-dom file://%s`,
		t.TempDir(), filepath.Join(reportWithHostileText(t), "report.html"))
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dumped, err := exec.CommandContext(t.Context(), browser, args...).Output()
	require.NoError(t, err)
	page := string(dumped)
	assert.Regexp(t, `<body>\s*<header class="desync" id="verdict">\s*<h1>desync</h1>`, page)
	for _, part := range []string{`id="incident-1"`, "<code>mascon</code>", `class="bot-train"`, `class="server-train"`,
		`class="mark"`, `id="metrics"`, "&lt;img id=injected"} {
		assert.Contains(t, page, part)
	}
	for _, part := range []string{`id="injected"`, "<script", "<link", "ZgotmplZ", "NaN"} {
		assert.NotContains(t, page, part)
	}
}
