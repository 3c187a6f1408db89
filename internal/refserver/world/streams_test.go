package world

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// recorded is a stream of the game's server logic. It has no timetables, so those are read off its diffs.
type recorded struct {
	*streams.Stream
	rails  protocol.RailGraph
	trains []protocol.Train
	events []protocol.Message
}

func readStream(t *testing.T, name string) *recorded {
	r := &recorded{Stream: streams.Load(t, name)}
	r.rails = streams.Decode(t, r.Join[0]).(*protocol.RailFullSnapshot).Snapshot
	r.trains = streams.Decode(t, r.Join[1]).(*protocol.TrainFullSnapshot).Snapshots
	for _, frame := range r.Events {
		r.events = append(r.events, streams.Decode(t, frame))
	}
	return r
}

func diffOf(diffs []protocol.Diff, id protocol.GUID) protocol.Diff {
	if i := slices.IndexFunc(diffs, func(d protocol.Diff) bool { return d.TrainID == id }); i >= 0 {
		return diffs[i]
	}
	return protocol.Diff{TrainID: id, ApproachingNodeID: protocol.NoNode}
}

// calls returns the stops at which a train halts, each with the wait from its last docking flag, and that flag's tick.
func (r *recorded) calls(rails *sim.Graph, train protocol.Train) (stops []protocol.Stop, lastFlag uint32) {
	const forEver = 1 << 30
	id := train.Simulation.TrainID
	for _, event := range r.events {
		bundle, ok := event.(*protocol.TickDiffBundle)
		if !ok {
			continue
		}
		diff, now := diffOf(bundle.Diffs, id), bundle.ServerTick
		standing := len(stops) > 0 && stops[len(stops)-1].WaitTicks == forEver
		if standing && now > lastFlag+1 && diff != diffOf(nil, id) {
			stops[len(stops)-1].WaitTicks, standing = int32(now-lastFlag-1), false
		}
		if diff.IsNowDockingSpeedZero {
			lastFlag = now
			if !standing {
				stops = append(stops, protocol.StopAt(rails.Node(diff.ApproachingNodeID).Dest, forEver))
			}
		}
	}
	return stops, lastFlag
}

// world returns the stream's world with no train, by the game's rules and with its desyncs.
func (r *recorded) world(t *testing.T) *World {
	w, err := New(Config{Layout: new(Layout), GameRules: true}, 1, sim.Additive)
	require.NoError(t, err)
	w.Data, w.Rails = r.Data, sim.NewGraph(&r.rails)
	for node := range w.Rails.Nodes() {
		w.blocks[node.Dest.BlockPosition] = new(block)
	}
	w.AddHooks(&Hooks{Desyncs: func(Desync, *Train) bool { return true }})
	return w
}

func (w *World) addRecorded(t *testing.T, from protocol.Train, stops []protocol.Stop) *Train {
	s := from.Simulation
	train := &Train{ID: s.TrainID, Cars: s.Cars, Mascon: s.MasconLevel, Branch: s.ManualBranchSelectionIndex}
	train.Speed, train.Accumulated, train.stops = s.CurrentSpeed, s.AccumulatedDistance, stops
	var err error
	train.Position, err = sim.NewPosition(w.Rails, from.RailPosition)
	require.NoError(t, err)
	w.AddTrain(train)
	return train
}

// follow does what the game's players and stations did, and reports the diffs of both servers until check says no.
func (r *recorded) follow(w *World, check func(tick uint32, game, ours []protocol.Diff) bool) {
	for _, event := range r.events {
		switch e := event.(type) {
		case *protocol.TickDiffBundle:
			if ours, _ := w.moveTrains(); !check(e.ServerTick, e.Diffs, ours) {
				return
			}
		case *protocol.TrainSnapshot:
			if train := w.ByID[e.TrainID]; train != nil && e.Snapshot != nil {
				w.SetCars(train, e.Snapshot.Simulation.Cars) // cargo
				w.SetAuto(train, true)                       // each train is parked until its first snapshot
			}
		case *protocol.RailNodeRemoved:
			w.dropStops(w.Rails.Node(e.ID).Dest.BlockPosition)
			w.Rails = w.Rails.Apply(e)
		default:
			w.Rails = w.Rails.Apply(e)
		}
	}
}

