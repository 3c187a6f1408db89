package server

import (
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// These affect every joiner, under hashes that fit what is sent. A snapshot request gets the true state.
func staleFaults() []*faultType {
	return []*faultType{
		{name: "stale-weight", size: kilograms, help: "a car gains N kg with an event, and joiners still get the old weight", install: sendStaleWeight},
		{name: "stale-train", size: ticksUpTo(40), help: "joiners get one train as it was N ticks ago", install: sendOldTrain},
		{name: "stale-world", size: ticksUpTo(40), help: "joiners get all trains as they were N ticks ago", install: sendOldWorld},
		{name: "stale-rail", help: "an edge changes its rail type with an event, and joiners still get the old one", install: sendStaleRail},
		{name: "join-misses-train", help: "joiners do not get one train", install: inJoinedTrain("exists", func(j *joinState, at int) {
			j.trains = slices.Delete(j.trains, at, at+1)
		})},
		{name: "join-resets-fraction", help: "joiners get one train with no accumulated distance", install: inJoinedTrain("accumulated_distance",
			func(j *joinState, at int) { j.trains[at].Simulation.AccumulatedDistance = 0 })},
		{name: "join-resets-lever", help: "joiners get one train with its lever at 0", install: inJoinedTrain("mascon",
			func(j *joinState, at int) { j.trains[at].Simulation.MasconLevel = 0 })},
	}
}

// joinState is what one joiner is about to get. A fault may change it, but must replace the rails, not edit them.
type joinState struct {
	peer   *peer
	rails  *sim.Graph
	trains []protocol.Train
	seq    uint32
}

func (j *joinState) effect(f *fault, t *train, field string) FaultReport {
	report := f.effect(t, field)
	report.Player = j.peer.player.ID
	return report
}

// suspect reports an effect if this joiner's next hash shows it.
func (j *joinState) suspect(f *fault, report FaultReport) {
	if f.pending() {
		f.followFrom(j.rails, j.trains)
		f.suspect(report)
	}
}

// joinSnapshots returns the snapshots for a joiner: the shared ones, unless a fault wants a say.
func (s *Server) joinSnapshots(p *peer) *snapshots {
	s.faultsBeforeSnapshot(p)
	var j *joinState
	for f := range s.stream.dueFaults() {
		if f.editJoin == nil {
			continue
		}
		if j == nil {
			j = &joinState{peer: p, rails: s.world.rails, trains: s.world.trainSnapshots(), seq: s.stream.seq}
		}
		f.editJoin(j)
	}
	if j == nil {
		return s.currentSnapshots()
	}
	return s.newSnapshots(j.rails, j.trains, j.seq)
}

func hasID(id protocol.GUID) func(protocol.Train) bool {
	return func(t protocol.Train) bool { return t.Simulation.TrainID == id }
}

// inJoinedTrain keeps to one train once its fault has shown.
func inJoinedTrain(field string, change func(j *joinState, at int)) func(*fault) {
	return func(f *fault) {
		var t *train
		f.editJoin = func(j *joinState) {
			if f.pending() {
				t = f.world.pickTrain(f.random, keepsMoving)
			}
			if t == nil {
				return
			}
			if at := slices.IndexFunc(j.trains, hasID(t.id)); at >= 0 {
				change(j, at)
				j.suspect(f, j.effect(f, t, field))
			}
		}
	}
}

func sendStaleWeight(f *fault) {
	var old *protocol.Car
	f.afterBundle = func() {
		if old != nil && f.world.byCar[old.ID] != nil {
			return
		}
		if t := f.pickTrain(anyTrain); t != nil {
			index := f.random.IntN(len(t.cars))
			old = new(t.cars[index])
			f.world.addWeight(t, index, f.Size)
			f.world.announce(t)
		}
	}
	f.editJoin = func(j *joinState) {
		if old == nil || f.world.byCar[old.ID] == nil {
			return
		}
		t := f.world.byCar[old.ID]
		j.trains = edited(j.trains, func(sent *protocol.Train) {
			if sent.Simulation.TrainID == t.id {
				sent.Simulation.Cars[t.carIndex(old.ID)].Weight = old.Weight
			}
		})
		j.suspect(f, j.effect(f, t, "cars"))
	}
}

// rememberTrains returns a function that gives the trains of Size ticks ago, or nil while the server is younger.
func rememberTrains(f *fault) func() []protocol.Train {
	var recent [][]protocol.Train // oldest first
	f.tickEnded = func() {
		recent = append(recent, f.world.trainSnapshots())
		recent = recent[max(0, len(recent)-int(f.Size)):]
	}
	return func() []protocol.Train {
		if len(recent) < int(f.Size) {
			return nil
		}
		return recent[0]
	}
}

func sendOldTrain(f *fault) {
	old := rememberTrains(f)
	inJoinedTrain("", func(j *joinState, at int) {
		if was := slices.IndexFunc(old(), hasID(j.trains[at].Simulation.TrainID)); was >= 0 {
			j.trains[at] = old()[was]
		}
	})(f)
}

func sendOldWorld(f *fault) {
	old := rememberTrains(f)
	f.editJoin = func(j *joinState) {
		if old() != nil {
			j.trains = slices.Clone(old())
			j.suspect(f, j.effect(f, nil, ""))
		}
	}
}

func sendStaleRail(f *fault) {
	w := f.world
	var old *protocol.RailConnectionCreated
	f.afterBundle = func() {
		if old != nil {
			return
		}
		if edge, found := w.pickPlatformEdge(f.random); found {
			old, edge.RailType = w.edgeEvent(edge), newGUID(f.random)
			event := w.edgeEvent(edge)
			event.ServerTick, event.TickSequenceID = w.stream.nextID()
			w.changeRails(event)
		}
	}
	f.editJoin = func(j *joinState) {
		if old != nil {
			j.rails = sim.NewGraph(new(j.rails.Snapshot())).Apply(old)
			report := j.effect(f, nil, "edges")
			report.Node = &old.FromNodeID
			j.suspect(f, report)
		}
	}
}
