package cause_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// hashing changes what goes into every train hash after tick 10.
func hashing(change func(b *buggy, trains []protocol.Train) []protocol.Train) func(*buggy) {
	return func(b *buggy) {
		b.HashTrains = func(trains []protocol.Train) []protocol.Train {
			if b.Stream.Tick <= 10 {
				return trains
			}
			return change(b, slices.Clone(trains))
		}
	}
}

func ofTrain(id protocol.GUID) func(protocol.Train) bool {
	return func(t protocol.Train) bool { return t.Simulation.TrainID == id }
}

func TestAHashOfNoKnownFormGetsItsTrainAndField(t *testing.T) {
	for name, c := range map[string]struct {
		change            func(*buggy, []protocol.Train) []protocol.Train
		rule, field, text string
	}{
		"one value": {
			func(b *buggy, trains []protocol.Train) []protocol.Train {
				s := &trains[slices.IndexFunc(trains, ofTrain(b.Trains[2].ID))].Simulation
				s.Cars = slices.Clone(s.Cars)
				s.Cars[0].Weight = 1234
				return trains
			},
			"encoding/snapshot-or-hash", "cars", "has 1234 for a car's weight",
		},
		"one train": {
			func(b *buggy, trains []protocol.Train) []protocol.Train {
				return slices.DeleteFunc(trains, ofTrain(b.Trains[2].ID))
			},
			"encoding/hash", "", "leaves out train",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBuggy(t, hashing(c.change))
			found := cause.Find(b.desync(t, 6), b.Data)
			assert.Equal(t, c.rule, found.Rule, found)
			assert.Equal(t, &b.Trains[2].ID, found.Train)
			assert.Equal(t, c.field, found.Field)
			assert.Contains(t, found.Text, c.text)
		})
	}
}

func TestAHashThatNothingGivesNamesNoTrain(t *testing.T) {
	b := newBuggy(t, hashing(func(_ *buggy, trains []protocol.Train) []protocol.Train {
		for i := range trains {
			trains[i].Simulation.CurrentSpeed *= 3.6
		}
		return trains
	}))
	var earlier []*cause.Cause
	for range 40 {
		b.tick()
		incident := &reconcile.Incident{Kind: reconcile.KindMismatch, Evidence: &reconcile.Evidence{}}
		incident.Evidence.Join = new(b.snapshot())
		if found := cause.Find(incident, b.Data, earlier...); b.Stream.Tick > 10 {
			require.Contains(t, found.Text, "does not fit its own train hash")
			require.Nil(t, found.Train)
			earlier = append(earlier, found)
		}
	}
}

func TestOneTrainThatIsHashedLateIsATiming(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		var before []protocol.Train
		b.TickEnded = func() { before = b.TrainSnapshots() }
		b.EditHash = func(bundle *protocol.TickDiffBundle, tick uint32) {
			if tick > 10 && bundle.UnitsHash != protocol.DummyHash {
				at := slices.IndexFunc(before, ofTrain(b.Trains[2].ID))
				before[at] = b.TrainSnapshots()[at]
				bundle.UnitsHash = b.TrainsHash(before)
			}
		}
	})
	incidents := b.soak(t, 3, 12)
	require.Len(t, incidents, 1)
	found := incidents[0].Cause
	assert.Equal(t, "hash_timing", found.Rule, found)
	assert.Equal(t, &b.Trains[2].ID, found.Train)
	assert.Contains(t, found.Text, "after the next tick's step")
}

func TestAHashThatIsTakenHalfwayThroughTheStepIsATiming(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		var before []protocol.Train
		b.TickEnded = func() { before = b.TrainSnapshots() }
		b.EditHash = func(bundle *protocol.TickDiffBundle, tick uint32) {
			if tick > 10 && bundle.UnitsHash != protocol.DummyHash {
				for i, now := range b.TrainSnapshots() {
					before[i].Simulation.CurrentSpeed = now.Simulation.CurrentSpeed
				}
				bundle.UnitsHash = b.TrainsHash(before)
			}
		}
	})
	found := b.soak(t, 3, 12)[0].Cause
	assert.Equal(t, "hash_timing", found.Rule, found)
	assert.Contains(t, found.Text, "takes the speed of each train after the next tick's step")
}

func TestAHashOfLongBeforeTheJoinIsATiming(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		kept := b.Hashes().Trains
		b.EditHash = func(bundle *protocol.TickDiffBundle, _ uint32) {
			if bundle.UnitsHash != protocol.DummyHash {
				bundle.UnitsHash = kept
			}
		}
	})
	for range 21 {
		b.tick()
	}
	found := cause.Find(b.desync(t, 12), b.Data)
	assert.Equal(t, "hash_timing", found.Rule, found)
	assert.Contains(t, found.Text, "the same train hash for the ticks 24 and 28")
}

func TestARailHashThatHasTheNextTicksEditIsATiming(t *testing.T) {
	b := newBuggy(t, func(*buggy) {})
	join := b.snapshot()
	var messages []protocol.Message
	for range 5 {
		messages = append(messages, b.tick()...)
	}
	node := join.Rails.Snapshot.Nodes[0]
	node.ID, node.GUID[0], node.Dest.ComponentIndex = b.Rails.Slots(), node.GUID[0]+1, 9
	node.ServerTick, node.TickSequenceID = b.Stream.NextID()
	b.ChangeRails(&node)
	messages = append(messages, b.messages...)
	for _, message := range messages {
		if bundle, ok := message.(*protocol.TickDiffBundle); ok && bundle.ServerTick == 5 {
			bundle.RailGraphHash = b.Hashes().Rails
		}
	}
	evidence := &reconcile.Evidence{Join: &join, Messages: messages, Reference: new(b.snapshot())}
	found := cause.Find(&reconcile.Incident{Kind: reconcile.KindMismatch, Evidence: evidence}, b.Data)
	assert.Equal(t, "hash_timing", found.Rule, found)
	assert.Contains(t, found.Text, "rail hash of tick 4 already has the rail events")
}

func TestAHashOfVaryingAgeIsNamedForNoOneAge(t *testing.T) {
	b := newBuggy(t, func(b *buggy) {
		var kept uint32
		b.TickEnded = func() {
			if slices.Contains([]uint32{19, 39, 58}, b.Stream.Tick) {
				kept = b.Hashes().Trains
			}
		}
		b.EditHash = func(bundle *protocol.TickDiffBundle, tick uint32) {
			if tick > 0 && tick%20 == 0 {
				bundle.UnitsHash = kept
			}
		}
	})
	found := b.soak(t, 3, 0)[0].Cause
	assert.Contains(t, found.When, "the moment varies")
	assert.NotContains(t, found.Text, "the server takes")
}
