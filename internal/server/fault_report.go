package server

import (
	"fmt"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// visibility decides whether a change of state can be seen at all: one ulp may be rounded away, and a stop or a
// snapshot may erase a difference, before the next hash. It has no say in what the server does to a healthy world.
type visibility struct {
	// follower is what the broadcast events alone lead to.
	follower *sim.World
	// suspected is the report to make if the next hash shows a difference.
	suspected *FaultReport
}

func (f *fault) tick() uint32 { return f.world.stream.tick }

// effect describes something that the fault does in this tick, to one train or, with nil, to no single one.
func (f *fault) effect(t *train, field string) FaultReport {
	report := FaultReport{Tick: f.tick(), Field: field}
	if t != nil {
		report.Train = new(t.id)
	}
	return report
}

// report tells of the fault's first visible effect, and ignores later ones.
func (f *fault) report(report FaultReport) {
	if f.reported {
		return
	}
	f.reported, f.visibility = true, visibility{}
	if report.Fault, report.Kind = f.Name, f.faultType.kind; f.server.config.OnFault != nil {
		f.server.config.OnFault(report)
	}
}

// suspect reports an effect on the state if the next hash shows it.
func (f *fault) suspect(report FaultReport) {
	if f.pending() {
		f.suspected = &report
	}
}

// pending reports whether the fault has yet to do anything that may be seen. A fault that acts once tries until then.
func (f *fault) pending() bool { return !f.reported && f.suspected == nil }

func (s *Server) startFollowing() {
	for f := range s.stream.dueFaults() {
		if f.follower == nil && !f.reported && !f.faultType.basic {
			f.followFrom(s.world.rails, s.world.trainSnapshots())
		}
	}
}

func (f *fault) followFrom(rails *sim.Graph, trains []protocol.Train) {
	// A train that fails to load differs from the server's, which is all that matters here.
	f.follower, _ = sim.NewWorld(f.world.data, sim.NewGraph(new(rails.Snapshot())), trains)
}

func (f *fault) follow(event protocol.Message) {
	if f.follower == nil {
		return
	}
	var err error
	if bundle, ok := event.(*protocol.TickDiffBundle); ok {
		_, err = f.follower.Tick(bundle.Diffs)
	} else {
		err = f.follower.Apply(event)
	}
	if err != nil && f.suspected != nil {
		f.report(*f.suspected)
	}
}

// confirm runs at each real hash.
func (f *fault) confirm() {
	report := f.suspected
	if f.suspected = nil; report != nil && f.followerDiffers(report.Train) {
		report.HashTick = f.tick()
		f.report(*report)
	}
}

// followerDiffers compares one train, or everything if id is nil.
func (f *fault) followerDiffers(id *protocol.GUID) bool {
	if id == nil {
		return f.follower.Rails().Hash(sim.Additive) != f.world.rails.Hash(sim.Additive) ||
			f.follower.TrainsHash(sim.Additive) != sim.HashTrains(sim.Additive, f.world.trainSnapshots())
	}
	ours, theirs := f.world.byID[*id], f.follower.Train(*id)
	if ours == nil || theirs == nil {
		return (ours == nil) != (theirs == nil)
	}
	return !sameTrain(ours.snapshot(), theirs.Snapshot())
}

func sameTrain(a, b protocol.Train) bool {
	return sim.HashTrains(sim.Additive, []protocol.Train{a}) == sim.HashTrains(sim.Additive, []protocol.Train{b})
}

// UnfiredFaults names the faults that have made no difference yet.
func (s *Server) UnfiredFaults() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.stream.faults {
		if !f.reported {
			names = append(names, fmt.Sprintf("%s@%d", f.Name, f.Tick))
		}
	}
	return names
}
