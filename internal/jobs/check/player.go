package check

import (
	"cmp"
	"context"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const (
	// tidyTime is kept back from the player's time, for taking away what it has put into the world.
	tidyTime = time.Second

	noSuchCar  protocol.CarID = 0x7E57_0000_0000_0001
	noSuchNode int32          = protocol.MaxNodeID
)

// These too name nothing in any likely world.
var (
	noSuchGUID  = protocol.GUID([]byte("no such guid ..."))
	noSuchBlock = protocol.BlockPosition{X: -987654, Y: 9876, Z: -987654}
)

// player tries the requests that change the world. It works on a train and a track of its own, and removes them again.
type player struct {
	*connection
	trials map[rule]*trial
	// replica has been given the first fed messages.
	replica *reconcile.Replica
	fed     int
	// marker is a request that changes nothing and that the server answers, once one is known.
	marker protocol.Request
	// tidy outlives the visit's context by a little, even after an interrupt.
	tidy context.Context
	// carType is the one that the player places. It is nil if there is none.
	carType *sim.CarType
	// car is the first that the player placed, and train the one that this made. riding is set once it has a seat.
	car    protocol.CarID
	train  *protocol.GUID
	riding bool
	// cars are all that the player has put on the track.
	cars []protocol.CarID
}

// refusals has, for each rule, the requests that should change nothing. They come first.
var refusals = map[rule]func(*trial){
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
	tidy, endTidying := context.WithCancel(context.WithoutCancel(ctx))
	defer endTidying()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(tidyTime/2, endTidying) })()
	p := &player{connection: c, trials: map[rule]*trial{}, tidy: tidy}
	v.player = p
	if !p.load() {
		return
	}
	deadline, _ := ctx.Deadline()
	acting, cancel := context.WithDeadline(ctx, deadline.Add(-tidyTime))
	defer cancel()
	tasks := []func(){
		func() { p.tryTrain(acting) },
		func() { p.try(acting, ruleRailEdit, (*trial).layTrack) },
		func() { p.try(acting, ruleBlocks, (*trial).placeBlock) },
	}
	// The refusals go out together, since a server may leave each of them unanswered for the whole of its time.
	for _, r := range actionRules() {
		t := &trial{player: p, refusing: refusals[r] != nil}
		p.trials[r] = t
		if t.refusing {
			tasks = append(tasks, func() {
				t.run(ctx, refusals[r])
				t.refusing = false
			})
		}
	}
	p.together(tasks...)
	p.removeLeftCars()
}

// load gives the player a replica. Other rules report train data that cannot be read, and hashes that fit no scheme.
func (p *player) load() bool {
	sent, _ := p.trainData()
	snapshot, data := p.snapshot, cmp.Or(p.visit.TrainData, sent)
	if data != nil && snapshot.Complete() {
		p.carType = carToPlace(data)
		p.unlocked(func() { p.replica, _ = reconcile.Load(snapshot, reconcile.Options{Data: data}) })
	}
	return p.replica != nil
}

// world is nil if the player has lost step.
func (p *player) world() *sim.World {
	for _, event := range eventsIn[protocol.Message](p.messages[p.fed:]) {
		p.replica.Receive(event)
	}
	p.fed = len(p.messages)
	if p.replica.Halted() || p.replica.Waiting() {
		return nil
	}
	return p.replica.World()
}

// offerMarker takes one of the rules' refusals, if nothing that the player does later can make it succeed.
func (p *player) offerMarker(refused protocol.Request) {
	switch refused.(type) {
	case *protocol.GetTimetable, *protocol.PlaceCar, *protocol.EditRail:
		p.marker = cmp.Or(p.marker, refused)
	}
}

// settle waits until the server has dealt with all that was sent, and a few ticks more. It serves requests in order.
func (p *player) settle(ctx context.Context) bool {
	const ticks = 3
	if p.marker == nil || !p.awaitReply(ctx, p.send(p.marker)) {
		return false
	}
	until := len(p.bundles) + ticks
	return p.await(ctx, func() bool { return len(p.bundles) >= until })
}

// fetch sends a request whose reply is not judged, and reports whether one came and decoded.
func (p *player) fetch(ctx context.Context, request protocol.Request, reply protocol.Message) bool {
	asked := p.send(request)
	return p.awaitReply(ctx, asked) && asked.read(reply)
}

// try goes on with a rule's trial if its refusals get through, and leave that worth while.
func (p *player) try(ctx context.Context, r rule, part func(*trial)) {
	t, giveUp := p.trials[r], p.now()+blockedAfter
	// A request that is never answered must not hold up the train's later trials, and so keep its car in the world.
	holdsUp := r == ruleAttachCar || r == ruleTimetable || r == ruleRide
	p.wait(ctx, func() bool { return !t.refusing || (holdsUp && p.now() >= giveUp) })
	t.notBegun = t.refusing || t.failure != nil || t.unanswered != nil || ctx.Err() != nil
	if !t.notBegun {
		t.run(ctx, part)
	}
}

func (t *trial) query() {
	for _, query := range protocol.JoinQueries() {
		t.expect(query.Tag(), query)
	}
}

// sendOtherRequests sends those that have no reply and no effect that a client could see, and one that is malformed.
func (t *trial) sendOtherRequests() {
	calls := []*call{
		t.send(&protocol.MovePlayer{Position: cmp.Or(t.accepted(), new(protocol.Player)).Position}),
		t.send(&protocol.RequestBlockState{Position: noSuchBlock}),
		t.send(&protocol.SendCommand{Text: "trainbotCheck"}),
	}
	malformed := t.sendAs(new(protocol.GetTimetable), &protocol.SendCommand{Text: "not a guid"})
	t.settleFor("requests that have no reply")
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
