package cause_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// soak lists the incidents of some desyncs, of which only the first gets pairs.
func (b *buggy) soak(t *testing.T, desyncs, pairs int, known ...string) []result.Incident {
	list := incident.NewList(incident.Config{Known: known})
	for range desyncs {
		list.Add(incident.Report{Incident: b.desync(t, pairs)})
		pairs = 0
	}
	incidents, _ := list.All()
	return incidents
}

// inTicks makes a change after the step of some ticks.
func inTicks(change func(*buggy, *world.Train), ticks ...uint32) func(*buggy) {
	return func(b *buggy) {
		b.AfterBundle = func() {
			if slices.Contains(ticks, b.Stream.Tick) {
				change(b, b.Trains[0])
			}
		}
	}
}

func gust(_ *buggy, t *world.Train) { t.Speed += 0.01 * math.Sqrt(t.Speed) }

func dismounting(b *buggy, t *world.Train) {
	t.Mascon -= 1000
	b.messages = append(b.messages, &protocol.RidingState{Action: protocol.ActionDismount})
}

func boarding(b *buggy, t *world.Train) {
	t.Branch++
	seat := &protocol.RidingState{Action: protocol.ActionRide, Target: protocol.RidableCar(t.Cars[0].ID)}
	b.messages = append(b.messages, seat)
}

func deadBand(b *buggy) {
	b.Step = func(t *world.Train) (int32, error) {
		if max(t.Mascon, -t.Mascon) < b.Data.MasconMax()/2 {
			return t.Body.Step(&t.Motion, 0)
		}
		return t.Body.Step(&t.Motion, t.Mascon)
	}
}

func reversalMovesFraction(b *buggy) {
	b.EditBundle = func(bundle *protocol.TickDiffBundle) {
		for _, diff := range bundle.Diffs {
			if diff.IsReversedThisTick {
				b.ByID[diff.TrainID].Accumulated = math.Sqrt(0.5)
			}
		}
	}
}

func TestABugIsOneIncidentWithTheKindOfItsCircumstances(t *testing.T) {
	even, uneven := []uint32{90, 180, 270, 360}, []uint32{21, 70, 103, 178}
	nextBranch := func(_ *buggy, t *world.Train) { t.Branch++ }
	for name, c := range map[string]struct {
		bug        func(*buggy)
		rule, when string
	}{
		"a speed at random":      {inTicks(gust, uneven...), "silent_change/speed", `^in at least 4 of [\d,]+ steps`},
		"a branch by a timer":    {inTicks(nextBranch, even...), "diff/branch_index", `9\d ticks apart`},
		"a lever by a request":   {inTicks(dismounting, uneven...), "diff/mascon", "dismounted, and in"},
		"a branch by a request":  {inTicks(boarding, uneven...), "diff/branch_index", "boarded, and in"},
		"a step for some levers": {deadBand, "physics/speed", ""},
		"a motion at a reversal": {reversalMovesFraction, "physics/accumulated_distance", "with a reversal"},
	} {
		t.Run(name, func(t *testing.T) {
			incidents := newBuggy(t, c.bug).soak(t, 4, 12)
			require.Len(t, incidents, 1)
			assert.Equal(t, c.rule, incidents[0].Cause.Rule, incidents[0].Cause)
			assert.Regexp(t, c.when, incidents[0].Cause.When)

			for _, again := range newBuggy(t, c.bug).soak(t, 2, 0, c.rule) {
				assert.True(t, again.Known, "with less evidence: %s", again.Cause)
			}
		})
	}
}

func TestAKnownWrongStepDoesNotHideAChangeBesideIt(t *testing.T) {
	stop := inTicks(func(_ *buggy, t *world.Train) { t.Speed = 0 }, 30)
	b := newBuggy(t, func(b *buggy) {
		stop(b)
		dragIf(func(t *world.Train) bool { return t.Mascon < 0 })(b)
	})
	incidents := b.soak(t, 4, 12, "physics/speed")
	require.Len(t, incidents, 2)
	for _, i := range incidents {
		assert.Equal(t, i.Cause.Is(cause.Physics), i.Known, i.Cause)
	}
}

func TestOneWrongSpeedWithNoStepLikeItIsUnknown(t *testing.T) {
	slips := 0
	b := newBuggy(t, dragIf(func(t *world.Train) bool {
		if t.Mascon < 0 && t.Speed > 1 {
			slips++
			return slips == 1
		}
		return false
	}))
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.Equal(t, cause.Unknown, found.Kind, found)
	assert.Equal(t, "speed", found.Field)
	assert.Empty(t, found.Rule)
	assert.NotContains(t, found.Text, "no event said so")
	assert.Contains(t, found.Guess, "either the step is wrong")
	assert.Contains(t, found.Next, "let the run go on")
}

func TestABrakeThatHasHadOneLeverNamesNoConstant(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		b.Step = func(t *world.Train) (int32, error) { return t.Body.Step(&t.Motion, max(t.Mascon, -1<<23)) }
	})
	for _, i := range b.soak(t, 3, 12) {
		assert.NotContains(t, i.Cause.Text, "maxBrake")
	}
}

func TestNodesThatAreSentAndHashedTailFirstAreAnEncoding(t *testing.T) {
	b := newBuggy(t, func(*buggy) {})
	backward := func() reconcile.Snapshot {
		snapshot := b.snapshot()
		for _, train := range snapshot.Trains.Snapshots {
			slices.Reverse(train.RailPosition.RailNodes)
		}
		snapshot.Trains.UnitsHash = b.TrainsHash(snapshot.Trains.Snapshots)
		return snapshot
	}
	evidence := &reconcile.Evidence{Join: new(backward()), Messages: b.tick(), Reference: new(backward())}
	found := cause.Find(&reconcile.Incident{Kind: reconcile.KindMismatch, Evidence: evidence}, b.Data)
	assert.Equal(t, "encoding/snapshot", found.Rule, found)
	assert.Contains(t, found.Text, "nodes tail first")
}

