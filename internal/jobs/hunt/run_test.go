package hunt

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
)

// huntOf is the one place that builds a hunt: for one finding, on a stepped server with some faults.
func huntOf(t *testing.T, faultTexts ...string) Config {
	const seed = 1
	var planted []faults.Fault
	for _, text := range faultTexts {
		fault, err := faults.Parse(text)
		require.NoError(t, err)
		planted = append(planted, fault)
	}
	return Config{
		Seed: seed, MaxFindings: 1, Jobs: 1, OutDir: t.TempDir(),
		Progress: func(result.Result) {}, Found: func(*result.Finding) {},
		Note: func(string) {}, Warning: func(string) {},
		Spec: func(scenario *scenario.Scenario) (engine.Spec, error) {
			return engine.Spec{
				Target:   engine.Target{Server: refserver.Config{Seed: seed, World: scenario.World, Faults: planted}},
				Scenario: scenario, Bot: client.Options{Seed: seed}, Group: client.GroupOptions{ShareReplicas: true},
			}, nil
		},
	}
}

type specFunc = func(*scenario.Scenario) (engine.Spec, error)

func withTrains(spec specFunc, trains int) specFunc {
	return func(s *scenario.Scenario) (engine.Spec, error) {
		s.World.Trains = trains
		return spec(s)
	}
}

func onlyFinding(ctx context.Context, t *testing.T, config Config) (result.Finding, result.Explored) {
	t.Helper()
	result, err := Run(ctx, config)
	require.NoError(t, err)
	require.Len(t, result.Findings, 1)
	assert.Equal(t, verdict.Desync, verdict.Decide(&result).Verdict)
	return result.Findings[0], result.Explored
}

