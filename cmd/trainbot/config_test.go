package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
)

// folderWith makes a folder with files, which are given as a name and then its text.
func folderWith(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(files[i+1]), 0o700))
	}
	return dir
}

func TestAConfigFileAndTheSameFlagsGiveTheSameRun(t *testing.T) {
	t.Chdir(folderWith(t, "ci/s.yaml", "bots: {a: [wait: '${pause}']}",
		"ci/play.yaml", "scenarios: [s.yaml, driving]\nseed: 5\ngap-window: 30\nhash: fnv\nvar: {pause: 1s}\nlabel: "+
			"{build: 1.10}\nout: report"))
	t.Setenv("TRAINBOT_SEED", "7")
	fromFile := trainbot(t, "play --config ci/play.yaml --gap-window 25 --label night=3 --json -").parsed(t)
	fromFile.requirePass(t)
	t.Setenv("TRAINBOT_SEED", "")
	fromFlags := summarised(t, "play %s driving --seed 7 --gap-window 25 --hash fnv --var pause=1s "+
		"--label build=1.10 --label night=3 --out %s",
		filepath.Join("ci", "s.yaml"), filepath.Join("ci", "report"))
	assert.Equal(t, fromFlags.Settings, fromFile.Settings)
	assert.Equal(t, map[string]string{"build": "1.10", "night": "3"}, fromFile.Labels)
	assert.EqualValues(t, 7, fromFile.Seed)
	require.Len(t, fromFile.Scenarios, 2)
	for i, scenario := range fromFile.Scenarios {
		assert.NotEmpty(t, scenario.EndHash)
		assert.Equal(t, fromFlags.Scenarios[i].EndHash, scenario.EndHash)
	}
}

func TestReportsCarryTheSettingsWithoutSecrets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		url := strings.Replace(serve(t, fiveTrains, 300, anyPort).ws, "//", "//me:hunter2@", 1) + "/?token=hunter2"
		dir := folderWith(t, "c.yaml",
			"url: "+url+"\nheader: {X-Token: hunter2}\nbots: 2\nticks: 12\nout: .\nlabel: [build=abc123]")
		o := trainbot(t, "load --config %s --json -", filepath.Join(dir, "c.yaml")).parsed(t).requirePass(t)
		assert.EqualValues(t, 2, o.Settings["bots"])
		assert.Equal(t, "hash", o.Settings["verify"], "a default is in effect too")
		assert.NotContains(t, o.Settings, "trains", "but not one of the embedded server")
		for _, name := range []string{"summary.json", "summary.md", "report.html", "junit.xml"} {
			content, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			assert.Contains(t, string(content), "abc123", name)
			assert.NotContains(t, string(content), "hunter2", name)
		}
	})
}

func configSchema(t *testing.T, command string) *jsonschema.Schema {
	text := trainbot(t, command+" --config-schema").requirePass(t).stdout
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", document))
	schema, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	return schema
}

func TestEveryFlagOfEveryRunIsAKeyOfItsSchema(t *testing.T) {
	a := new(app)
	for _, cmd := range a.rootCommand().Commands() {
		command := cmd.Name()
		if !a.flagsOf[command].TakesFile() {
			continue
		}
		keys := configSchema(t, command).Properties
		help := trainbot(t, command+" --help").stdout
		flags := regexp.MustCompile(`(?m)^ {6}--([a-z-]+)`).FindAllStringSubmatch(help, -1)
		require.NotEmpty(t, flags)
		for _, flag := range flags {
			assert.Equal(t, config.IsKey(cmd.Flag(flag[1])), keys[flag[1]] != nil, "%s --%s", command, flag[1])
		}
	}
}

func TestASummarysSettingsAreAConfigFileForTheSameRun(t *testing.T) {
	t.Chdir(t.TempDir())
	first := simulated(t, "load --bots 2 --ticks 12 --tps 200 --replicas each --net share=50%,latency=1ms "+
		"--threshold errors:count<9 --out .")
	text, err := json.Marshal(first.Settings)
	require.NoError(t, err)
	assert.NoError(t, configSchema(t, "load").Validate(first.Settings))
	require.NoError(t, os.WriteFile("again.json", text, 0o600))
	assert.Equal(t, first.Settings, runVirtually(t, words("load --config again.json")).parsed(t).Settings)
}

