package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/engine/config"
)

type example struct {
	config.Source
	Bots      int             `default:"100" help:"a number"`
	SpawnRate float64         `help:"a rate"`
	Duration  time.Duration   `help:"a time"`
	Actions   bool            `help:"a switch"`
	URL       string          `is:"url target" help:"a server"`
	Out       string          `writes:"reports" help:"a [DIR]"`
	Scenario  string          `is:"input or-name" help:"a [FILE]"`
	Stage     []string        `help:"a list"`
	Header    []string        `is:"secret" help:"a token"`
	Var       []string        `is:"pairs" help:"[NAME=VALUE]"`
	StormAt   []time.Duration `help:"times"`
	Search    bool            `rivals:"bots" help:"a switch"`
	config.File
}

// apply returns the settings in effect, as JSON, for a file in the folder ci.
func apply(t *testing.T, file, environment string, args ...string) (inEffect string, warnings []string, err error) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("ci", 0o700))
	require.NoError(t, os.WriteFile("ci/c.yaml", []byte(file), 0o600))
	for _, variable := range strings.FieldsFunc(environment, func(r rune) bool { return r == ';' }) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	flags := config.Bind(new(example))
	require.NoError(t, flags.Parse(append(args, "--config=ci/c.yaml")))
	err = flags.Apply(config.Program{
		OtherCommand: func(key string) string { return map[string]string{"jobs": "hunt"}[key] },
		Warn:         func(text string) { warnings = append(warnings, text) },
	})
	text, jsonErr := json.Marshal(flags.InEffect())
	require.NoError(t, jsonErr)
	return string(text), warnings, err
}

func TestAFieldBecomesAFlag(t *testing.T) {
	settings := struct {
		config.Source
		Preset   int            `default:"1" help:"a number"`
		_        config.Heading `help:"Wires"`
		LocalIPs []string       `default:"a" help:"use this [IP]"`
		_        config.More    `help:"as the source"`
		Wire     string         `of:"ws|tcp" help:"a wire"`
	}{Preset: 2}
	flags := config.Bind(&settings)
	assert.Equal(t, "2", flags.Lookup("preset").DefValue)
	assert.Equal(t, "use this `IP` as the source (repeatable)", flags.Lookup("local-ips").Usage)
	assert.Equal(t, "Wires", config.Tag(flags.Lookup("wire"), "heading"))
	assert.Equal(t, "ws", settings.Wire)

	require.NoError(t, flags.Parse([]string{"--local-ips=b", "--preset=2"}))
	assert.Equal(t, []string{"b"}, settings.LocalIPs)
	assert.True(t, settings.Given("preset"))
	assert.False(t, settings.Given("wire"))
	settings.Wire = "tcp"
	assert.True(t, settings.Given("wire"))
	assert.ErrorContains(t, flags.Set("wire", "udp"), "use one of ws, tcp")

	assert.Panics(t, func() {
		config.Bind(&struct {
			Token string `is:"secert" help:"a token"`
		}{})
	})
}

func TestAVariableInAFileGetsAWarning(t *testing.T) {
	for _, file := range []string{"url: ${GAME}", "url: $GAME", "url: ws://${HOST:-game}:1"} {
		_, warnings, err := apply(t, file, "")
		require.NoError(t, err)
		const want = "ci/c.yaml:1:6: a config file does not expand variables; " +
			"to take url from the environment, set TRAINBOT_URL"
		assert.Equal(t, []string{want}, warnings)
	}
	_, warnings, _ := apply(t, "url: ${GAME}\nheader: ['A: pa$WORD']", "TRAINBOT_URL=ws://game")
	assert.Empty(t, warnings)
}

func TestVariablesOverrideTheFileAndFlagsOverrideBoth(t *testing.T) {
	const file = "bots: 1\nduration: 1s\nspawn-rate: 1.5\nstage: [1s:1, 2s:2]\nstorm-at: [1s]\n" +
		"var: {a.b: 1, b: 1, c: 1}"
	const variables = "TRAINBOT_BOTS=2;TRAINBOT_DURATION=2s;TRAINBOT_SPAWN_RATE=;TRAINBOT_VAR=b=2\nc=2;" +
		"TRAINBOT_STORM_AT=2s,3s;TRAINBOT_LONG=1;TRAINBOT_JOBS=2;TRAINBOT_DURATON=1s"
	got, warnings, err := apply(t, file, variables, "--bots=3", "--stage=3s:3", "--var=c=3")
	require.NoError(t, err)
	assert.JSONEq(t, `{"bots": 3, "duration": "2s", "spawn-rate": 1.5, "stage": ["3s:3"], "storm-at": ["2s", "3s"],
		"var": {"a.b": "1", "b": "2", "c": "3"}}`, got)
	assert.Equal(t, []string{"TRAINBOT_DURATON sets nothing; did you mean TRAINBOT_DURATION?"}, warnings)
}

func TestOfTwoRivalsTheOneFromTheWeakerSourceIsSetAside(t *testing.T) {
	for _, c := range []struct{ file, variable, flag, want string }{
		{"search: true", "", "--bots=2", `{"bots": 2}`},
		{"bots: 2", "", "--search", `{"bots": 100, "search": true}`},
		{"bots: 2", "", "--search=false", `{"bots": 2}`},
		{"search: true", "TRAINBOT_BOTS=2", "--actions=false", `{"bots": 2}`},
		{"actions: no", "TRAINBOT_SEARCH=true", "--bots=2", `{"bots": 2}`},
		{"bots: 2\nsearch: true", "", "--actions=false", `{"bots": 2, "search": true}`},
	} {
		t.Run(c.file+c.variable+c.flag, func(t *testing.T) {
			got, _, err := apply(t, c.file, c.variable, c.flag)
			require.NoError(t, err)
			assert.JSONEq(t, c.want, got)
		})
	}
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

		"url: wss://me:hunter2@game/x?key=hunter2\nheader: [Authorization: hunter2]\n" +
			"var: {password: hunter2, speed: 2.5}": `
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

func TestTheTagsSayWhatMayBeGiven(t *testing.T) {
	type limited struct {
		Share  float64       `least:"0" most:"1" help:"a share"`
		Wait   time.Duration `least:"1ms" help:"a time"`
		Search bool          `rivals:"share" help:"a switch"`
		Step   int           `needs:"search" help:"a number"`
	}
	for line, want := range map[string]string{
		"--share=1 --wait=1ms --search=false": "<nil>",
		"--search --step=2":                   "<nil>",
		"--share=1.1":                         "--share must be from 0 to 1",
		"--share=NaN":                         "--share must be from 0 to 1",
		"--wait=0":                            "--wait must be at least 1ms",
		"--search --share=0":                  "--search cannot go with --share",
		"--step=2 --search=false":             "--step goes with --search",
	} {
		flags := config.Bind(new(limited))
		require.NoError(t, flags.Parse(strings.Fields(line)))
		assert.Equal(t, want, fmt.Sprint(flags.Check()), line)
	}
}

func TestWhatFollowsAMistakeIsStillTaken(t *testing.T) {
	for _, file := range []string{"bot: 1\nout: r", "bots: x\nout: r", "bots: [1\nout: r"} {
		got, _, err := apply(t, file, "")
		require.Error(t, err)
		assert.Contains(t, got, `"out":"ci`, file)
	}
}
