package faults

import (
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// visibility decides whether a change of state can be seen at all: one ulp may be rounded away, and a stop or a
// snapshot may erase a difference, before the next hash. It has no say in what the server does to a healthy world.
type visibility struct {
	// follower is what the broadcast events alone lead to.
	follower *sim.World
	// suspected is the report to make if the next hash shows a difference.
	suspected *Report
}

func (f *fault) tick() uint32 { return f.world.Stream.Tick }

// effect describes something that the fault does in this tick, to one train or, with nil, to no single one.
func (f *fault) effect(t *world.Train, field string) Report {
	report := Report{Tick: f.tick(), Field: field}
	if t != nil {
		report.Train = new(t.ID)
	}
	return report
}

// report tells of the fault's first visible effect, and ignores later ones.
func (f *fault) report(report Report) {
	if f.reported {
		return
	}
	f.reported, f.visibility = true, visibility{}
	report.Fault, report.Kind = f.Name, f.faultType.kind
	if f.set.onReport != nil {
		f.set.onReport(report)
	}
}

// suspect reports an effect on the state if the next hash shows it, or at once if it is sure to.
func (f *fault) suspect(report Report) {
	if f.faultType.basic {
		f.report(report)
	} else if f.pending() {
		f.suspected = &report
	}
}

// pending reports whether the fault has yet to do anything that may be seen. A fault that acts once tries until then.
func (f *fault) pending() bool { return !f.reported && f.suspected == nil }

// whilePending returns a hook that acts only while the fault is pending.
func (f *fault) whilePending(act func()) func() {
	return func() {
		if f.pending() {
			act()
		}
	}
}

// watchForEffect adds the hooks that keep the follower up to date, and compare it at each real hash.
func (f *fault) watchForEffect() {
	f.OnBroadcast = f.follow
	f.TickBegan = func() {
		if f.follower == nil && !f.reported {
			f.followFrom(f.world.Rails, f.world.TrainSnapshots())
		}
	}
	if f.Tick == 0 {
		f.TickBegan()
	}
	ownHook := f.TickEnded
	f.TickEnded = func() {
		if ownHook != nil {
			ownHook()
		}
		if f.tick()%world.HashInterval == 0 {
			f.confirm()
		}
	}
}

func (f *fault) followFrom(rails *sim.Graph, trains []protocol.Train) {
	// A train that fails to load differs from the server's, which is all that matters here.
	f.follower, _ = sim.NewWorld(f.world.Data, sim.NewGraph(new(rails.Snapshot())), trains)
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

// confirm reports a suspected effect if the follower now differs from the server.
func (f *fault) confirm() {
	report := f.suspected
	f.suspected = nil
	if report != nil && f.followerDiffers(report.Train) {
		report.HashTick = f.tick()
		f.report(*report)
	}
}

// followerDiffers compares one train, or everything if id is nil.
func (f *fault) followerDiffers(id *protocol.GUID) bool {
	if id == nil {
		return f.follower.Rails().Hash(sim.Additive) != f.world.Rails.Hash(sim.Additive) ||
			f.follower.TrainsHash(sim.Additive) != sim.HashTrains(sim.Additive, f.world.TrainSnapshots())
	}
	ours, theirs := f.world.ByID[*id], f.follower.Train(*id)
	if ours == nil || theirs == nil {
		return (ours == nil) != (theirs == nil)
	}
	return !sameTrain(ours.Snapshot(), theirs.Snapshot())
}

func sameTrain(a, b protocol.Train) bool { return sim.Compare(&a, &b) == 0 }
