package client

import (
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// leverProbe times a change of direction until the train's lever shows it.
type leverProbe struct {
	sent  time.Time // zero when nothing is being timed
	ticks int
	took  time.Duration

	// On auto-run the lever moves by itself, so a sample counts only once the timetable says that it is off.
	train     protocol.GUID
	timetable *Call
}

func (p *leverProbe) start(l *link) {
	p.sent, p.ticks = l.dueNow(), 0
}

func (d *driver) forgetAutoRun(train protocol.GUID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.probe.train == train {
		d.probe.timetable = nil
	}
}

func (d *driver) watchLever(b *Bot, world *sim.World, bundle *protocol.TickDiffBundle) {
	if world == nil || b.options.Trace.InputApplied == nil {
		return
	}
	d.mu.Lock()
	p := &d.probe
	if d.player.Riding != nil && !p.sent.IsZero() {
		p.observe(world, bundle, d.player.Riding.Car, d.direction)
	}
	train, took, timetable := p.train, p.took, p.timetable
	if took != 0 && timetable != nil && timetable.Finished() {
		p.took = 0
		if timetable.err != nil {
			p.timetable = nil
		} else if !timetable.reply.(*protocol.TimetableReply).Timetable.AutoRun {
			b.options.Trace.InputApplied(took)
		}
	}
	d.mu.Unlock()
	if took != 0 && timetable == nil {
		call := b.Send(&protocol.GetTimetable{TrainID: train})
		d.mu.Lock()
		p.timetable = call
		d.mu.Unlock()
	}
}

// observe looks for the diff that turns the lever to where the direction puts it.
func (p *leverProbe) observe(world *sim.World, bundle *protocol.TickDiffBundle, car protocol.CarID, direction Direction) {
	train, index := world.FindCar(car)
	if p.ticks++; train == nil || p.ticks > protocol.InputLifetime {
		p.sent = time.Time{}
		return
	}
	if !train.Car(index).IsFacingForward {
		direction = -direction
	}
	side := func(lever int32) Direction { return Direction(max(-1, min(lever, 1))) }
	for _, diff := range bundle.Diffs {
		turned := diff.IsReversedThisTick || side(train.Mascon-diff.MasconLevelDiff) != direction
		if diff.TrainID != train.ID || side(train.Mascon) != direction || !turned {
			continue
		}
		if p.train != train.ID {
			p.train, p.timetable = train.ID, nil
		}
		p.took, p.sent = time.Since(p.sent), time.Time{}
		return
	}
}
