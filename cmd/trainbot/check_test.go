package main

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/network"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
)

func TestCheckReportsAFailureInEveryForm(t *testing.T) {
	config := refserver.Config{World: world.Config{Trains: 5}, Faults: []faults.Fault{{Name: "gravity"}}}
	out := t.TempDir()
	var o outcome
	synctest.Test(t, func(t *testing.T) {
		o = summarised(t, "check %s --out %s", serve(t, config, 100, anyPort).ws, out)
	})
	require.Equal(t, 1, o.code, o.stderr)
	var summary struct{ Checks []map[string]json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &summary))
	for _, rule := range summary.Checks {
		keys := []string{"rule", "result", "detail", "manual"}
		if string(rule["rule"]) == `"motion"` {
			keys = append(keys, "path", "expected", "received", "cause")
		}
		for _, key := range keys {
			assert.Contains(t, rule, key)
		}
	}
	assert.Regexp(t, `(?m)^failed +motion .*\n +path +\w+ of train .*\n +expected .*\n +received .*\n +cause `+
		`+physics: .*9\.81.*\n +when .*\n +evidence .*\n +example .*\n( .*\n)+ +manual +docs/spec/motion.md#`, o.stderr)
	for _, name := range []string{"summary.json", "summary.md", "junit.xml", "report.html"} {
		content, err := os.ReadFile(filepath.Join(out, name))
		require.NoError(t, err)
		assert.Contains(t, string(content), "9.81 for gravity", name)
	}
}

// freeAddress returns one at which nothing listens.
func freeAddress(t *testing.T) string {
	listener, err := network.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func TestCheckTellsAnAbsentServerFromAWrongOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := summarised(t, "check ws://"+freeAddress(t))
		assert.Equal(t, 4, o.code)
		assert.Contains(t, o.Reason, "not reached")

		site := newWebServer(t, func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "\x1b[31mno "+r.Header.Get("Authorization"), http.StatusNotFound)
		})
		site.Start()
		o = summarised(t, "check %s --header %s", strings.Replace(site.URL, "http", "ws", 1),
			"Authorization: Bearer opensesame")
		assert.Equal(t, 1, o.code)
		assert.Contains(t, o.Checks[0].Received, "404")
		assert.NotContains(t, o.stdout+o.stderr, "opensesame")
		assert.NotContains(t, o.stderr, "\x1b")
	})
}

func TestCheckRefusesBadFlags(t *testing.T) {
	url := "ws://" + freeAddress(t)
	for args, says := range map[string]string{
		"": "one URL", url + " " + url: "one URL", url + " --tps 0": "--tps", url + " --rail-tool x": "--rail-tool",
		url + " --train-data nowhere": "--train-data",
	} {
		o := trainbot(t, "check "+args)
		assert.Equal(t, 2, o.code, args)
		assert.Contains(t, o.stderr, says)
	}
}

// startExampleServer returns its URL. edits are pairs of a text in its source and what is to stand there instead.
func startExampleServer(t *testing.T, edits ...string) string {
	onlyInCI(t)
	source, err := os.ReadFile(filepath.Join(fixture.Root(), "examples", "server", "server.py"))
	require.NoError(t, err)
	for edit := range slices.Chunk(edits, 2) {
		require.Contains(t, string(source), edit[0])
	}
	script := filepath.Join(t.TempDir(), "server.py")
	require.NoError(t, os.WriteFile(script, []byte(strings.NewReplacer(edits...).Replace(string(source))), 0o600))
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.CommandContext(t.Context(), python, "-c", "import websockets, cbor2").Run() != nil {
			continue
		}
		cmd := exec.CommandContext(t.Context(), python, script, "--port", "0")
		var complaints strings.Builder
		cmd.Stderr = &complaints
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		t.Cleanup(func() {
			_ = cmd.Wait() // the context has killed it
			assert.Empty(t, complaints.String())
		})
		url, err := bufio.NewReader(stdout).ReadString('\n')
		require.NoError(t, err)
		return strings.TrimSpace(url)
	}
	fixture.Needs(t, "a python3 with websockets and cbor2")
	return ""
}

func TestTheExampleServerPassesCheck(t *testing.T) {
	t.Parallel()
	results := map[string]result.Outcome{}
	for _, rule := range summarised(t, "check "+startExampleServer(t)).requirePass(t).Checks {
		results[rule.Rule] = rule.Result
	}
	const rules = "rail-hash train-hash ids hash-timing motion late-join snapshot-requests unknown-request"
	for _, rule := range strings.Fields(rules) {
		assert.Equal(t, result.RulePassed, results[rule], rule)
	}
}

func TestCheckNamesMistakesInACopyOfTheExampleServer(t *testing.T) {
	t.Parallel()
	const worldEach = `async def serve_alone(socket):
    server = Server()
    ticks = asyncio.create_task(server.run_ticks())
    await server.serve(socket)
    ticks.cancel()

async def main()`
	for name, c := range map[string]struct {
		edits      []string
		rule, says string
	}{
		"a world for each client": {
			[]string{"async def main()", worldEach, "server.serve,", "serve_alone,", "self.rail_hash = ",
				"[setattr(x, 'guid', uuid.UUID(int=i + 1)) for i, x in enumerate(self.rails + self.trains)]; " +
					"self.rail_hash = "},
			"late-join", "share one world",
		},
		"a join restarts the world": {
			[]string{"        if client in self.joined:",
				"        self.world = World()\n        if client in self.joined:"},
			"bundle-cadence", "went back, right after another client joined",
		},
		"no trim": {[]string{"self.nodes.pop()", "break"}, "motion", "docs/spec/motion.md#positions"},
		"watermarks of 0": {[]string{"self.tick, self.sequence]]", "self.tick, 0]]",
			"self.train_hash(), self.sequence]", "self.train_hash(), 0]"}, "watermarks", "watermark"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := summarised(t, "check "+startExampleServer(t, append(c.edits, "due + TICK_SECONDS", "due + 0.02")...))
			assert.Equal(t, 1, o.code)
			// A busy machine may fail the rules of time as well.
			failed := regexp.MustCompile(`(?m)^failed +` + c.rule + ` .*(\n +.*)+`).FindString(o.stderr)
			assert.Contains(t, failed, c.says, o.stderr)
			assert.NotContains(t, o.stderr, "stale_snapshot")
		})
	}
}

func TestTheExampleServerPassesSoak(t *testing.T) {
	t.Parallel()
	o := summarised(t, "soak %s --duration 10s --churn 3s --audit 2s", startExampleServer(t)).requirePass(t)
	assert.Greater(t, o.MovingTicks, uint64(200))
	assert.Empty(t, o.Incidents)
}
