package cause_test

import (
	"math"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// These tests hold a cause to saying no more than was shown.

func TestCasesThatShareAnEventNameNoRuleOfAllDiffs(t *testing.T) {
	// The diff of a docking has 0 for the lever's change, which is then also the server's new lever.
	b := newBuggy(t, func(b *buggy) {
		b.EditBundle = func(bundle *protocol.TickDiffBundle) {
			for _, diff := range bundle.Diffs {
				if diff.IsNowDockingSpeedZero {
					b.ByID[diff.TrainID].Mascon = 0
				}
			}
		}
	})
	for _, i := range b.soak(t, 8, 12) {
		assert.Equal(t, "diff/mascon", i.Cause.Rule)
		assert.NotContains(t, i.Cause.Text+i.Cause.Guess, "puts the new value")
	}
}

func TestAGuessGoesWhenALaterDesyncRefutesIt(t *testing.T) {
	share := int32(2)
	b := newBuggy(t, func(b *buggy) {
		b.Step = func(t *world.Train) (int32, error) {
			if t != b.Trains[0] {
				return t.Body.Step(&t.Motion, t.Mascon)
			}
			return t.Body.Step(&t.Motion, t.Mascon/share)
		}
	})
	first := cause.Find(b.desync(t, 0), b.Data)
	require.NotEmpty(t, first.Guess)
	share = 4
	assert.Empty(t, first.CountedAs(cause.Find(b.desync(t, 0), b.Data, first)).Guess)
}

func TestOneSlipAtAnEventThatNeverWentRightIsNoSilentChange(t *testing.T) {
	b := newBuggy(t, reversalMovesFraction)
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.NotEqual(t, cause.SilentChange, found.Kind, found)
	assert.NotContains(t, found.Text, "no event said so")
}

func TestARequestThatFailsEachTimeIsCountedOnceEachTime(t *testing.T) {
	stop := func(b *buggy, t *world.Train) {
		seat := &protocol.RidingState{Action: protocol.ActionRide, Target: protocol.RidableCar(t.Cars[0].ID)}
		b.messages, t.Speed = append(b.messages, seat), 0
	}
	incidents := newBuggy(t, inTicks(stop, 21, 70, 103, 178)).soak(t, 4, 12)
	require.Len(t, incidents, 1)
	assert.Contains(t, incidents[0].Cause.When, "4 of 4 steps just after a player boarded")
}

func TestALongRunKeepsItsEarlyCasesInTheCircumstances(t *testing.T) {
	b := newBuggy(t, dragIf(func(*world.Train) bool { return true }))
	incidents := b.soak(t, 60, 40)
	require.Len(t, incidents, 1)
	assert.NotContains(t, incidents[0].Cause.When, "m/s or more")
}

func TestAWrongStepAtTheStartIsNoStaleSnapshot(t *testing.T) {
	b := newBuggy(t, afterStep(func(t *world.Train, _ float64) float64 {
		if t.Speed < 1 {
			return t.Speed + 0.1*math.Sqrt(t.Speed)
		}
		return t.Speed
	}))
	b.tick()
	incident := b.desync(t, 0)
	for range 20 {
		b.tick()
	}
	incident.Evidence.Pairs = b.pairs(6)
	found := cause.Find(incident, b.Data)
	assert.Equal(t, cause.Unknown, found.Kind, found)
	assert.Contains(t, found.Next, "either the snapshot of tick 1 was wrong")
}

// announcing sends a train's snapshot event in tick 21, and changes that event on its way.
func announcing(edit func(*protocol.TrainSnapshot)) func(*buggy) {
	return inTicks(func(b *buggy, t *world.Train) {
		b.Announce(t)
		edit(b.messages[len(b.messages)-1].(*protocol.TrainSnapshot))
	}, 21)
}

func TestAnEventWithAnIDOfLongAgoIsNotCalledLostOrUnsent(t *testing.T) {
	b := newBuggy(t, announcing(func(event *protocol.TrainSnapshot) { event.ServerTick = 2 }))
	for range 10 {
		b.tick()
	}
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.Equal(t, cause.IDs, found.Kind)
	assert.Contains(t, found.Text, "a trainUnitSnapshot event the id (2,")
}

func TestAnEventUnderAnotherIDThanOthersGotIsNotLost(t *testing.T) {
	var asOthersGot protocol.TrainSnapshot
	b := newBuggy(t, inTicks(func(b *buggy, t *world.Train) {
		b.Announce(t)
		asOthersGot = *b.messages[len(b.messages)-1].(*protocol.TrainSnapshot)
		b.messages = b.messages[:len(b.messages)-1]
		b.Announce(t)
	}, 21))
	incident := b.desync(t, 0)
	incident.Others = &reconcile.Others{Received: cause.Missed(incident, []protocol.Message{&asOthersGot})}
	assert.Contains(t, cause.Find(incident, b.Data).Text, "an event has one id for all clients")

	incident.Others.Verified = true
	assert.Equal(t, cause.LostEvent, cause.Find(incident, b.Data).Kind, "the other bot got both")
}

func TestAnEventWithTheMotionOfAnotherMomentIsAnEncoding(t *testing.T) {
	b := newBuggy(t, announcing(func(event *protocol.TrainSnapshot) {
		event.Snapshot.Simulation.CurrentSpeed *= math.Sqrt2
		event.Snapshot.Simulation.AccumulatedDistance = math.Sqrt(0.5)
		event.Snapshot.RailPosition.DistanceToNextNode -= 300
	}))
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.Equal(t, "encoding/snapshot", found.Rule, found)
	assert.Contains(t, found.Text, "as clients had it before the event")
}

// inOneStep gives the first train a speed of its own, in the step of one tick.
func inOneStep(tick uint32, speed float64) func(*buggy) {
	return func(b *buggy) {
		afterStep(func(t *world.Train, _ float64) float64 {
			if t == b.Trains[0] && b.Stream.Tick == tick {
				return speed
			}
			return t.Speed
		})(b)
	}
}

func TestAStepWithARoundSpeedOfItsOwnIsNoChangeBesideIt(t *testing.T) {
	b := newBuggy(t, inOneStep(42, 3))
	found := cause.Find(b.desync(t, 12), b.Data)
	assert.Equal(t, "physics/speed", found.Rule, found)
	assert.Contains(t, found.Text, "in tick 42 went on with the speed 3,")
}

func TestEventsOfTwoKindsThatFitAlikeLeaveTheKindOpen(t *testing.T) {
	// A step that ends a crawl gives the same as a stop just before it.
	b := newBuggy(t, func(b *buggy) {
		b.Step = func(t *world.Train) (int32, error) {
			if t == b.Trains[0] && b.Stream.Tick > 2 {
				t.Mascon = 0
			}
			if t == b.Trains[0] && b.Stream.Tick == 22 {
				t.Speed = 0
			}
			return t.Body.Step(&t.Motion, t.Mascon)
		}
	})
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.Equal(t, cause.Unknown, found.Kind, found)
	assert.Regexp(t, "^either .*; or ", found.Guess)
}

func TestAWrongWatermarkTakesInTheDesyncsAtAJoinAndNoOthers(t *testing.T) {
	r := replay(t, plant(t, withFaults(t, 6, "watermark-zero@21"), "ws", t.TempDir()).incidents[0].Recording)
	watermark := cause.Find(r.Incident, r.Data)
	require.Equal(t, "ids/watermark", watermark.Rule)
	for tick, same := range map[uint32]bool{2: true, 30: false} {
		b := newBuggy(t, inTicks(gust, tick))
		b.tick()
		assert.Equal(t, same, cause.Find(b.desync(t, 0), b.Data, watermark).Same(watermark), tick)
	}
}

func TestSnapshotsThatAreAllLateAreNoEarlyHash(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		b.Step = func(t *world.Train) (int32, error) {
			t.Mascon = int32(b.Stream.Tick*b.Stream.Tick) << 10
			return t.Body.Step(&t.Motion, t.Mascon)
		}
	})
	var snapshots []reconcile.Snapshot
	var events []protocol.Message
	for range 30 {
		old := b.snapshot()
		events = append(events, b.tick()...)
		now := b.snapshot()
		now.Trains.Snapshots, now.Trains.UnitsHash = old.Trains.Snapshots, old.Trains.UnitsHash
		snapshots = append(snapshots, now)
	}
	evidence := &reconcile.Evidence{Join: &snapshots[4], Messages: events, Reference: &snapshots[9]}
	evidence.Pairs = reconcile.PairsOf(snapshots[9:25], events)
	found := cause.Find(&reconcile.Incident{Kind: reconcile.KindMismatch, Evidence: evidence}, b.Data)
	assert.Equal(t, "stale_snapshot/trains", found.Rule, found)
	assert.Contains(t, found.Text, "as the bundles have them 1 tick earlier")
}

