package hunt

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/reconcile"
)

func TestUnknownCausesAreToldApartByTheirSteps(t *testing.T) {
	unknown := result.Incident{Cause: &cause.Cause{Kind: cause.Unknown}}
	unknown.Kind, unknown.Diff = reconcile.KindMismatch, []reconcile.Difference{{Field: "speed"}}
	by := func(verbs ...action.Verb) *trigger { return &trigger{incident: unknown, verbs: verbs} }
	assert.True(t, by("drive", "remove").sameBug(by("remove")))
	assert.False(t, by("drive", "remove").sameBug(by("timetable")))
}

func TestTwoSilentChangesOfOneFieldAreToldApartByTheirSteps(t *testing.T) {
	changed := result.Incident{Cause: &cause.Cause{Kind: cause.SilentChange, Rule: "silent_change/speed"}}
	removal := trigger{incident: changed, verbs: []action.Verb{action.Remove}}
	assert.True(t, removal.sameBug(&removal))
	assert.False(t, removal.sameBug(&trigger{incident: changed, verbs: []action.Verb{action.Command}}))
}

func TestAGuessKeepsWhatItsStepsNeed(t *testing.T) {
	placed := trainRef{placedBy, 2}
	r := &repro{bad: 9}
	for i, m := range []move{
		{kind: walk}, {kind: placeBeside}, {kind: ride, train: placed},
		{kind: snapshot}, {kind: driveForward, train: placed},
	} {
		m.id, m.Tick, m.Action = i+1, i+1, kinds[m.kind].act
		r.steps = append(r.steps, step{move: m})
	}
	var kept []kind
	for _, m := range r.withPreparation([]int{4}).moves {
		kept = append(kept, m.kind)
	}
	assert.Equal(t, []kind{placeBeside, ride, driveForward}, kept)
}

func TestAStepCanGoAlthoughALaterOneActsOnItsTrain(t *testing.T) {
	r := &repro{bad: 3, steps: []step{
		{move: move{id: 1, Step: action.Step{Action: kinds[placeBeside].act}}},
		{move: move{id: 2, Step: action.Step{Action: kinds[attachTail].act}, train: trainRef{placedBy, 1}}},
	}}
	assert.True(t, slices.ContainsFunc(reworked(r), func(p plan) bool {
		return len(p.moves) == 1 && p.moves[0].id == 2 && p.moves[0].train == trainRef{atStart, 0}
	}))
}

func TestAServerThatFailsToStartGetsMoreTries(t *testing.T) {
	for failures, wantErr := range map[int32]bool{startTries - 1: false, startTries: true} {
		var tries atomic.Int32
		taken := false
		err := (&hunter{Config: Config{Jobs: 1}}).each(t.Context(), 1, func(context.Context, int) (*attempt, error) {
			if tries.Add(1) <= failures {
				return nil, errors.New("the port is taken")
			}
			return new(attempt), nil
		}, func(int, *attempt) bool { taken = true; return true })
		assert.Equal(t, wantErr, err != nil)
		assert.Equal(t, !wantErr, taken)
	}
}

func TestEpisodesGoOnFromWhereLeastHasBeenTried(t *testing.T) {
	c := corpus{tried: aims{aimAt(state{0, 0}): 200}}
	removal := move{Step: action.Step{Action: kinds[removeTail].act}}
	c.ways[0][0], c.ways[1][1] = &way{tick: 300}, &way{tick: 900, moves: []move{removal}}
	random, picked := rand.New(rand.NewPCG(1, 1)), map[int]int{}
	for range 12 {
		picked[c.pick(random, far, nil).tick]++
		assert.NotEqual(t, 900, c.pick(random, far, []action.Verb{action.Remove}).tick)
	}
	assert.Greater(t, picked[900], 3*picked[300])
	assert.Nil(t, c.pick(random, near, nil))
}

func TestOneEpisodeWaitsForSeveralTrains(t *testing.T) {
	c := corpus{tried: aims{aimAt(state{0, 0}): 200}}
	for train, tick := range []int{520, 500, 510} {
		ref := trainRef{atStart, train}
		c.waits = append(c.waits, way{tick: 10, train: ref, in: 1}, way{tick: tick, train: ref, in: 2})
	}
	var ticks []int
	for _, visit := range c.pickWaits(rand.New(rand.NewPCG(1, 1))) {
		ticks = append(ticks, visit.tick)
	}
	assert.Equal(t, []int{500, 510, 520}, ticks)
}

func TestEachDepthGetsItsShareOfTheTicks(t *testing.T) {
	h, random := newHunter(Config{}), rand.New(rand.NewPCG(1, 1))
	h.corpus.ways[0][0], h.corpus.waits = &way{tick: 3000}, []way{{tick: 700, in: 1}}
	for range 3000 {
		h.nextExplorer(random)
	}
	spent := h.corpus.spent
	for at, share := range shares {
		assert.InDelta(t, share, float64(spent[at])/float64(spent[near]+spent[waited]+spent[far]), 0.01)
	}
	assert.Equal(t, 8*firstHorizon, h.corpus.horizon)
}

func TestEachEmptyRowOfTheMapHasItsReason(t *testing.T) {
	r := reach{states: map[state]bool{{0, 0}: true}}
	r.planned[liftUnder], r.answered[ride] = true, true
	why := map[string]string{}
	for _, row := range r.explored([]action.Verb{action.Snapshot}).NotReached {
		why[row.Name] = row.Why
	}
	assert.Len(t, why, numSituations+int(numKinds)-1)
	assert.Contains(t, why["standing"], "a train was so")
	assert.Contains(t, why["at a dead end"], "needs a dead end")
	assert.Contains(t, why["snapshot"], "this wire")
	assert.Contains(t, why[liftUnder.String()], "no place for it")
}
