package reconcile_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/trainbot/internal/core/sharedworld"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// broadcast is a trace, with the snapshot that a bot would get on joining before each event.
type broadcast struct {
	fixture.Trace
	snapshots []reconcile.Snapshot
}

func newBroadcast(t *testing.T, name string) broadcast {
	b := broadcast{Trace: fixture.LoadTrace(t, name)}
	b.Events = b.Events[:min(len(b.Events), 400)]
	server := start(t, b.Trace, reconcile.Options{})
	for _, event := range b.Events {
		b.snapshots = append(b.snapshots, server.snapshot())
		server.Receive(event)
	}
	return b
}

// decodedAgain returns the same bytes as another message, as after a miss in the decoder's cache.
func decodedAgain(event protocol.Message) protocol.Message {
	envelope, err := protocol.CBOR.Decode(protocol.CBOR.EncodeEvent(event), nil)
	if err != nil {
		panic(err)
	}
	return envelope.Event
}

// viewer is one bot of the property test. Its log has all that its user could see.
type viewer struct {
	options reconcile.Options
	replica *reconcile.Replica
	log     []string
}

func (v *viewer) note(values ...any) {
	text, err := json.Marshal(values)
	if err != nil {
		panic(err)
	}
	v.log = append(v.log, string(text))
}

func (v *viewer) noteIncident(i *reconcile.Incident) {
	var from []byte
	if i.Evidence.Checkpoint != nil {
		from, _ = i.Evidence.Checkpoint.MarshalBinary()
	}
	v.note(i, from, i.Evidence.Join != nil, i.Evidence.Reference != nil, addresses(i.Evidence.Messages))
}

func (v *viewer) join(snapshot reconcile.Snapshot) {
	v.leave()
	replica, err := reconcile.Load(snapshot, v.options)
	if v.note(err); err == nil {
		replica.AnnounceCars(v.replica)
		v.replica = replica
	}
}

func (v *viewer) leave() {
	if r := v.replica; r != nil {
		r.End()
		r.Abandon("the bot left")
		v.note(r.Stats(), r.Applied(), r.Halted(), r.World().State())
		v.noteIncident(r.Report(reconcile.KindStall, "the evidence so far"))
	}
}

func addresses(messages []protocol.Message) (all []byte) {
	for _, m := range messages {
		all = fmt.Appendf(all, "%p", m)
	}
	return all
}

// plan draws what happens to one bot, from its first join to its end.
func (b broadcast) plan(t *rapid.T) (plan []func(*viewer)) {
	first := rapid.OneOf(rapid.Just(0), rapid.IntRange(0, len(b.Events)-1)).Draw(t, "joins")
	last := len(b.Events) - 1 - rapid.IntRange(0, len(b.Events)-1-first).Draw(t, "leaves early by")
	faults := rapid.MapOfN(rapid.IntRange(first, last), rapid.SampledFrom([]string{
		"drop", "repeat", "delay", "decode again", "change", "unhashed change", "wrong hash", "rejoin", "audit",
	}), 0, 4).Draw(t, "faults")
	var delayed []protocol.Message
	for i := first; i <= last; i++ {
		snapshot, fault, events := b.snapshots[i], faults[i], []protocol.Message{b.Events[i]}
		switch fault {
		case "drop":
			events = nil
		case "repeat":
			events = append(events, b.Events[i])
		case "delay":
			events, delayed = nil, append(delayed, b.Events[i])
		case "decode again", "change", "unhashed change", "wrong hash":
			events[0] = b.change(decodedAgain(b.Events[i]), fault, snapshot)
		}
		if i%5 == 0 {
			events, delayed = append(events, delayed...), nil
		}
		plan = append(plan, func(v *viewer) {
			switch r := v.replica; {
			case r == nil || fault == "rejoin" || (r.Halted() && !r.Unexplained()):
				v.join(snapshot)
			case r.Unexplained() && i%7 == 0:
				r.Explain(b.snapshots[min(i+3, last)])
			case fault == "audit":
				r.Audit(b.snapshots[min(i+3, last)])
			}
			for _, event := range events {
				v.replica.Receive(event)
			}
		})
	}
	return append(plan, (*viewer).leave)
}

