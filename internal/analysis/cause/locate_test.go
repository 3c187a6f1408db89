package cause_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// buggy is the reference server's world with a bug that it does not have in its list, and no socket or bot.
type buggy struct {
	*world.World
	world.Hooks
	messages []protocol.Message
}

func newBuggy(t *testing.T, install func(*buggy)) *buggy {
	w, err := world.New(world.Config{Trains: 6}, 1, sim.Additive)
	require.NoError(t, err)
	b := &buggy{World: w}
	b.OnBroadcast = func(event protocol.Message) { b.messages = append(b.messages, event) }
	install(b)
	w.AddHooks(&b.Hooks)
	return b
}

func (b *buggy) snapshot() reconcile.Snapshot {
	rails, hashes := b.Rails.Snapshot(), b.Hashes()
	rails.GraphHash, rails.GraphTick, rails.GraphTickSequenceID = hashes.Rails, b.Stream.Tick, b.Stream.Seq
	return reconcile.Snapshot{
		Rails: &protocol.RailFullSnapshot{Snapshot: rails},
		Trains: &protocol.TrainFullSnapshot{
			Snapshots: b.TrainSnapshots(), UnitsHash: hashes.Trains,
			ServerTick: b.Stream.Tick, WatermarkTickSequenceID: b.Stream.Seq,
		},
	}
}

func (b *buggy) tick() (messages []protocol.Message) {
	b.Tick()
	messages, b.messages = b.messages, nil
	return messages
}

// desync follows the world from now to its next desync, and then takes some pairs.
func (b *buggy) desync(t *testing.T, pairs int) (incident *reconcile.Incident) {
	options := reconcile.Options{Data: b.Data, OnIncident: func(i *reconcile.Incident) { incident = i }}
	replica, err := reconcile.Load(b.snapshot(), options)
	require.NoError(t, err)
	for ticks := 0; incident == nil; ticks++ {
		require.Less(t, ticks, 4000, "the bug never acted")
		for _, message := range b.tick() {
			replica.Receive(message)
		}
		if replica.Unexplained() {
			replica.Explain(b.snapshot())
		}
	}
	incident.Evidence.Pairs = b.pairs(pairs)
	return incident
}

func (b *buggy) pairs(ticks int) (pairs []reconcile.Pair) {
	for range ticks {
		pair := reconcile.Pair{From: b.snapshot(), Messages: b.tick()}
		pair.To = b.snapshot()
		pairs = append(pairs, pair)
	}
	return pairs
}

// afterStep changes the speed that the step gives.
func afterStep(change func(t *world.Train, before float64) float64) func(*buggy) {
	return func(b *buggy) {
		b.Step = func(t *world.Train) (int32, error) {
			before := t.Speed
			speed := t.Body.ApplyLever(before, t.Mascon)
			t.Speed = t.Body.Slow(speed, t.Body.Resistance(speed))
			return t.Body.Travel(&t.Motion, change(t, before))
		}
	}
}

func dragIf(applies func(*world.Train) bool) func(*buggy) {
	return afterStep(func(t *world.Train, _ float64) float64 {
		if applies(t) {
			return t.Speed - 1e-4*math.Sqrt(t.Speed)
		}
		return t.Speed
	})
}

func roundEveryTenTicks(b *buggy) {
	b.AfterBundle = func() {
		if b.Stream.Tick%10 == 3 {
			b.Trains[0].Speed = math.Floor(b.Trains[0].Speed*64) / 64
		}
	}
}

func TestABugThatNobodyForesawIsLocatedWithItsCircumstances(t *testing.T) {
	for name, c := range map[string]struct {
		bug        func(*buggy)
		rule, when string
	}{
		"drag under the brake": {
			dragIf(func(t *world.Train) bool { return t.Mascon < 0 }),
			"physics/speed", `steps under the brake.*, and in none of [\d,]+ other steps`,
		},
		"drag at speed": {
			dragIf(func(t *world.Train) bool { return t.Speed > 9 }), "physics/speed", `at 9 m/s or more`,
		},
		"a rounding at intervals": {roundEveryTenTicks, "silent_change/speed", `10 ticks apart`},
		"small lever changes left out": {
			func(b *buggy) {
				b.EditBundle = func(bundle *protocol.TickDiffBundle) {
					for i := range bundle.Diffs {
						bundle.Diffs[i].MasconLevelDiff &^= 1
					}
				}
			},
			"diff/mascon", `with a change of the lever`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBuggy(t, c.bug)
			found := cause.Find(b.desync(t, 60), b.Data)
			assert.Equal(t, c.rule, found.Rule, found)
			assert.Regexp(t, c.when, found.When)
			require.NotNil(t, found.Example)
			assert.NotEqual(t, found.Example.Game[found.Field], found.Example.Server[found.Field])

			again := cause.Find(b.desync(t, 0), b.Data, found)
			assert.True(t, found.Same(again), "without pairs: %s", again)
			assert.False(t, again.Clearer(found), again)
		})
	}
}

func TestOneMoreWrongStepIsPartOfALastingCause(t *testing.T) {
	applies := func(t *world.Train) bool { return t.Speed > 9 }
	b := newBuggy(t, dragIf(func(t *world.Train) bool { return applies(t) }))
	lasting := cause.Find(b.desync(t, 60), b.Data)
	require.Equal(t, "physics/speed", lasting.Rule)

	from, acted := b.Stream.Tick+10, false
	applies = func(t *world.Train) bool {
		now := !acted && b.Stream.Tick > from && t.Speed > 10
		acted = acted || now
		return now
	}
	incident := b.desync(t, 0)
	alone := cause.Find(incident, b.Data)
	require.Equal(t, cause.SilentChange, alone.Kind, alone)
	assert.Equal(t, lasting.Rule, cause.Find(incident, b.Data, lasting).Rule)
}

