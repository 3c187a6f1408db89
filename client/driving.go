package client

import (
	"sync"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Direction is where a driver pushes, relative to the ridden car. Against the train's motion it brakes, and once
// the train has stopped it reverses it.
type Direction int8

// The directions.
const (
	Backward Direction = iota - 1
	Neutral
	Forward
)

// Branch is a step through the tracks that leave the next junction.
type Branch int8

// The branch choices. The values are what each adds to the train's branch index.
const (
	NextBranch     Branch = -1
	PreviousBranch Branch = 1
)

// inputRepeatTicks is the game client's own rhythm, half of an input's lifetime.
const inputRepeatTicks = protocol.InputLifetime / 2

// driver is the bot's seat and the direction that it holds.
type driver struct {
	mu        sync.Mutex
	player    protocol.Player
	direction Direction
	sinceSent int
	probe     leverProbe
}

// Player returns the bot's player id, its position and the seat that it holds now. Riding is nil on foot.
func (b *Bot) Player() protocol.Player {
	b.driver.mu.Lock()
	defer b.driver.mu.Unlock()
	return b.driver.player
}

// Drive holds a direction until the next Drive, Ride or Dismount, and repeats it before the server lets it expire.
// It returns protocol.ErrNotRiding on foot, where the server would ignore it in silence.
func (b *Bot) Drive(direction Direction) error { return b.driver.input(b, &direction, 0) }

// ChooseBranch steps once through the tracks of the next junction, and keeps the direction held.
func (b *Bot) ChooseBranch(branch Branch) error { return b.driver.input(b, nil, branch) }

func (d *driver) input(b *Bot, direction *Direction, branch Branch) error {
	d.mu.Lock()
	if d.player.Riding == nil {
		d.mu.Unlock()
		return protocol.ErrNotRiding
	}
	turns := direction != nil && *direction != d.direction
	if turns {
		d.direction = *direction
	}
	d.sinceSent = 0
	b.drives.Store(true)
	input := &protocol.RidingInput{
		Forward: d.direction == Forward, Backward: d.direction == Backward,
		PreviousBranch: branch == PreviousBranch, NextBranch: branch == NextBranch,
	}
	d.mu.Unlock()
	l := b.link.Load()
	if l == nil {
		return ErrNotJoined
	}
	call := l.send(input, nil)
	if turns && call.err == nil && b.options.observers.timeInputs() && !b.options.OrderOnly {
		d.startProbe(b, call.due)
	}
	return call.err
}

func (d *driver) repeat(b *Bot) {
	d.mu.Lock()
	d.sinceSent++
	due := d.direction != Neutral && d.sinceSent >= inputRepeatTicks
	d.mu.Unlock()
	if due {
		_ = d.input(b, nil, 0) // a lost connection shows on the reading side
	}
}

func (d *driver) joined(player protocol.Player, world *sim.World) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.player, d.sinceSent, d.probe = player, inputRepeatTicks, leverProbe{}
	d.locate(world)
	if player.Riding == nil {
		d.direction = Neutral
	}
}

func (d *driver) moved(position protocol.Vec3) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.player.Position = position
}

func (d *driver) sit(target *protocol.Ridable, seat int32) {
	d.player.Riding, d.player.Seat, d.direction, d.probe = target, seat, Neutral, leverProbe{}
}

func (d *driver) rideEnded(b *Bot, request *protocol.Ride, call *Call) {
	if call.err != nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if request.Action == protocol.ActionRide {
		d.sit(request.Target, call.reply.(*protocol.RideReply).Seat)
		d.locate(b.replica.World()) // a reply is resolved on the bot's goroutine, which alone changes the replica
	} else {
		d.sit(nil, -1)
	}
}

// ridingChanged notices when the server takes the seat away, as when the car is removed.
func (d *driver) ridingChanged(state *protocol.RidingState) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if state.PlayerID == d.player.ID && state.Action == protocol.ActionDismount {
		d.sit(nil, -1)
	}
}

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