func (b broadcast) change(event protocol.Message, how string, now reconcile.Snapshot) protocol.Message {
	diff := protocol.Diff{ApproachingNodeID: protocol.NoNode}
	if trains := now.Trains.Snapshots; len(trains) > 0 {
		diff.TrainID = trains[0].Simulation.TrainID
	}
	switch e := event.(type) {
	case *protocol.TickDiffBundle:
		switch how {
		case "wrong hash":
			e.UnitsHash++
		case "change":
			diff.MasconLevelDiff = 1
			e.Diffs = append(e.Diffs, diff)
		case "unhashed change":
			diff.IsNowDockingSpeedZero = true
			e.Diffs = append(e.Diffs, diff)
		}
	case *protocol.RailConnectionCreated:
		if how == "change" {
			e.Distance++
		}
	case *protocol.TrainSnapshot:
		if how == "change" && e.Snapshot != nil {
			e.Snapshot.Simulation.AccumulatedDistance = -e.Snapshot.Simulation.AccumulatedDistance // 0 becomes -0
		}
	}
	return event
}

func newViewer(data *sim.TrainData, run *reconcile.Shared, looksEvery uint32) *viewer {
	v := new(viewer)
	v.options = reconcile.Options{Data: data, Shared: run, OnIncident: v.noteIncident}
	v.options.OnTick = func(tick reconcile.Tick) {
		v.log = append(v.log, fmt.Sprint(tick))
		if tick.Number%looksEvery == 0 {
			v.note(v.replica.World().State().Trains)
		}
	}
	if looksEvery%2 == 0 {
		v.options.OnCar = func(change reconcile.CarChange) { v.note(change) }
	}
	return v
}

func TestSharedAndSeparateReplicasGiveIdenticalResults(t *testing.T) {
	var broadcasts []broadcast
	for _, name := range []string{"fnv-inferred-upserts-and-rail-edits", "loop-auto-docking-zero-length",
		"train-upsert-delete", "dead-ends-reversal", "empty-world-rail-edits-id-reuse"} {
		broadcasts = append(broadcasts, newBroadcast(t, name))
	}
	rapid.Check(t, func(t *rapid.T) {
		b := broadcasts[rapid.IntRange(0, len(broadcasts)-1).Draw(t, "trace")]
		separateRun, sharedRun := new(reconcile.Shared), &reconcile.Shared{ShareWorlds: true}
		type bot struct {
			separate, shared *viewer
			plan             []func(*viewer)
		}
		var bots []*bot
		for range rapid.IntRange(2, 5).Draw(t, "bots") {
			looksEvery := rapid.Uint32Range(9, 200).Draw(t, "looks every")
			bots = append(bots,
				&bot{newViewer(b.Data, separateRun, looksEvery), newViewer(b.Data, sharedRun, looksEvery), b.plan(t)})
		}
		// The bots take turns of any length, so each is now ahead of the others and now far behind.
		longestTurn, collectAt := rapid.SampledFrom([]int{3, 40, 300}).Draw(t, "longest turn"),
			rapid.IntRange(0, 40).Draw(t, "collection")
		for turn, running := 0, slices.Clone(bots); len(running) > 0; turn++ {
			at := rapid.IntRange(0, len(running)-1).Draw(t, "bot")
			bot := running[at]
			for range min(rapid.IntRange(1, longestTurn).Draw(t, "turn"), len(bot.plan)) {
				bot.plan[0](bot.separate)
				bot.plan[0](bot.shared)
				bot.plan = bot.plan[1:]
			}
			if len(bot.plan) == 0 {
				running = slices.Delete(running, at, at+1)
			}
			if turn == collectAt {
				runtime.GC()
			}
		}
		for _, bot := range bots {
			require.Equal(t, bot.separate.log, bot.shared.log)
		}
	})
}

