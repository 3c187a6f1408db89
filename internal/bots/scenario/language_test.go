package scenario_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/scenarios"
)

func files(texts ...string) fstest.MapFS {
	all := fstest.MapFS{"s.yaml": {Data: []byte(texts[0])}}
	for i, text := range texts[1:] {
		all[fmt.Sprintf("lib/%d.yaml", i)] = &fstest.MapFile{Data: []byte(text)}
	}
	return all
}

// steps makes a scenario of one bot. Its first step is on line 4.
func steps(lines ...string) string {
	return "world: {preset: line, trains: 1, auto: false}\nbots:\n  a:\n    " + strings.Join(lines, "\n    ") + "\n"
}

func play(t *testing.T, vars map[string]string, texts ...string) result.Scenario {
	t.Helper()
	s, err := scenario.Load(files(texts...), "s.yaml", vars)
	require.NoError(t, err)
	result, err := engine.Do(t.Context(),
		engine.Spec{Scenario: s, Target: engine.Target{Server: refserver.Config{World: s.World, Faults: s.Faults}}})
	require.NoError(t, err)
	return result.Scenarios[0]
}

func TestErrorsGiveThePlaceAndTheCause(t *testing.T) {
	for _, c := range [][2]string{
		{steps("- wiat: 1s"), `4:7: unknown step "wiat"; did you mean "wait"?`},
		{steps("- wait: 10"), "4:13: 10 has no unit"},
		{steps("- wait: 1,5s"), "is not a time"},
		{steps("- wait: 3 days"), "not a unit of time"},
		{steps("- drive:forward"), `put ": " after "drive"`},
		{steps("- drive: forwart"), `did you mean "forward"?`},
		{steps("- eventually: true"), `needs "within"`},
		{steps("- always: true", "  fro: 1s"), `5:7: unknown key "fro"; did you mean "for"?`},
		{steps("- wait: 1s", "  drive: forward"), "two steps"},
		{steps("- expect: trains[0].sped > 1"), `4:25: train has no field "sped"; did you mean "speed"?`},
		{steps("- expect: len(trians) > 1"), `did you mean "trains"?`},
		{steps("- expect: tick + 1"), "but this gives a whole number"},
		{steps("- expect: tick = 1"), "write =="},
		{steps("- expect: !bot.riding"), `"!"`},
		{steps("- expect: all(trains, #.speed)"), "comment"},
		{steps("- expect: now() != nil"), "now"},
		{steps("- wait: ${t}"), `no variable is called "t"`},
		{steps("- capture: {tick: 1}"), "built in"},
		{steps("- {await: go, within: 1s}"), "no bot raises"},
		{steps("- {ride: any, refused: full}"), "no refusal is called"},
		{steps("- include: nowhere.yaml"), "cannot include"},
		{steps("- include: s.yaml"), "cycle"},
		{"bots:\n\ta: []", "2:1: this line is indented with a tab"},
		{"name:\u00a0x", "no plain one"},
		{"nane: x", `did you mean "name"?`},
		{"", "empty"},
		{"name: caf\xe9", "save the file as UTF-8"},
		{"bots: {a: []}\n---\nbots: {b: []}", "second"},
		{"bots: {a: []}\n---\n# two\n---\nbots: {b: []}", "5:1: a file holds one YAML document"},
		{"bots: {a: []}\n...\n---\n---\n- dismount", "5:1: a file holds one YAML document"},
		{steps("- expect: ! bot.riding"), `4:15: YAML takes what starts with "!"`},
		{steps("- expect: &e ! bot.riding"), `YAML takes what starts with "!"`},
		{steps("- command: x", "    - dismount"), "5:9: this step is indented too far"},
		{steps("- command: x", "    - expect: false"), "5:17: this is not valid YAML"},
		{steps("- wait: 1s", "- wait: 2s") + "   - expect: false", "6:4: this is not valid YAML"},
		{steps("- wait: 1s") + "  a: []", `5:3: the key "a" is already defined on line 3`},
		{steps("- wait: 1s") + "\u3000\u3000b: []", "5:1: this line is indented with the character U+3000"},
		{steps("- capture: {x: 1, x: 2}"), "already defined"},
		{"{\n\"bots\": {\n\"a\": [],\n\"b\": []\n\"c\": []}}", "5:3: this is not valid YAML"},
		{"bots: &b {a: *b}", "inside its own anchor"},
		{"bots: {a: [], a: []}", "already defined"},
		{"bots: " + strings.Repeat("[", 50_000), "nested deeper"},
		{"bots: {a: []}\nworld: {faults: [x@1]}", "no fault is called"},
		{
			"bots: {a: []}\nworld: {layout: {points: {p: [0, 0], q: [5, 0]}, tracks: [[p, q]], " +
				"trains: [{from: p, to: q}]}}",
			"ends too soon",
		},
		{"name: " + strings.Repeat("x", scenario.MaxBytes), "larger than the limit"},
	} {
		text, want := c[0], c[1]
		_, err := scenario.Load(files(text), "s.yaml", nil)
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
	_, err := scenario.Load(files(steps("- wait: 10")), "s.yaml", nil)
	assert.True(t, strings.HasSuffix(err.Error(), "\n        - wait: 10\n                ^"), err)
}

func TestExplosionsAreRefused(t *testing.T) {
	aliases := "vars:\n  a0: &a0 [x, x]\n"
	includes := []string{steps("- include: lib/0.yaml")}
	for i := 1; i < 40; i++ {
		aliases += fmt.Sprintf("  a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
		includes = append(includes, strings.Repeat(fmt.Sprintf("- include: %d.yaml\n", i), 2))
	}
	for _, texts := range [][]string{{aliases}, append(includes, "- dismount")} {
		_, err := scenario.Load(files(texts...), "s.yaml", nil)
		assert.ErrorContains(t, err, "more than the limit")
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	plain := string(fixture.Read(t, "scenarios/v1/starts-a-train.yaml"))
	want := play(t, nil, plain)
	require.True(t, want.Passed)
	wide := func(text string, bigEndian bool) string {
		var out []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			if bigEndian {
				unit = unit<<8 | unit>>8
			}
			out = append(out, byte(unit), byte(unit>>8))
		}
		return string(out)
	}
	shouted := strings.NewReplacer("ride:", "Ride:", "forward", "ＦＯＲＷＡＲＤ", "10s", "10 S", "ticks", "Ticks", "false",
		"False", "line", "LINE",
		"bots:", "BOTS:", "dismount", "Dismount", "driver:", "運転士:").Replace(plain)
	for _, text := range []string{
		"\ufeff" + plain, strings.ReplaceAll(plain, "\n", " \t\r\n\r\n"), "---\n" + plain + "...\n", shouted,
		wide("\ufeff"+shouted, false), wide("\ufeff"+plain, true), wide(plain, false),
	} {
		assert.Equal(t, want.EndHash, play(t, nil, text).EndHash)
	}
}

func TestValidYAMLIsReadAsItIsWritten(t *testing.T) {
	const bots = "\nbots: {a: []}\n"
	for text, want := range map[string]string{
		"description: a\tb" + bots:                                     "a\tb",
		"description: |\n\n# later" + bots:                             "",
		"description: |\n  one\n  \ttwo  \n  \t# three" + bots:         "one\n\ttwo  \n\t# three",
		"description: |\n  一\n  \u3000二" + bots:                        "一\n\u3000二",
		"description: a\n  - b" + bots:                                 "a - b",
		"{\n\t\"description\": \"x\",\n\t\"bots\": {\n\t\t\"a\": []}}": "x",
		"---\n# licence\n---\ndescription: x" + bots + "---\n":         "x",

		// Beyond YAML 1.1.
		"%YAML 1.2\n---\ndescription: x" + bots:                         "x",
		"# licence\n...\ndescription: x" + bots:                         "x",
		`description: "a\/b \ud83d\ude82 \\/"` + bots:                   `a/b 🚂 \/`,
		`{description: why? a\/b, bots: {a: []}}`:                       `why? a\/b`,
		"description: a\x1bb\u2028c" + bots:                             "a\x1bb\u2028c",
		"name: &名 x &名\ndescription: *名" + bots:                         "x &名",
		"{description:x, bots:{a:[{dismount:}, ride: {train:0}]}}":      "x",
		"description: x\n\t\n\t# c\n\u3000\nbots:\n  a:\n  -\tdismount": "x",
	} {
		s, err := scenario.Load(files(text), "s.yaml", nil)
		if assert.NoError(t, err, text) {
			assert.Equal(t, want, s.Description, text)
		}
	}
}

func TestEachKindOfCheckCanFail(t *testing.T) {
	for _, c := range [][2]string{
		{
			steps("- wait: 1s", "- expect: trains[0].speed > 2 or len(trains) == 0"),
			"s.yaml:5:7: a, at tick 20: expected trains[0].speed > 2 or len(trains) == 0\n" +
				"    - expect: trains[0].speed > 2 or len(trains) == 0\n" +
				"    saw trains[0].speed = 0\n" +
				"    saw len(trains) = 1",
		},
		{steps("- expect: trains[3].speed == 0"), "index out of range"},
		{
			steps("- {eventually: tick > 21, within: 21 ticks}"),
			"at tick 21: tick > 21 did not come true within 21 ticks",
		},
		{steps("- {always: tick < 20, for: 1s}"), "held for only 20 of 20 ticks"},
		{steps("- {await: go, within: 1s}", "- signal: go"), `the signal "go" did not come`},
		{steps("- wait: 1s", "- at: 5"), "tick 5 has already passed"},
		{steps("- dismount"), "ride refused: not riding"},
		{steps("- {ride: any, refused: true}"), "the server accepted it"},
		{steps("- {dismount: true, refused: No Seat}"), `but got "not riding"`},
		{steps("- ride: {train: 1}"), "there is no train 1"},
		{steps("- disconnect", "- expect: len(trains) == 1"), "is disconnected"},
		{steps("- rejoin"), "not disconnected"},
		{steps("- {timetable: {train: 0, stops: []}}", "- auto_run: {train: 0}"), "stayed off"},
		{steps("- wait: 1s") + "expect_incident: gap", "the expected gap incident did not happen"},
	} {
		text, want := c[0], c[1]
		outcome := play(t, nil, text)
		require.Len(t, outcome.Failures, 1, text)
		assert.Contains(t, report.FailureText(outcome.Failures[0]), want)
		assert.False(t, outcome.Passed)
	}
}

func TestAnExpressionsWorkIsBounded(t *testing.T) {
	for _, text := range []string{
		"let l = 1..900000; all(l, all(l, # > 0))", "let l = 1..900000; all(l, # in l)", "len(uniq(1..900000)) > 0",
	} {
		failures := play(t, nil, steps("- expect: '"+text+"'")).Failures
		require.Len(t, failures, 1, text)
		assert.Contains(t, failures[0].Message, "more than the limit of 4000000 items", text)
	}
	const fine = "- expect: 'tick in 0..2000000000 and all(rails.nodes, #.id in map(rails.nodes, #.id))'"
	assert.True(t, play(t, nil, steps(fine)).Passed)
}

func TestVariablesIncludesRepeatsAndTime(t *testing.T) {
	text := "vars: {laps: 1, 速度: 2.5, pause: 1s}\n" + steps(
		"- capture: {n: 0, anything: 'fromJSON(\"4\")'}", "- repeat: ${laps}", "  steps: [{include: lib/0.yaml}]",
		"- expect: n == laps and tick == 90 and 速度 == 2.5 and anything > 3", "- at: 100", "- disconnect",
		"- wait: 1m30s", "- rejoin",
		"- expect: tick > 1900 and tick < 1905 and server_tick == tick", "- move: [1, 2, 3]",
		"- command: trainAutoRun on",
		"- {eventually: 'trains[0].speed > 速度', within: 2s}", "- repeat: 5000", "  steps: []")
	outcome := play(t, map[string]string{"laps": "3", "pause": "1.5 s"}, text, "- include: 1.yaml\n- wait: ${pause}",
		"- capture: {n: n + 1}")
	assert.Empty(t, outcome.Failures)
}

func FuzzScenario(f *testing.F) {
	names, err := fs.Glob(scenarios.Bundled(), "*.yaml")
	require.NoError(f, err)
	for _, name := range names {
		content, err := fs.ReadFile(scenarios.Bundled(), name)
		require.NoError(f, err)
		f.Add(string(content))
	}
	f.Add("vars: {a: &x 1, b: *x}\nbots:\n  ? a\n  : - include: lib/0.yaml\n    - expect: >\n        a == ${b}\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := scenario.Load(files(text, "- dismount"), "s.yaml", nil)
		if _, located := errors.AsType[*scenario.Error](err); err != nil && len(text) < scenario.MaxBytes {
			require.True(t, located, err)
			require.NotContains(t, err.Error(), "\x1b")
		}
	})
}

func TestAStalledServerEndsAScenario(t *testing.T) {
	s, err := scenario.Load(files("bots: {a: [wait: 1h]}\nworld: {faults: stall@20}"), "s.yaml", nil)
	require.NoError(t, err)
	spec := engine.Spec{Scenario: s}
	spec.Target.Server.Faults, spec.Bot.StallAfter = s.Faults, 300*time.Millisecond
	result, err := engine.Do(t.Context(), spec)
	require.NoError(t, err)
	assert.EqualValues(t, "stall", result.Incidents[0].Kind)
	assert.Contains(t, result.Scenarios[0].Failures[0].Message, "before its last step")
}
