package main

import (
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/network"
)

// countingServer hangs up on each client, and counts them.
func countingServer(t *testing.T) (url string, clients *atomic.Int32) {
	listener, err := network.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	clients = new(atomic.Int32)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			clients.Add(1)
			_ = conn.Close()
		}
	}()
	return "ws://" + listener.Addr().String(), clients
}

func TestAnEmptyTargetIsAnErrorWhereverItComesFrom(t *testing.T) {
	t.Chdir(folderWith(t, "url.yaml", `url: ""`, "cmd.yaml", `server-cmd: " "`, "good.yaml", "url: ws://127.0.0.1:1"))
	for _, c := range []struct{ command, variable, want string }{
		{"load %s", "", "the URL is empty"},
		{"soak %s", "", "the URL is empty"},
		{"check %s", "", "the URL is empty"},
		{"play driving --server %s", "", "--server is empty"},
		{"play driving --server-cmd %s", "", "--server-cmd is empty"},
		{"load --config url.yaml", "", "the URL is empty"},
		{"play driving --config url.yaml", "", "--server is empty"},
		{"hunt --config cmd.yaml", "", "--server-cmd is empty"},
		{"load", "TRAINBOT_URL", "TRAINBOT_URL is set and empty"},
		{"soak --config good.yaml", "TRAINBOT_URL", "TRAINBOT_URL is set and empty"},
		{"play driving", "TRAINBOT_URL", "TRAINBOT_URL is set and empty"},
		{"hunt", "TRAINBOT_SERVER_CMD", "TRAINBOT_SERVER_CMD is set and empty"},
	} {
		t.Run(c.command, func(t *testing.T) {
			for _, blank := range []string{"", " \n"} {
				if c.variable != "" {
					t.Setenv(c.variable, blank)
				}
				o := trainbot(t, c.command, blank)
				assert.Equal(t, 2, o.code)
				assert.Contains(t, o.stderr, c.want)
			}
		})
	}
}

func TestAnEmptyVariableDoesNotStopWhatHasNoUseForIt(t *testing.T) {
	t.Setenv("TRAINBOT_URL", "")
	trainbot(t, "play --list").requirePass(t)
	trainbot(t, "play --check driving").requirePass(t)
	synctest.Test(t, func(t *testing.T) {
		url := serve(t, fiveTrains, 200, anyPort).ws
		assert.Equal(t, url, summarised(t, "load %s --bots 1 --ticks 10", url).URL)
	})
}

const (
	withWorld    = "world: {preset: line, trains: 1}\nbots: {a: [wait: 2 ticks]}"
	withoutWorld = "bots: {a: [wait: 2 ticks]}"
)

func TestAVariableAloneDoesNotSendAScenarioWithAWorldToAServer(t *testing.T) {
	t.Chdir(folderWith(t, "own.yaml", withWorld, "any.yaml", withoutWorld, "other.yaml", "url: ws://127.0.0.1:1"))
	url, clients := countingServer(t)
	t.Setenv("TRAINBOT_URL", url)
	for _, command := range []string{
		"play own.yaml", "play any.yaml own.yaml", "play own.yaml --yes", "play own.yaml --config other.yaml",
		"load --scenario own.yaml", "soak --scenario rush-hour",
	} {
		o := trainbot(t, command)
		assert.Equal(t, 2, o.code, command)
		assert.Contains(t, o.stderr, "has a world of its own, and only TRAINBOT_URL names", command)
	}
	assert.Zero(t, clients.Load())
}

func TestAScenarioGoesToTheServerThatWasAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		url := serve(t, fiveTrains, 200, anyPort).ws
		t.Chdir(folderWith(t, "own.yaml", withWorld, "any.yaml", withoutWorld, "config.yaml", "url: "+url))
		t.Setenv("TRAINBOT_URL", url)
		for _, command := range []string{
			"play any.yaml", "play own.yaml --server " + url, "play own.yaml --config config.yaml",
			"load --bots 1 --ticks 10 --scenario own.yaml " + url,
		} {
			o := summarised(t, command)
			assert.Equal(t, url, o.URL, command)
			assert.Equal(t, result.TargetURL, o.Target, command)
		}
	})
}

func TestEveryCommandsReportsNameTheTarget(t *testing.T) {
	url, _ := countingServer(t)
	const embedded = "the embedded reference server"
	for command, want := range map[string]string{
		"check " + url:                       url,
		"soak --join-timeout 50ms " + url:    url,
		"load --bots 1 --ticks 10 --tps 200": embedded,
		"play driving":                       embedded,
		"hunt --duration 1ms":                embedded,
	} {
		dir := t.TempDir()
		assert.Contains(t, trainbot(t, command+" --out %s", dir).stdout, "target    "+want+"\n", command)
		assert.Contains(t, contentOf(t, filepath.Join(dir, "junit.xml")), `name="target" value="`+want, command)
		assert.Contains(t, contentOf(t, filepath.Join(dir, "report.html")), "<dt>target</dt><dd>"+want, command)
		assert.Contains(t, contentOf(t, filepath.Join(dir, "summary.md")), "- **target** ", command)
		assert.Regexp(t, `"target": "(url|embedded)"`, contentOf(t, filepath.Join(dir, "summary.json")), command)
	}
}