func (b broadcast) join(t *testing.T, run *reconcile.Shared, before int) *watched {
	return load(t, b.snapshots[before], reconcile.Options{Data: b.Data, Shared: run})
}

func TestReplicasThatJoinLaterComeToShareOneWorld(t *testing.T) {
	b, run := newBroadcast(t, "fifty-trains"), &reconcile.Shared{ShareWorlds: true}
	var all []*watched
	for i, event := range b.Events {
		if i < 100 && i%10 == 0 {
			all = append(all, b.join(t, run, i))
		}
		for _, r := range all {
			r.Receive(decodedAgain(event))
		}
	}
	for _, r := range all {
		assert.Empty(t, r.incidents)
		assert.Same(t, all[0].World(), r.World())
	}
	assert.Less(t, run.PeakWorlds(), len(all))
}

func TestWorldsWithTheSameHashesStayApartWhileAnUnhashedFieldDiffers(t *testing.T) {
	b, run := newBroadcast(t, "fifty-trains"), &reconcile.Shared{ShareWorlds: true}
	plain, docking := b.join(t, run, 0), b.join(t, run, 0)
	plain.feed(b.Events[:9]...)
	docking.feed(b.change(decodedAgain(b.Events[0]), "unhashed change", b.snapshots[0])).feed(b.Events[1:9]...)
	require.NotZero(t, docking.Stats().Verified)
	require.Equal(t, plain.Stats(), docking.Stats())
	assert.False(t, plain.World().TrainAt(0).DockPending)
	assert.True(t, docking.World().TrainAt(0).DockPending)
	assert.Equal(t, 2, run.PeakWorlds())
}

func TestReplicasOnManyGoroutinesShareSafely(t *testing.T) {
	b, run := newBroadcast(t, "fnv-inferred-upserts-and-rail-edits"), &reconcile.Shared{ShareWorlds: true}
	var wg sync.WaitGroup
	for bot := range 12 {
		r, alone := b.join(t, run, bot/3*8), b.join(t, new(reconcile.Shared), bot/3*8)
		wg.Go(func() {
			for i, event := range b.Events[bot/3*8:] {
				r.Receive(event)
				if alone.Receive(event); i%(bot+5) == 0 {
					assert.True(t, alone.World().Equal(r.World()))
				}
				runtime.Gosched()
			}
			assert.Equal(t, alone.Stats(), r.Stats())
		})
	}
	wg.Wait()
}

func TestAStalledReplicaHoldsNoLaterWorldAndCanStillCatchUp(t *testing.T) {
	run := &reconcile.Shared{ShareWorlds: true}
	ahead := emptyAt(t, 10, 1, reconcile.Options{Shared: run})
	stalled := load(t, emptyWorld(10, 1), reconcile.Options{Data: ahead.World().Data(), Shared: run})
	bundle := func(tick uint32) *protocol.TickDiffBundle {
		return &protocol.TickDiffBundle{ServerTick: tick, HashTickSequenceID: 2, DiffTickSequenceID: 1,
			UnitsHash: sim.HashTrains(sim.Additive, nil)}
	}
	const last = 10 * sharedworld.MaxLag
	var early weak.Pointer[protocol.TickDiffBundle]
	for tick := uint32(11); tick <= last; tick++ {
		event := bundle(tick)
		if ahead.Receive(event); tick == sharedworld.MaxLag+1 {
			early = weak.Make(event)
		}
	}
	runtime.GC()
	assert.Nil(t, early.Value())

	for tick := uint32(11); tick <= last; tick++ {
		stalled.Receive(bundle(tick))
	}
	for tick := uint32(last + 1); tick <= last+2; tick++ {
		ahead.Receive(bundle(tick))
		stalled.Receive(bundle(tick))
	}
	assert.Equal(t, ahead.Stats(), stalled.Stats())
	assert.Same(t, ahead.World(), stalled.World())
}