func TestATrainThatOnlyAnEventDeletedWasNotCreated(t *testing.T) {
	b := newBuggy(t, announcing(func(event *protocol.TrainSnapshot) { event.IsDeleted, event.Snapshot = true, nil }))
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.Contains(t, found.Text, "in tick 21, deletes it, and the server has it")
	assert.Contains(t, found.When, "no such train on clients")
}

func TestADockingThatMisplacesTheTrainIsNoWrongFlag(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		b.EditBundle = func(bundle *protocol.TickDiffBundle) {
			for _, diff := range bundle.Diffs {
				if diff.IsNowDockingSpeedZero {
					b.ByID[diff.TrainID].Position.DistanceToNext = 512
				}
			}
		}
	})
	assert.Equal(t, "physics/distance_to_next", b.soak(t, 3, 0)[0].Cause.Rule)
}

func TestSnapshotsAreDescribedByWhatTheyHold(t *testing.T) {
	for want, edit := range map[string]func([]protocol.Train){
		"speed with too few digits, such as": func(trains []protocol.Train) {
			for i := range trains {
				trains[i].Simulation.CurrentSpeed = math.Trunc(trains[i].Simulation.CurrentSpeed)
			}
		},
		"two trains with the id": func(trains []protocol.Train) {
			trains[1].Simulation.TrainID = trains[0].Simulation.TrainID
		},
	} {
		b := newBuggy(t, func(*buggy) {})
		for range 60 {
			b.tick()
		}
		join := b.snapshot()
		edit(join.Trains.Snapshots)
		incident := &reconcile.Incident{Kind: reconcile.KindMismatch, Evidence: &reconcile.Evidence{Join: &join}}
		assert.Contains(t, cause.Find(incident, b.Data).Text, want)
	}
}

