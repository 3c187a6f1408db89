package check

import (
	"context"
	"fmt"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// tidyTime is kept back from the player's time, for taking away what it has put into the world.
const tidyTime = time.Second

// These name nothing in any likely world.
var (
	noSuchGUID  = protocol.GUID([]byte("no such guid ..."))
	noSuchBlock = protocol.BlockPosition{X: -987654, Y: 9876, Z: -987654}
)

const (
	noSuchCar  protocol.CarID = 0x7E57_0000_0000_0001
	noSuchNode int32          = protocol.MaxNodeID
)

// player tries the requests that change the world. It works on a train and a track of its own, and removes them again.
type player struct {
	*connection
	visit  *visit
	trials map[rule]*trial
	// marker is a request that changes nothing and that the server answers, once one is known.
	marker protocol.Request
	// carType is the one that the player places. It is nil if there is none.
	carType *sim.CarType
	// car is the first that the player placed, and train the one that this made. riding is set while it has a seat.
	car    protocol.CarID
	train  *protocol.GUID
	riding bool
	// cars are all that the player has put on the track, and leftovers describes anything else that it could not undo.
	cars      []protocol.CarID
	leftovers []string
}

// refusals has, for each rule, the requests that should change nothing. They come first.
var refusals = map[rule]func(*trial, context.Context){
	ruleQueries:   (*trial).query,
	rulePlaceCar:  (*trial).refusePlacements,
	ruleAttachCar: (*trial).refuseAttachment,
	ruleRide:      (*trial).refuseRides,
	ruleTimetable: (*trial).refuseTimetables,
	ruleRailEdit:  (*trial).refuseTrack,
	ruleBlocks:    (*trial).refuseBlocks,
}

func (v *visit) runPlayer(ctx context.Context) {
	if !v.Actions {
		return
	}
	c := v.joinAt(ctx, playerAt, playerClient)
	if c == nil {
		return
	}
	p := &player{connection: c, visit: v, trials: map[rule]*trial{}}
	v.player = p
	if !p.load() {
		return
	}
	deadline, _ := ctx.Deadline()
	acting, cancel := context.WithDeadline(ctx, deadline.Add(-tidyTime))
	defer cancel()
	tasks := []func(){func() {
		p.together(func() { p.tryTrain(acting) }, func() { p.tryTrack(acting) }, func() { p.tryBlock(acting) })
		p.removeLeftCars(ctx)
	}}
	// The refusals go out together, since a server may leave each of them unanswered for the whole of its time.
	for _, r := range actionRules() {
		t := &trial{player: p, refusing: refusals[r] != nil}
		p.trials[r] = t
		if t.refusing {
			tasks = append(tasks, func() {
				refusals[r](t, ctx)
				t.refusing = false
			})
		}
	}
	p.together(tasks...)
}

// tidying outlives an interrupt by a little.
func tidying(ctx context.Context) (context.Context, context.CancelFunc) {
	tidy, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(tidyTime/2, cancel) })
	return tidy, cancel
}

// load gives the player a replica. Other rules report train data that cannot be read, and hashes that fit no scheme.
func (p *player) load() bool {
	snapshot, data := p.snapshot, p.visit.TrainData
	if data == nil {
		data, _ = p.trainData()
	}
	var replica *reconcile.Replica
	if data != nil && snapshot.Complete() {
		p.unlocked(func() { replica, _ = reconcile.Load(snapshot, reconcile.Options{Data: data}) })
	}
	if replica == nil {
		return false
	}
	for _, event := range eventsIn[protocol.Message](p.messages) {
		replica.Receive(event)
	}
	p.replica, p.carType = replica, carToPlace(data)
	return true
}

// world is nil if the player has lost step. It stays as it is until the player next waits.
func (p *player) world() *sim.World {
	if p.replica.Halted() || p.replica.Waiting() {
		return nil
	}
	return p.replica.World()
}

// settle waits until the server has dealt with all that was sent, and a few ticks more. It serves requests in order.
func (p *player) settle(ctx context.Context) bool {
	const ticks = 3
	if p.marker == nil || !p.awaitReply(ctx, p.send(p.marker)) {
		return false
	}
	until := p.bundles + ticks
	return p.await(ctx, func() bool { return p.bundles >= until })
}

// begin returns a rule's trial if its refusals are through and leave it worth going on.
func (p *player) begin(ctx context.Context, r rule) *trial {
	t := p.trials[r]
	p.wait(ctx, func() bool { return !t.refusing })
	t.notBegun = t.failure != nil || t.unanswered != nil || ctx.Err() != nil
	if t.notBegun {
		return nil
	}
	return t
}

func (p *player) noteLeftover(format string, values ...any) {
	p.leftovers = append(p.leftovers, fmt.Sprintf(format, values...))
}

func (t *trial) query(ctx context.Context) {
	for _, query := range protocol.JoinQueries() {
		t.expect(ctx, query.Tag(), query)
	}
}

// tryOtherRequests sends those that have no reply and no effect that a client could see, and one that is malformed.
func (t *trial) tryOtherRequests(ctx context.Context) {
	var move protocol.MovePlayer
	var welcome protocol.HandshakeReply
	if t.handshake.read(&welcome) && welcome.Accepted != nil {
		move.Position = welcome.Accepted.Position
	}
	calls := []*call{
		t.send(&move),
		t.send(&protocol.RequestBlockState{Position: noSuchBlock}),
		t.send(&protocol.SendCommand{Text: "trainbotCheck"}),
	}
	malformed := t.sendAs(new(protocol.GetTimetable), &protocol.SendCommand{Text: "not a guid"})
	if !t.settled(ctx, "requests that have no reply") {
		return
	}
	for _, asked := range calls {
		if tag := asked.request.Tag(); !asked.answered() {
			t.note(tag + " taken")
		} else if unknown, _ := t.visit.decodeReply(asked, &protocol.Unread{}); unknown != nil {
			t.leaveOut(tag, describeResult(unknown))
		} else {
			t.fail(problem("the server answered %s", tag).want("no reply", "a reply"))
		}
	}
	if malformed.answered() {
		t.note("a malformed request answered")
	} else {
		t.note("a malformed request ignored")
	}
}