func textOf(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// verdictOf plays a saved scenario against a hunt's server.
func verdictOf(t *testing.T, path string, config Config) verdict.Verdict {
	scenario, err := scenario.Load(userfile.Disk{}, path, nil)
	require.NoError(t, err)
	spec, err := config.Spec(scenario)
	require.NoError(t, err)
	result, err := engine.Do(t.Context(), spec)
	require.NoError(t, err)
	return verdict.Decide(&result).Verdict
}

func TestAFindingIsShrunkToAScenarioThatFailsUntilTheBugIsFixed(t *testing.T) {
	t.Parallel()
	for _, bug := range fixture.Size([]string{"bug-9"}, []string{"bug-9"}, []string{"bug-3", "bug-9"}) {
		t.Run(bug, func(t *testing.T) {
			t.Parallel()
			config := huntOf(t, bug)
			if bug == "bug-3" {
				config.Spec = withTrains(config.Spec, 2) // among which it is found soon
			}
			config.PlayFlags = "--fault " + bug
			found, _ := onlyFinding(t.Context(), t, config)
			assert.True(t, found.Shrunk)
			assert.LessOrEqual(t, found.Steps, 6)
			assert.Less(t, found.Steps, found.StepsAtFirst)
			assert.InDelta(t, 1, found.Reproduced, 0)
			assert.Contains(t, textOf(t, found.Scenario), "trainbot play repro-1.yaml --fault "+bug+"\n")
			assert.Equal(t, verdict.Desync, verdictOf(t, found.Scenario, config))
			assert.Equal(t, verdict.Pass, verdictOf(t, found.Scenario, huntOf(t)))

			left, err := filepath.Glob(filepath.Join(config.OutDir, "*"))
			require.NoError(t, err)
			assert.ElementsMatch(t, []string{found.Scenario, found.Recording}, left, "trials leave nothing behind")
		})
	}
}

func TestASeedPlansTheSameHuntWhateverTheJobs(t *testing.T) {
	t.Parallel()
	alone, together := huntOf(t, "bug-9"), huntOf(t, "bug-9")
	together.Jobs = 3
	first, firstMap := onlyFinding(t.Context(), t, alone)
	second, secondMap := onlyFinding(t.Context(), t, together)
	assert.Equal(t, textOf(t, first.Scenario), textOf(t, second.Scenario))
	assert.Equal(t, firstMap.Situations, secondMap.Situations)
	reached, _ := result.Reached(firstMap.Situations)
	assert.Positive(t, reached)
}

func fromText(t *testing.T, config Config, text string) Config {
	var err error
	config.From, err = scenario.Parse("from", text)
	require.NoError(t, err)
	return config
}

const ownWorld = `
vars: {length: 300}
world:
  layout:
    points: {a: [0, 0], b: ["${length}", 0]}
    tracks: [[a, b]]
    trains: [{from: a, to: b, offset: 60, cars: [Loco, Wagon, Wagon, Wagon]}]
`

func TestAFailingScenarioIsShrunkInItsOwnWorld(t *testing.T) {
	t.Parallel()
	config := fromText(t, huntOf(t, "bug-8"), ownWorld+`
bots:
  a: [ride: any, {repeat: 3, steps: [move: [1, 2, 3]]}, dismount, {at: 40, remove: {train: 0, car: 1}}]
  b: [snapshot, expect: len(trains) == 1, {at: 40, remove: {train: "len(trains) - 1", car: 3}}]
`)
	found, explored := onlyFinding(t.Context(), t, config)
	assert.Equal(t, []int{2, 8, 1}, []int{found.Steps, found.StepsAtFirst, explored.Episodes})
	assert.Contains(t, textOf(t, found.Scenario), `"b": ["300", "0"]`)
	assert.Equal(t, verdict.Desync, verdictOf(t, found.Scenario, config))
	assert.Equal(t, verdict.Pass, verdictOf(t, found.Scenario, huntOf(t)))
}

func TestAHuntGoesOnFromTheEndOfAPassingScenario(t *testing.T) {
	t.Parallel()
	config := fromText(t, huntOf(t), ownWorld+"bots: {a: [ride: any, wait: 50 ticks]}")
	h := newHunter(config)
	over, err := h.followScenario(t.Context(), t.Context())
	require.NoError(t, err)
	assert.False(t, over)
	p := h.nextExplorer(rand.New(rand.NewPCG(1, 1))).plan()
	require.Len(t, p.moves, 1)
	assert.Equal(t, trainRef{atStart, 0}, p.moves[0].train)
	assert.Greater(t, h.corpus.root.tick, 50)
}

func TestAScenarioThatFailsByItsOwnStepIsShrunkToThatAndItsAction(t *testing.T) {
	t.Parallel()
	files := fstest.MapFS{
		"board.yaml": {Data: []byte("[move: [1, 2, 3], ride: any, snapshot]")},
		"from.yaml": {Data: []byte(ownWorld + `
bots:
  idle: [snapshot, signal: ready]
  driver:
    - await: ready
      within: 1s
    - include: board.yaml
    - capture: {cars: "len(trains)"}
    - repeat: 2
      steps: [wait: 2 ticks, drive: forward, expect: tick > 0, expect: cars == want]
`)},
	}
	config, err := huntOf(t), error(nil)
	config.From, err = scenario.Load(files, "from.yaml", map[string]string{"want": "2"})
	require.NoError(t, err)
	r, err := Run(t.Context(), config)
	require.NoError(t, err)
	require.Len(t, r.Scenarios, 1)
	saved := r.Scenarios[0].File
	_, bots, _ := strings.Cut(textOf(t, saved), "bots:")
	assert.Equal(t, `driver: - ride: any - capture: cars: "len(trains)" - repeat: 2 steps: - drive: forward `+
		`- expect: cars == want`, strings.Join(strings.Fields(bots), " "))
	assert.Equal(t, verdict.Decide(&r).Verdict, verdictOf(t, saved, huntOf(t)))
	assert.NotEqual(t, verdict.Pass, verdict.Decide(&r).Verdict)
}

func TestAKeptWayLeadsToItsStateAgain(t *testing.T) {
	t.Parallel()
	h := newHunter(huntOf(t))
	first := h.nextExplorer(rand.New(rand.NewPCG(1, 1)))
	a, err := h.perform(t.Context(), first.plan(), 1, first)
	require.NoError(t, err)
	h.corpus.add(a)

	kept := *h.corpus.pick(rand.New(rand.NewPCG(1, 1)), near, nil)
	require.NotEmpty(t, kept.moves)
	h.corpus = corpus{root: kept}
	second := h.nextExplorer(rand.New(rand.NewPCG(2, 2)))
	second.style.length = 1
	_, err = h.perform(t.Context(), second.plan(), 1, second)
	require.NoError(t, err)
	assert.Equal(t, kept.in&lasting, second.historyOf(second.subject).in&lasting)
}

func TestABugThatNeedsNoActionIsShrunkToAWait(t *testing.T) {
	t.Parallel()
	found, _ := onlyFinding(t.Context(), t, huntOf(t, "silent-rail@25"))
	assert.Equal(t, 1, found.Steps)
	assert.Regexp(t, `^bots:\n  waiter:\n    - wait: \d+ ticks\n$`, found.Text)
}

func TestAnInterruptKeepsTheUnshrunkFinding(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	config := huntOf(t, "bug-9")
	config.Note = func(text string) {
		if strings.HasPrefix(text, "found after") {
			interrupt()
		}
	}
	found, _ := onlyFinding(ctx, t, config)
	assert.False(t, found.Shrunk)
	assert.Equal(t, verdict.Desync, verdictOf(t, found.Scenario, config))
}

func TestASoundServerGivesNoFinding(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	config, runs := huntOf(t), 0
	spec := config.Spec
	config.Spec = func(scenario *scenario.Scenario) (engine.Spec, error) {
		runs++
		if runs > 4 {
			stop()
		}
		return spec(scenario)
	}
	result, err := Run(ctx, config)
	require.NoError(t, err)
	assert.Empty(t, result.Findings)
	assert.GreaterOrEqual(t, result.Explored.Episodes, 2)
	assert.Equal(t, verdict.Pass, verdict.Decide(&result).Verdict)
}
