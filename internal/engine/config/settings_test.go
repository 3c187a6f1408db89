package config_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/engine/config"
)

// apply returns the settings in effect, as JSON, for a file in the folder ci.
func apply(t *testing.T, file, environment string, args ...string) (inEffect string, warnings []string, err error) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("ci", 0o700))
	require.NoError(t, os.WriteFile("ci/c.yaml", []byte(file), 0o600))
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Int("bots", 100, "")
	flags.Float64("spawn-rate", 0, "")
	flags.Duration("duration", 0, "")
	flags.Bool("actions", false, "")
	flags.String("url", "", "")
	flags.String("out", "", "a `DIR`")
	flags.String("scenario", "", "a `FILE`")
	flags.StringArray("stage", nil, "")
	flags.StringArray("header", nil, "")
	flags.StringArray("var", nil, "`NAME=VALUE`")
	flags.DurationSlice("storm-at", []time.Duration{}, "")
	require.NoError(t, flags.SetAnnotation("header", config.Secret, []string{"true"}))
	require.NoError(t, flags.SetAnnotation("scenario", config.OrName, []string{"true"}))
	require.NoError(t, flags.Parse(args))
	warnings, err = config.Apply(flags, config.Sources{
		File: "ci/c.yaml", Environ: strings.Split(environment, ";"),
		OtherCommand: func(flag string) string { return map[string]string{"jobs": "hunt"}[flag] },
	})
	text, jsonErr := json.Marshal(config.InEffect(flags))
	require.NoError(t, jsonErr)
	return string(text), warnings, err
}

func TestVariablesOverrideTheFileAndFlagsOverrideBoth(t *testing.T) {
	got, warnings, err := apply(t, "bots: 1\nduration: 1s\nspawn-rate: 1.5\nstage: [1s:1, 2s:2]\nstorm-at: [1s]\nvar: {a.b: file, b: file, c: file}",
		"TRAINBOT_BOTS=2;TRAINBOT_DURATION=2s;TRAINBOT_SPAWN_RATE=;TRAINBOT_VAR=b=env\nc=env;TRAINBOT_STORM_AT=2s,3s;TRAINBOT_LONG=1;TRAINBOT_JOBS=2;TRAINBOT_DURATON=1s",
		"--bots=3", "--stage=3s:3", "--var=c=flag")
	require.NoError(t, err)
	assert.JSONEq(t, `{"bots": 3, "duration": "2s", "spawn-rate": 1.5, "stage": ["3s:3"], "storm-at": ["2s", "3s"], "var": {"a.b": "file", "b": "env", "c": "flag"}}`, got)
	assert.Equal(t, []string{"TRAINBOT_DURATON sets nothing; did you mean TRAINBOT_DURATION?"}, warnings)
}

func TestAFileAsPeopleWriteIt(t *testing.T) {
	for file, want := range map[string]string{
		"\ufeffSpawn_Rate: 2\r\n\r\n--actions: Yes\r\n":   `"spawn-rate": 2, "actions": true`,
		"{\n\t\"$schema\": \"x\", \"stage\": \"1s:5\"\n}": `"stage": ["1s:5"]`,
		"---\n# a note\n---\nstage:\n  - 1s: 5\nvar:":     `"stage": ["1s:5"]`,
		"var: [a=1.10, b: 010]":                           `"var": {"a": "1.10", "b": "010"}`,
		`out: ..\report`:                                  `"out": "report"`,
		"out: /report\nscenario: driving":                 `"out": "/report", "scenario": "driving"`,
		"out: '-'\nscenario: mine.yaml":                   `"out": "-", "scenario": "ci/mine.yaml"`,

		"url: wss://me:hunter2@game/x?key=hunter2\nheader: [Authorization: hunter2]\nvar: {password: hunter2, speed: 2.5}": `
			"url": "wss://game/x", "header": ["(hidden)"], "var": {"password": "(hidden)", "speed": "2.5"}`,
	} {
		got, _, err := apply(t, file, "")
		require.NoError(t, err, file)
		assert.JSONEq(t, `{"bots": 100, `+want+"}", strings.ReplaceAll(got, `\\`, "/"), file)
	}
}

func TestErrorsGiveTheLineAndTheCause(t *testing.T) {
	for file, want := range map[string]string{
		"bots: 1\nduraton: 1s":       `ci/c.yaml:2:1: unknown key "duraton"; did you mean "duration"?`,
		"jobs: 1":                    "it belongs to trainbot hunt",
		"bots: 1,000":                `ci/c.yaml:1:7: "1,000" is no value for bots: it takes a whole number`,
		"duration: 30":               "missing unit",
		"bots: 1\nBots: 2":           "2:1: bots is already set on line 1",
		"bots:":                      "bots has no value",
		"bots: [1, 2]":               "a single value",
		"stage: [[1]]":               "a list inside it",
		"bots: 1\n---\n---\nbots: 2": "4:1: a file holds one YAML document",
		"# nothing":                  "empty",
		"bots=1":                     "expected flags' names",
		"header: A: hunter2":         "1:10: this is not valid YAML",
	} {
		_, _, err := apply(t, file, "")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	_, _, err := apply(t, "bots: 1", "TRAINBOT_ACTIONS=maybe")
	assert.EqualError(t, err, `TRAINBOT_ACTIONS: "maybe" is no value for actions: write true or false`)
}
