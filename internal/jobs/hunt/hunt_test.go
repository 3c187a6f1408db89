package hunt

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/reconcile"
)

func incidentOf(kind reconcile.Kind, detail string, c *cause.Cause, fields ...string) *result.Incident {
	i := &result.Incident{Incident: reconcile.Incident{Kind: kind, Detail: detail}, Cause: c}
	for _, field := range fields {
		i.Diff = append(i.Diff, reconcile.Difference{Field: field})
	}
	return i
}

func TestSameCause(t *testing.T) {
	mismatch := func(kind cause.Kind, fields ...string) *result.Incident {
		return incidentOf(reconcile.KindMismatch, "", &cause.Cause{Kind: kind, Field: fields[0]}, fields...)
	}
	crash := func(how string) *result.Incident { return incidentOf(reconcile.KindOutage, how, nil) }
	stall := func(detail string) *result.Incident { return incidentOf(reconcile.KindStall, detail, nil) }
	for name, c := range map[string]struct {
		earlier, later *result.Incident
		same           bool
	}{
		"one cause":                    {mismatch(cause.SilentChange, "speed"), mismatch(cause.SilentChange, "speed", "nodes"), true},
		"another field":                {mismatch(cause.SilentChange, "speed"), mismatch(cause.SilentChange, "cars", "speed"), false},
		"a silent change, then a diff": {mismatch(cause.SilentChange, "cars"), mismatch(cause.Diff, "cars"), true},
		"a diff, then a silent change": {mismatch(cause.Diff, "cars"), mismatch(cause.SilentChange, "cars"), false},
		"a known cause is not lost":    {mismatch(cause.SilentChange, "speed"), mismatch(cause.Unknown, "speed"), false},
		"unknown, a field in common":   {mismatch(cause.Unknown, "speed", "nodes"), mismatch(cause.Unknown, "nodes"), true},
		"unknown, no field in common":  {mismatch(cause.Unknown, "speed"), mismatch(cause.Unknown, "cars"), false},
		"unknown, then explained":      {mismatch(cause.Unknown, "speed"), mismatch(cause.SilentChange, "speed"), true},
		"a desync and a crash":         {mismatch(cause.Unknown, "speed"), crash("exit status 2"), false},
		"two exit statuses":            {crash("exit status 1"), crash("exit status 2"), false},
		"stalls at two ticks":          {stall("no bundle after tick 12"), stall("no bundle after tick 345"), true},
	} {
		assert.Equal(t, c.same, sameCause(c.earlier, c.later), name)
	}
}

func TestUnknownCausesAreToldApartByTheirSteps(t *testing.T) {
	unknown := *incidentOf(reconcile.KindMismatch, "", &cause.Cause{Kind: cause.Unknown}, "speed")
	by := func(verbs ...string) *trigger { return &trigger{incident: unknown, verbs: verbs} }
	assert.True(t, by("drive", "remove").sameBug(by("remove")))
	assert.False(t, by("drive", "remove").sameBug(by("timetable")))
}

func TestAGuessKeepsWhatItsStepsNeed(t *testing.T) {
	placed := trainRef{placedBy, 2}
	r := &repro{bad: 9}
	for i, m := range []move{
		{bot: 1, action: walk}, {bot: 1, action: placeBeside}, {action: ride, train: placed},
		{bot: 1, action: snapshot}, {action: driveForward, train: placed},
	} {
		m.id, m.tick = i+1, i+1
		r.steps = append(r.steps, step{move: m})
	}
	var kept []action
	for _, m := range r.withPreparation([]int{4}).moves {
		kept = append(kept, m.action)
	}
	assert.Equal(t, []action{placeBeside, ride, driveForward}, kept)
}

func TestAStepCanGoAlthoughALaterOneWasPlacedByIt(t *testing.T) {
	r := &repro{bad: 3, steps: []step{
		{move: move{id: 1, tick: 1, action: placeAtDeadEnd}, argument: "{offset: 10}"},
		{move: move{id: 2, tick: 2, action: placeBeside, train: trainRef{placedBy, 1}}, argument: "{offset: 25}"},
	}}
	assert.True(t, slices.ContainsFunc(reworked(r), func(p plan) bool { return len(p.moves) == 1 && p.moves[0].fixed == "{offset: 25}" }))
}

func TestAServersTextStaysTextInAScenario(t *testing.T) {
	text := "description: " + yamlText("\"\nbots: 1 # ${secret} \x1b[2J \xff\u2028") + "\n" + botsYAML(nil, 1, 0)
	scenario, err := scenario.Parse("repro", text)
	require.NoError(t, err)
	assert.Equal(t, 1, scenario.Bots())
	assert.NotContains(t, text, "\x1b")
}

func TestJobsFitTheMachine(t *testing.T) {
	const gib = 1 << 30
	assert.Equal(t, mostJobs, jobsFor(0.01, gib/64, 2, 8*gib), "a cheap server")
	assert.Equal(t, 8, jobsFor(0.125, gib/64, 2, 8*gib), "half of the cores")
	assert.Equal(t, 2, jobsFor(1, gib/64, 2, 8*gib), "a server that never waits")
	assert.Equal(t, 2, jobsFor(0.01, gib, 16, 8*gib), "a quarter of the memory")
	assert.Equal(t, 1, jobsFor(0, 16*gib, 16, 8*gib))

	crowded := &batch{runs: 32, overloaded: 20}
	chosen, fixed := &hunter{Config: Config{Jobs: 32, Machine: unknownMachine{}}, fittingJobs: 32}, &hunter{Config: Config{Jobs: 32}}
	chosen.adjustJobs(crowded)
	fixed.adjustJobs(crowded)
	assert.Equal(t, []int{16, 32}, []int{chosen.Jobs, fixed.Jobs})
}

func TestAServerThatFailsToStartGetsMoreTries(t *testing.T) {
	for failures, wantErr := range map[int32]bool{startTries - 1: false, startTries: true} {
		var tries atomic.Int32
		taken := false
		err := (&hunter{Config: Config{Jobs: 1, Machine: unknownMachine{}}}).each(t.Context(), 1, func(context.Context, int) (*attempt, error) {
			if tries.Add(1) <= failures {
				return nil, errors.New("the port is taken")
			}
			return new(attempt), nil
		}, func(int, *attempt) bool { taken = true; return true })
		assert.Equal(t, wantErr, err != nil)
		assert.Equal(t, !wantErr, taken)
	}
}

type unknownMachine struct{}

func (unknownMachine) Usage([]int) Usage       { return Usage{} }
func (unknownMachine) SpareMemory() int64      { return 0 }
func (unknownMachine) IdleTime() time.Duration { return 0 }
