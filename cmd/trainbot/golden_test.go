package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/trainbot/internal/dev/fixture"
)

var update = flag.Bool("update", false, "rewrite the files in testdata/golden")

// TestGolden holds what users see to the files in testdata/golden. It knows only the command line, so that it stands
// while the code behind that changes.
func TestGolden(t *testing.T) {
	t.Chdir(fixture.Path(""))
	cases := goldenCases(t)
	var running errgroup.Group
	running.SetLimit(runtime.GOMAXPROCS(0)) // t.Parallel cannot go with t.Chdir
	for group := range slices.Chunk(slices.Sorted(maps.Keys(cases)), fixture.Size(6, 1, 1)) {
		name := group[0]
		running.Go(func() error {
			t.Run(name, func(t *testing.T) { assertGolden(t, name, transcript(t, cases[name])) })
			return nil
		})
	}
	require.NoError(t, running.Wait())
	kept, err := fs.Glob(os.DirFS("golden"), "*/*.txt")
	require.NoError(t, err)
	for _, path := range kept {
		assert.Contains(t, slices.Collect(maps.Keys(cases)), strings.TrimSuffix(path, ".txt"), "a case is gone")
	}
}

func assertGolden(t *testing.T, name, got string) {
	path := filepath.Join("golden", name+".txt")
	if *update {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	if string(want) != got {
		assert.Equal(t, strings.Split(string(want), "\n"), strings.Split(got, "\n"),
			"if the change is meant: go test ./cmd/trainbot -run TestGolden -update")
	}
}

// slowToAct gives a longer run to the faults that wait for something, such as a docking.
var slowToAct = map[string]int{
	"diff-no-dock": 720, "silent-cargo": 720, "brake": 1360, "dead-end-speed": 1260,
	"diff-no-reversal": 120, "power": 110, "diff-no-target": 110, "diffs-no-target": 110,
}

// goldenCases gives the command line of each case, by its name. Paths start from testdata.
func goldenCases(t *testing.T) map[string]string {
	cases := map[string]string{}
	for _, name := range listed(t, "play --list", `(?m)^([\w-]+)`) {
		cases["play/"+name] = "play " + name
	}
	for _, name := range listed(t, "serve --list-faults", `(?m)^  ([\w-]+)`) {
		scenario, fault := "golden/scenarios/"+name+".yaml", name
		if _, err := os.Stat(scenario); err != nil {
			scenario, fault = "golden/scenarios/fault.yaml", name+"@41"
		}
		if name == "pause" || name == "delay" {
			fault += ":100ms"
		}
		cases["fault/"+name] = "play " + scenario + " --fault " + fault
	}
	for name, ticks := range slowToAct {
		cases["fault/"+name] += fmt.Sprint(" --var ticks=", ticks)
	}
	cases["fault/power-regrouped"] += " --trains 12 --var ticks=160"
	cases["fault/stall"] += " --stall-after 3s"
	for _, pattern := range []string{"recordings/*/*.tbrec", "recordings/*/*.jsonl", "traces/*.jsonl.gz"} {
		paths, err := fs.Glob(os.DirFS("."), pattern)
		require.NoError(t, err)
		for _, path := range paths {
			if !strings.Contains(path, ".states.") {
				cases["replay/"+strings.ReplaceAll(path, "/", "-")] = "replay " + path
			}
		}
	}
	return cases
}

// listed returns the names that a command prints.
func listed(t *testing.T, line, pattern string) (names []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(trainbot(t, line).stdout, -1) {
		names = append(names, match[1])
	}
	require.NotEmpty(t, names, line)
	return names
}

// transcript runs a command, and returns its exit code, its text and its summary.
func transcript(t *testing.T, line string) string {
	dir := t.TempDir()
	summaryPath := filepath.Join(dir, "summary.json")
	args := append(strings.Fields(line), "--json", summaryPath)
	if args[0] == "play" {
		// A limit that goes by the clock ends only the cases that set it.
		patience := strings.Fields("--stall-after 5m --join-timeout 5m --request-timeout 5m --max-outage 5m")
		args = slices.Concat(args[:1], patience, args[1:], []string{"--out", filepath.Join(dir, "out")})
	}
	var out bytes.Buffer
	o := runVirtually(t, args)
	fmt.Fprintf(&out, "$ trainbot %s\nexit %d\n\n%s\n", line, o.code, o.stdout)
	if summary, err := os.ReadFile(summaryPath); err == nil {
		writeSummary(t, &out, summary)
	} else {
		out.WriteString(o.stderr)
	}
	return withoutNoise(strings.ReplaceAll(out.String(), dir, "TEMP"), line)
}

// noise is what differs between two runs of a command that matches: the wall clock, the host, and who came first.
var noise = []struct{ command, pattern, with string }{
	{``, `(?m)^(started|seconds|trainbot|version): ["{\d].*`, `$1: *`},
	{`^play`, `(?m)^variation: .*\n`, ``},
	{`^play`, `127\.0\.0\.1:\d+`, `127.0.0.1:*`},
	{``, `\d{4}-\d\d-\d\d[T ][\d:.]+(Z| UTC|[+-][\d:]+)`, `*`},
	// In virtual time a scenario may take no time at all, and then has no seconds.
	{`^play`, `("end_hash":"\w+")\}`, `$1,"seconds":0}`},
	{`^play`, `(joined, over |"seconds":)[\w.]+`, `$1*`},
	{`^play`, `(?m)^(incidents\[\d+\]\.bot): .*`, `$1: *`},
	// Of a metric the count stays. But tps is sampled each second, and tick_spread counts the bots that were not first.
	{`^play`, `,"(tps|tick_spread)":\{[^}]*\}`, ``},
	{`^play`, `\{"count":(\d+),"rate":[^}]*\}`, `$1`},
	// The tick in which a bot resyncs may be counted on either side.
	{`--fault|desync`, `(bot-seconds: |"bot_seconds":\{)[^)}]*`, `$1*`},
	// The cases of the bundled scenarios hold the settings, so that a new one does not change every file.
	{`--fault`, `(?m)^settings: .*\n`, ``},
	// Bots that meet these gaps together number their recordings in the order in which they come.
	{`--fault hash-id-fixed@`, `incident-\d+`, `incident-*`},
	// These two runs end by the wall clock, so only their incidents and verdicts stay.
	{`--fault (stall|hash-signed)@`, `(?m)^((\$|exit|verdict|reason|faults|.*\.(kind|detail|first)).*\n)|^.*\n`, `$1`},
}

func withoutNoise(text, line string) string {
	for _, n := range noise {
		if regexp.MustCompile(n.command).MatchString(line) {
			text = regexp.MustCompile(n.pattern).ReplaceAllString(text, n.with)
		}
	}
	return text
}

// writeSummary gives each key a line, and each key of an incident, so that a difference is easy to read.
func writeSummary(t *testing.T, out *bytes.Buffer, content []byte) {
	var summary map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(content, &summary))
	var incidents []map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(summary["incidents"], &incidents))
	if len(incidents) > 0 {
		delete(summary, "incidents")
	}
	for i, incident := range incidents {
		for key, value := range incident {
			summary[fmt.Sprintf("incidents[%d].%s", i, key)] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(summary)) {
		fmt.Fprintf(out, "%s: ", key)
		require.NoError(t, json.Compact(out, summary[key]))
		out.WriteByte('\n')
	}
}
