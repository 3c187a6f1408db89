package faults

import (
	"slices"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// These affect every joiner, under hashes that fit what is sent. A snapshot request gets the true state.
func staleFaults() []*faultType {
	return []*faultType{
		{name: "stale-weight", size: kilograms,
			help:    "a car gains N kg with an event, and joiners still get the old weight",
			install: sendStaleWeight},
		{name: "stale-train", size: ticksUpTo(40), help: "joiners get one train as it was N ticks ago",
			install: sendOldTrain},
		{name: "stale-world", size: ticksUpTo(40), help: "joiners get all trains as they were N ticks ago",
			install: sendOldWorld},
		{name: "stale-rail", help: "an edge changes its rail type with an event, and joiners still get the old one",
			install: sendStaleRail},
		{name: "join-misses-train", help: "joiners do not get one train",
			install: inJoinedTrain("exists", func(j *world.JoinState, at int) {
				j.Trains = slices.Delete(j.Trains, at, at+1)
			})},
		{name: "join-resets-fraction", help: "joiners get one train with no accumulated distance",
			install: inJoinedTrain("accumulated_distance",
				func(j *world.JoinState, at int) { j.Trains[at].Simulation.AccumulatedDistance = 0 })},
		{name: "join-resets-lever", help: "joiners get one train with its lever at 0", install: inJoinedTrain("mascon",
			func(j *world.JoinState, at int) { j.Trains[at].Simulation.MasconLevel = 0 })},
	}
}

func (f *fault) joinEffect(j *world.JoinState, t *world.Train, field string) Report {
	report := f.effect(t, field)
	report.Player = j.Client.Player.ID
	return report
}

// suspectJoin reports an effect if this joiner's next hash shows it.
func (f *fault) suspectJoin(j *world.JoinState, report Report) {
	if f.pending() {
		f.followFrom(j.Rails, j.Trains)
		f.suspect(report)
	}
}

func hasID(id protocol.GUID) func(protocol.Train) bool {
	return func(t protocol.Train) bool { return t.Simulation.TrainID == id }
}

// inJoinedTrain keeps to one train once its fault has shown.
func inJoinedTrain(field string, change func(j *world.JoinState, at int)) func(*fault) {
	return func(f *fault) {
		var t *world.Train
		f.EditJoin = func(j *world.JoinState) {
			if f.pending() {
				t = f.drawTrain(keepsMoving)
			}
			if t == nil {
				return
			}
			if at := slices.IndexFunc(j.Trains, hasID(t.ID)); at >= 0 {
				change(j, at)
				f.suspectJoin(j, f.joinEffect(j, t, field))
			}
		}
	}
}

func sendStaleWeight(f *fault) {
	var old *protocol.Car
	f.AfterBundle = func() {
		if old != nil && f.world.ByCar[old.ID] != nil {
			return
		}
		if t := f.pickTrain(anyTrain); t != nil {
			index := f.random.IntN(len(t.Cars))
			old = new(t.Cars[index])
			f.addWeight(t, index, f.Size)
			f.world.Announce(t)
		}
	}
	f.EditJoin = func(j *world.JoinState) {
		if old == nil || f.world.ByCar[old.ID] == nil {
			return
		}
		t := f.world.ByCar[old.ID]
		j.Trains = edited(j.Trains, func(sent *protocol.Train) {
			if sent.Simulation.TrainID == t.ID {
				sent.Simulation.Cars[t.CarIndex(old.ID)].Weight = old.Weight
			}
		})
		f.suspectJoin(j, f.joinEffect(j, t, "cars"))
	}
}

// remember takes a value at the end of each tick. The list that it returns keeps the last few, oldest first.
func remember[T any](f *fault, ticks int64, take func() T) *[]T {
	var recent []T
	f.TickEnded = func() { recent = append(recent[max(0, len(recent)+1-int(ticks)):], take()) }
	return &recent
}

func sendOldTrain(f *fault) {
	recent := remember(f, f.Size, f.world.TrainSnapshots)
	inJoinedTrain("", func(j *world.JoinState, at int) {
		if old := *recent; len(old) == int(f.Size) {
			if was := slices.IndexFunc(old[0], hasID(j.Trains[at].Simulation.TrainID)); was >= 0 {
				j.Trains[at] = old[0][was]
			}
		}
	})(f)
}

func sendOldWorld(f *fault) {
	recent := remember(f, f.Size, f.world.TrainSnapshots)
	f.EditJoin = func(j *world.JoinState) {
		if old := *recent; len(old) == int(f.Size) {
			j.Trains = slices.Clone(old[0])
			f.suspectJoin(j, f.joinEffect(j, nil, ""))
		}
	}
}

func sendStaleRail(f *fault) {
	w := f.world
	var old *protocol.RailConnectionCreated
	f.AfterBundle = func() {
		if old != nil {
			return
		}
		if edge, found := f.pickPlatformEdge(); found {
			old, edge.RailType = f.edgeEvent(edge), world.NewGUID(f.random)
			event := f.edgeEvent(edge)
			event.ServerTick, event.TickSequenceID = w.Stream.NextID()
			w.ChangeRails(event)
		}
	}
	f.EditJoin = func(j *world.JoinState) {
		if old != nil {
			j.Rails = sim.NewGraph(new(j.Rails.Snapshot())).Apply(old)
			report := f.joinEffect(j, nil, "edges")
			report.Node = &old.FromNodeID
			f.suspectJoin(j, report)
		}
	}
}