func TestOneCaseWidensALastingCauseAndShowsNoRival(t *testing.T) {
	extra := func(*world.Train) int32 { return 0 }
	b := newBuggy(t, func(b *buggy) {
		b.Step = func(t *world.Train) (int32, error) {
			units, err := t.Body.Step(&t.Motion, t.Mascon)
			return units + extra(t), err
		}
	})
	slip := func(applies func(*world.Train) bool, times int) {
		from := b.Stream.Tick + 10
		extra = func(t *world.Train) int32 {
			if times == 0 || b.Stream.Tick < from || t.Speed < 1 || !applies(t) {
				return 0
			}
			times--
			return 7
		}
	}
	first := func(t *world.Train) bool { return t == b.Trains[0] }
	slip(first, 1000)
	lasting := cause.Find(b.desync(t, 30), b.Data)
	require.Equal(t, "physics/distance_to_next", lasting.Rule, lasting)

	slip(first, 1)
	incident := b.desync(t, 0)
	require.Equal(t, cause.SilentChange, cause.Find(incident, b.Data).Kind)
	assert.Equal(t, lasting.Rule, cause.Find(incident, b.Data, lasting).Rule)

	slip(func(t *world.Train) bool { return !first(t) }, 1)
	other := cause.Find(b.desync(t, 0), b.Data, lasting)
	assert.Equal(t, lasting.Rule, other.Rule, other)
	assert.NotContains(t, other.Text, "no event said so")
	assert.Contains(t, lasting.When, "of train")
	assert.NotContains(t, lasting.CountedAs(other).When, "of train")
}

func TestANumberFittedToOneCaseIsAGuess(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		b.Step = func(t *world.Train) (int32, error) {
			if t != b.Trains[0] {
				return t.Body.Step(&t.Motion, t.Mascon)
			}
			return t.Body.Step(&t.Motion, t.Mascon/2)
		}
	})
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.Equal(t, cause.Physics, found.Kind, found)
	assert.Contains(t, found.Guess, "the server's step uses")
	assert.False(t, found.Lasting(), found)
}

func TestADockingThatKeepsTheFractionIsAWrongStep(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		b.EditBundle = func(bundle *protocol.TickDiffBundle) {
			for _, diff := range bundle.Diffs {
				for _, train := range b.Trains {
					if diff.IsNowDockingSpeedZero && train.ID == diff.TrainID {
						train.Accumulated = math.Sqrt(0.5)
					}
				}
			}
		}
	})
	incidents := b.soak(t, 3, 0)
	require.Len(t, incidents, 1)
	found := incidents[0].Cause
	assert.Equal(t, "physics/accumulated_distance", found.Rule, found)
	assert.Contains(t, found.When, "steps into a dock")
	assert.Contains(t, found.Next, "stop a train that docks")
}

func TestANameIsWithdrawnWhenLaterEvidenceRefutesIt(t *testing.T) {
	limit := 5.0
	b := newBuggy(t, afterStep(func(t *world.Train, _ float64) float64 { return min(t.Speed, limit) }))
	first := cause.Find(b.desync(t, 20), b.Data)
	require.Contains(t, first.Text, "limits the speed to 5 m/s")
	assert.Equal(t, first.Text, cause.Find(b.desync(t, 0), b.Data, first).Text)

	limit = 5.5
	second := cause.Find(b.desync(t, 20), b.Data, first)
	assert.True(t, second.Same(first) && second.Clearer(first), second)
	assert.True(t, second.Matches("physics/speed"), second.Rule)
	assert.NotContains(t, second.Text, "limit")
}

func TestWhatOneHashShowsIsAGuessThatASecondConfirms(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		b.EditHash = func(bundle *protocol.TickDiffBundle, tick uint32) {
			if tick%20 == 0 && tick > 0 {
				bundle.UnitsHash = b.Hashes().Trains
			}
		}
	})
	first := cause.Find(b.desync(t, 0), b.Data)
	assert.Equal(t, cause.HashTiming, first.Kind)
	assert.Contains(t, first.Guess, "the server takes the hash after the next tick's step")
	second := cause.Find(b.desync(t, 0), b.Data, first)
	assert.Equal(t, first.Guess, second.Text)
	assert.Empty(t, second.Guess)
}

func TestADesyncThatHealsGetsItsTrainFromTheHash(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		var lever int32
		b.TickEnded = func() {
			if b.Stream.Tick == 20 {
				lever, b.Trains[2].Mascon = b.Trains[2].Mascon, 0
			}
		}
		b.BeforeMove = func() {
			if b.Stream.Tick == 21 {
				b.Trains[2].Mascon = lever
			}
		}
	})
	found := cause.Find(b.desync(t, 0), b.Data)
	assert.Equal(t, &b.Trains[2].ID, found.Train, found)
	assert.Equal(t, "mascon", found.Field)
	assert.Contains(t, found.Guess, "had its lever at 0")
	assert.Nil(t, found.Example)
}

func TestAWrongHashThatItsOwnSnapshotSharesIsNotMistimed(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		b.AfterBundle = func() {
			if position := &b.Trains[0].Position; b.Stream.Tick > 10 {
				position.Nodes = append(position.Nodes, position.Nodes[0])
			}
		}
	})
	incident := b.desync(t, 0)
	var snapshots []reconcile.Snapshot
	var events []protocol.Message
	for range 10 {
		snapshots = append(snapshots, b.snapshot())
		events = append(events, b.tick()...)
	}
	incident.Evidence.Pairs = reconcile.PairsOf(snapshots, events)
	found := cause.Find(incident, b.Data)
	assert.Equal(t, "encoding/hash", found.Rule, found)
	assert.Contains(t, found.Text, "nodes that clients trim")
}