func TestAWrongStepIsWordedForAProgram(t *testing.T) {
	for name, bug := range map[string]func(*buggy){
		"located": dragIf(func(*world.Train) bool { return true }),
		"named":   afterStep(func(t *world.Train, _ float64) float64 { return min(t.Speed, 5) }),
	} {
		b := newBuggy(t, bug)
		c := cause.FindInProgram(b.desync(t, 12), b.Data)
		require.Equal(t, cause.Physics, c.Kind, name)
		assert.Contains(t, c.Text, "the program")
		assert.NotRegexp(t, "server|client", c.Text+c.When+c.Guess+c.Evidence+c.Next)
	}
}

func TestASeatChangeStaysInThePairThatItCameIn(t *testing.T) {
	b := newBuggy(t, inTicks(boarding, 3))
	var snapshots []reconcile.Snapshot
	var events []protocol.Message
	for range 6 {
		snapshots = append(snapshots, b.snapshot())
		events = append(events, b.tick()...)
	}
	var from []uint32
	for _, pair := range reconcile.PairsOf(snapshots, events) {
		for _, message := range pair.Messages {
			if _, isSeat := message.(*protocol.RidingState); isSeat {
				from = append(from, pair.From.Trains.ServerTick)
			}
		}
	}
	assert.Equal(t, []uint32{2, 3}, from, "either snapshot of that tick may be the first to show what it did")
}

func TestAnEventThatAWrongStepCanPassForIsNoBugOfItsOwn(t *testing.T) {
	// A train that gets no power in its first step moves just as if its lever had come a tick later.
	slow := map[*world.Train]int{}
	b := newBuggy(t, func(b *buggy) {
		b.Step = func(t *world.Train) (int32, error) {
			if t.Speed == 0 && t.Mascon > 0 && slow[t] < 1+int(t.ID[0])%3 {
				slow[t]++
				return t.Body.Step(&t.Motion, 0)
			}
			slow[t] = 0
			return t.Body.Step(&t.Motion, t.Mascon)
		}
	})
	var rules, texts []string
	for _, i := range b.soak(t, 10, 12) {
		rules, texts = append(rules, i.Cause.Rule), append(texts, i.Cause.Text+"; "+i.Cause.When)
	}
	assert.Equal(t, []string{"physics/speed"}, rules, texts)
}

func TestAnAuditBlamesNoSnapshotWhoseTrainIsSentAnewBeforeTheNextHash(t *testing.T) {
	for sentAnew, want := range map[bool]cause.Kind{false: cause.StaleSnapshot, true: cause.Unknown} {
		b := newBuggy(t, func(*buggy) {})
		evidence := &reconcile.Evidence{Join: new(b.snapshot()), Messages: b.tick(), Reference: new(b.snapshot())}
		audited := evidence.Reference.Trains
		first := &audited.Snapshots[0].Simulation
		first.Cars = slices.Clone(first.Cars)
		first.Cars[0].Weight -= 80
		audited.UnitsHash = b.TrainsHash(audited.Snapshots)
		if sentAnew {
			b.Announce(b.ByID[first.TrainID])
		}
		for range 8 {
			evidence.Messages = append(evidence.Messages, b.tick()...)
		}
		found := cause.Find(&reconcile.Incident{Kind: reconcile.KindMismatch, Audit: true, Evidence: evidence}, b.Data)
		assert.Equal(t, want, found.Kind, found)
	}
}

func TestAStopAfterAnEventIsAChangeAlthoughTheTrainsThenReverse(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		b.AfterBundle = func() {
			for i := 0; i < 2 && b.Stream.Tick == 41; i++ {
				b.Announce(b.Trains[i])
				b.Trains[i].Speed = 0
			}
		}
		b.BeforeMove = func() {
			for i := 0; i < 2 && b.Stream.Tick == 42; i++ {
				require.True(t, b.Reverse(b.Trains[i]))
			}
		}
		b.EditBundle = func(bundle *protocol.TickDiffBundle) {
			for i := 0; i < 2 && bundle.ServerTick == 42; i++ {
				turn := protocol.Diff{TrainID: b.Trains[i].ID, ApproachingNodeID: protocol.NoNode}
				turn.IsReversedThisTick = true
				bundle.Diffs = append([]protocol.Diff{turn}, bundle.Diffs...)
			}
		}
	})
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.Equal(t, "silent_change/speed", found.Rule, found)
	assert.Contains(t, found.When, "reversed")
}

func TestADockingOnAFlagOfLongAgoIsADiff(t *testing.T) {
	flagged := map[protocol.GUID]bool{}
	b := newBuggy(t, func(b *buggy) {
		b.EditBundle = func(bundle *protocol.TickDiffBundle) {
			for i, diff := range bundle.Diffs {
				if diff.IsNowDockingSpeedZero {
					bundle.Diffs[i].IsNowDockingSpeedZero = false
					b.ByID[diff.TrainID].Accumulated = math.Sqrt(0.5)
				} else if !flagged[diff.TrainID] && diff.MasconLevelDiff < 0 {
					bundle.Diffs[i].IsNowDockingSpeedZero, flagged[diff.TrainID] = true, true
				}
			}
		}
	})
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.Equal(t, "diff/docking", found.Rule, found)
}
