package client

import (
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// leverProbe times a change of direction until the diff that it causes.
//
// An input has no reply, and the lever also moves for other riders and on auto-run. So a timetable request follows
// the input: its reply shows when the server has got to the input, and whether the train is on auto-run. Only a diff
// straight after that reply counts.
type leverProbe struct {
	train protocol.GUID
	sent  time.Time
	fence *Call // nil when nothing is being timed
}

func (d *driver) startProbe(b *Bot, sent time.Time) {
	d.mu.Lock()
	train := d.probe.train
	d.mu.Unlock()
	fence := b.Send(&protocol.GetTimetable{TrainID: train})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.probe.sent, d.probe.fence = sent, fence
}

// locate notes which train the ridden car is in. It runs on the bot's goroutine, with the driver's lock.
func (d *driver) locate(world *sim.World) (train *sim.Train, car int) {
	if world != nil && d.player.Riding != nil {
		train, car = world.FindCar(d.player.Riding.Car)
		if train != nil {
			d.probe.train = train.ID
		}
	}
	return train, car
}

func (d *driver) watchLever(b *Bot, bundle *protocol.TickDiffBundle) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fence := d.probe.fence
	if fence == nil || !fence.Finished() {
		return
	}
	d.probe.fence = nil
	train, car := d.locate(b.replica.World())
	if train == nil || fence.err != nil || fence.reply.(*protocol.TimetableReply).Timetable.AutoRun {
		return
	}
	wanted := d.direction
	if !train.Car(car).IsFacingForward {
		wanted = -wanted
	}
	side := func(lever int32) Direction { return Direction(max(-1, min(lever, 1))) }
	for _, diff := range bundle.Diffs {
		turned := diff.IsReversedThisTick || side(train.Mascon-diff.MasconLevelDiff) != wanted
		if diff.TrainID == train.ID && side(train.Mascon) == wanted && turned {
			for _, o := range b.options.observers {
				if o.InputApplied != nil {
					o.InputApplied(time.Since(d.probe.sent))
				}
			}
		}
	}
}