func TestAChangeThatManyMomentsFitIsNotPutBeforeAStep(t *testing.T) {
	flip := func(_ *buggy, t *world.Train) {
		t.Cars = slices.Clone(t.Cars)
		t.Cars[0].IsFacingForward = !t.Cars[0].IsFacingForward
	}
	b := newBuggy(t, inTicks(flip, 24))
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.Contains(t, found.Text, "in one of the ticks 21 to 24")
	assert.NotContains(t, found.Text, "before the step")
}

func TestAClientThatIsHeldAtANodeIsCountedThereOnce(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		b.EditBundle = func(bundle *protocol.TickDiffBundle) {
			for i := range bundle.Diffs {
				bundle.Diffs[i].ApproachingNodeID = protocol.NoNode
			}
		}
	})
	found := b.soak(t, 6, 0)[0].Cause
	counts := regexp.MustCompile(`(\d+) of (\d+) steps up to a node`).FindStringSubmatch(found.When)
	require.NotNil(t, counts, found.When)
	assert.Equal(t, counts[1], counts[2])
}

func TestAnOddChangeToAllTrainsAtOnceIsNoWrongStep(t *testing.T) {
	b := newBuggy(t, inTicks(func(b *buggy, _ *world.Train) {
		for _, t := range b.Trains {
			_, _ = t.Body.Step(&t.Motion, 0)
		}
	}, 62, 71, 139, 190))
	incidents := b.soak(t, 3, 12)
	require.Len(t, incidents, 1)
	assert.Equal(t, "silent_change/speed", incidents[0].Cause.Rule, incidents[0].Cause)
}

func TestTwoFalseReversalsAreNoWrongStep(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		b.EditBundle = func(bundle *protocol.TickDiffBundle) {
			if slices.Contains([]uint32{22, 23, 50}, bundle.ServerTick) {
				turn := protocol.Diff{TrainID: b.Trains[0].ID, ApproachingNodeID: protocol.NoNode}
				turn.IsReversedThisTick = true
				bundle.Diffs = append(bundle.Diffs, turn)
			}
		}
	})
	incidents := b.soak(t, 2, 0)
	require.Len(t, incidents, 1)
	assert.Equal(t, "diff/reversal", incidents[0].Cause.Rule)
}

func TestATrainThatGetsANewIDIsOneCase(t *testing.T) {
	b := newBuggy(t, inTicks(func(b *buggy, t *world.Train) {
		delete(b.ByID, t.ID)
		t.ID[0]++
		b.ByID[t.ID] = t
	}, 24, 72))
	found := b.soak(t, 2, 0)[0].Cause
	assert.Regexp(t, `^the server put train \w+ in the place of train \w+`, found.Text)
	assert.Contains(t, found.When, "in at least 2 ticks")
}

func TestOneMissingNodeBesideAWrongStepAtNodesIsThatBug(t *testing.T) {
	lagging := true
	b := newBuggy(t, func(b *buggy) {
		b.EditBundle = func(bundle *protocol.TickDiffBundle) {
			for i, diff := range bundle.Diffs {
				if diff.ApproachingNodeID != protocol.NoNode && lagging {
					b.ByID[diff.TrainID].Position.DistanceToNext--
				} else {
					bundle.Diffs[i].ApproachingNodeID = protocol.NoNode
				}
			}
		}
	})
	step := b.soak(t, 4, 0)[0].Cause
	require.Contains(t, step.When, "past a node")
	lagging = false
	incident := b.desync(t, 0)
	require.Equal(t, "diff/node", cause.Find(incident, b.Data).Rule)
	assert.True(t, cause.Find(incident, b.Data, step).Same(step))
}