func TestTrainsOnTimetablesSendTheGamesDiffs(t *testing.T) {
	for _, name := range []string{"loop", "shuttle", "overhang", "junctions", "testmod"} {
		r, until, compared := readStream(t, name), map[protocol.GUID]uint32{}, 0
		w := r.world(t)
		for _, train := range r.trains {
			stops, lastFlag := r.calls(w.Rails, train)
			if name == "overhang" {
				lastFlag = r.LastTick // it crawls back towards its first stop
			}
			until[w.addRecorded(t, train, stops).ID] = lastFlag // its next stop is not known
		}
		r.follow(w, func(tick uint32, game, ours []protocol.Diff) bool {
			for id, last := range until {
				if tick <= last {
					compared++
					require.Equal(t, diffOf(game, id), diffOf(ours, id), "%s, tick %d", name, tick)
				}
			}
			return true
		})
		t.Log(name, compared)
		assert.Greater(t, compared, 100, name)
	}
}

func TestTrainsDesyncAsTheGamesDo(t *testing.T) {
	for _, name := range []string{"cut", "nostation", "nostops", "heavy", "wrongside", "cmdoff"} {
		r := readStream(t, name)
		for _, train := range r.trains {
			if r.Trains[train.Simulation.TrainID.String()] == "" {
				continue
			}
			// The stream does not say which stop the train was making for.
			furthest := uint32(0)
			for _, goal := range r.rails.Nodes {
				furthest = max(furthest, r.agreesUntil(t, train, protocol.StopAt(goal.Dest, 0)))
			}
			assert.Equal(t, r.Tick+ticksAfterDesync, furthest, name)
		}
	}
}

const ticksAfterDesync = 20

// agreesUntil returns the last tick with the game's diff and, from just after its desync, the game's state.
func (r *recorded) agreesUntil(t *testing.T, from protocol.Train, goal protocol.Stop) (last uint32) {
	w := r.world(t)
	stops, _ := r.calls(w.Rails, from)
	train := w.addRecorded(t, from, append(stops, goal))
	r.follow(w, func(tick uint32, game, ours []protocol.Diff) bool {
		if tick > r.Tick+ticksAfterDesync || diffOf(game, train.ID) != diffOf(ours, train.ID) {
			return false
		}
		if tick == r.Tick && r.Rule == string(AutoRunOffCommand) {
			w.command("trainAutoRun off")
		}
		if tick >= r.Tick {
			states := streams.Decode(t, r.LaterJoins[tick][1]).(*protocol.TrainFullSnapshot).Snapshots
			same := func(state protocol.Train) bool { return sim.Compare(&state, new(train.Snapshot())) == 0 }
			if !slices.ContainsFunc(states, same) {
				return false
			}
		}
		last = tick
		return true
	})
	return last
}

func TestABranchIndexPicksTheGamesBranch(t *testing.T) {
	r, forks := readStream(t, "manual"), map[int32]int{}
	w := r.world(t)
	replica, err := sim.NewWorld(r.Data, w.Rails, r.trains)
	require.NoError(t, err)
	for _, event := range r.events {
		bundle, ok := event.(*protocol.TickDiffBundle)
		if !ok {
			require.NoError(t, replica.Apply(event))
			continue
		}
		for _, diff := range bundle.Diffs {
			before := replica.Train(diff.TrainID)
			head := before.Position.Nodes[0].ID
			if _, leaves := w.Rails.Edge(head, diff.ApproachingNodeID); leaves && len(w.Rails.Edges(head)) > 1 {
				forks[before.BranchIndex]++
				next := w.nextNode(&Train{Position: before.Position, Branch: before.BranchIndex}, nil)
				assert.Equal(t, diff.ApproachingNodeID, next.ID, "tick %d", bundle.ServerTick)
			}
		}
		_, err := replica.Tick(bundle.Diffs)
		require.NoError(t, err)
	}
	t.Log(forks)
	assert.Greater(t, len(forks), 2, "the stream has several indexes")
}