func TestTheConfigSchemaFitsTheFlags(t *testing.T) {
	schema := configSchema(t, "load")
	for text, valid := range map[string]bool{
		readDoc(t, "examples/ci/nightly.yaml"): true,
		"{url: 'ws://x', duration: 0, storm-at: [1m30s], header: {A: b}, actions: true, spawn-rate: 0.5}": true,
		"bot: 1": false, "bots: many": false, "duration: 30": false, "duration: 3 days": false, "verify: all": false,
		"config: x": false,
	} {
		var instance any
		require.NoError(t, yaml.Unmarshal([]byte(text), &instance))
		assert.Equal(t, valid, schema.Validate(instance) == nil, text)
	}
}

func TestPlayNamesWhatItPassesOverInAFolder(t *testing.T) {
	o := summarised(t, "play %s",
		folderWith(t, "a.yaml", "bots: {a: [include: lib/used.yaml]}", "lib/used.yaml", "- wait: 1s",
			"lib/forgotten.yaml", "- expect: false", "b.json", `{"bots": {"a": [{"expect": false}]}}`, "other.json",
			"{}")).requirePass(t)
	warnings := strings.Join(o.Warnings, "\n")
	assert.Contains(t, warnings, "forgotten.yaml was not played")
	assert.Contains(t, warnings, "b.json was not played")
	assert.Equal(t, 2, strings.Count(warnings, "was not played"))
}

func TestCompareFailsAServerThatPauses(t *testing.T) {
	dir, pairs := t.TempDir(), sized(0, 20)
	load := func(name, texts string) string {
		config := refserver.Config{World: fiveTrains.World}
		for text := range strings.FieldsSeq(texts) {
			fault, err := faults.Parse(text)
			require.NoError(t, err)
			config.Faults = append(config.Faults, fault)
		}
		out := filepath.Join(dir, name)
		run := func(t *testing.T) {
			s := serve(t, config, float64(sized(100, 20)), anyPort)
			defer s.stop()
			trainbot(t, "load %s --bots 10 --ticks %s --out %s", s.ws, fmt.Sprint(sized(40, 100)), out)
		}
		if pairs > 0 {
			run(t) // noise comes only in real time
		} else {
			synctest.Test(t, run)
		}
		return out
	}
	const gate = "compare %s %s --fail-on tick_gap:p(99)>+20% --json -"
	before := load("before", "")
	o := trainbot(t, gate+" --out %s", before, load("paused", "pause@20:1s pause@30:1s"), dir)
	assert.Equal(t, 1, o.code, o.stderr)
	var comparison struct{ Changes []struct{ Name string } }
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &comparison))
	assert.Equal(t, "verdict", comparison.Changes[0].Name)
	assert.FileExists(t, filepath.Join(dir, "compare.md"))
	trainbot(t, gate, before, before).requirePass(t)
	for i := range pairs {
		o := trainbot(t, gate, load(fmt.Sprint("old", i), ""), load(fmt.Sprint("new", i), ""))
		assert.Contains(t, []int{0, 5}, o.code, "noise may leave it undecided: %s", o.stderr)
	}
	assert.Equal(t, 2, trainbot(t, gate, before, t.TempDir()).code)
}

func TestTheCIRecipeKeepsABaselineAndComparesWithIt(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	dir := folderWith(t, "trainbot", fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"", self))
	night := func(variables ...string) int {
		cmd := exec.CommandContext(t.Context(), filepath.Join(fixture.Root(), "examples", "ci", "nightly.sh"))
		cmd.Dir, cmd.Env = dir, append(append(os.Environ(), beTrainbot+"=1", "PATH="+dir+":"+os.Getenv("PATH"),
			"TRAINBOT_BOTS=5", "TRAINBOT_TICKS=99", "TRAINBOT_TPS=200", "TRAINBOT_THRESHOLD=errors:count<100"),
			variables...)
		out, _ := cmd.CombinedOutput()
		t.Log(string(out))
		return cmd.ProcessState.ExitCode()
	}
	require.Zero(t, night("BUILD=good"))
	assert.Equal(t, 3, night("BUILD=bad", "TRAINBOT_FAULT=silent-rail@25"))
	for name, want := range map[string]string{"baseline/summary.json": `"build": "good"`,
		"report/compare.md": "**new cause**"} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Contains(t, string(content), want)
	}
}
