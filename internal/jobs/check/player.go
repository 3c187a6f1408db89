package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// tidyTime is kept back from the player's time, for taking away what it has put into the world.
const tidyTime = time.Second

// player tries the requests that change the world. It works on a train and a track of its own, and removes them again.
type player struct {
	*connection
	visit  *visit
	trials map[rule]*trial

	// state guards the rest.
	state   sync.Mutex
	replica *reconcile.Replica
	fed     int
	// cars are those that the player has put on the track, and leftovers describes anything else that it could not undo.
	cars      []protocol.CarID
	leftovers []string
	// notBegun lists the rules whose refusals took too long for the rest to be tried.
	notBegun []rule
	// answered is a request that changes nothing and that the server answers, once one is known.
	answered protocol.Request
}

// trial is the evidence for one rule. One goroutine uses it at a time.
type trial struct {
	*player
	// right lists what the server did as it should, and untried what could not be shown, with the reason.
	right, untried []string
	failure        *failure
	// unanswered is a request that had its full time.
	unanswered *call
	// refusalsDone is closed when the requests that should change nothing are through.
	refusalsDone chan struct{}
}

func (v *visit) runPlayer(ctx context.Context) {
	c := v.joinAt(ctx, playerAt, playerClient)
	if c == nil {
		return
	}
	p := &player{connection: c, visit: v, trials: map[rule]*trial{}}
	if v.player = p; !p.load() {
		return
	}
	var refusals sync.WaitGroup
	defer refusals.Wait()
	for _, stated := range actionRules {
		p.trials[stated.rule] = &trial{player: p, refusalsDone: make(chan struct{})}
	}
	// These go out together, since a server may leave each of them unanswered for the whole of its time.
	for name, t := range p.trials {
		refusals.Go(func() {
			defer close(t.refusalsDone)
			if try := refusalsOf[name]; try != nil {
				try(ctx, t)
			}
		})
	}
	deadline, _ := ctx.Deadline()
	acting, cancel := context.WithDeadline(ctx, deadline.Add(-tidyTime))
	defer cancel()
	var changes sync.WaitGroup
	changes.Go(func() { p.tryTrain(acting) })
	changes.Go(func() { p.tryTrack(acting) })
	changes.Go(func() { p.tryBlock(acting) })
	changes.Wait()
	p.removeLeftCars(ctx)
}

// tidying outlives an interrupt by a little.
func tidying(ctx context.Context) (context.Context, context.CancelFunc) {
	tidy, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(tidyTime/2, cancel) })
	return tidy, func() { stop(); cancel() }
}

func (p *player) load() bool {
	snapshot, data := locked(p.connection, p.snapshot), p.visit.TrainData
	if m := locked(p.connection, func() *message { return p.first[tagTrainData] }); data == nil && m != nil && m.err == nil {
		data, _ = sim.ParseTrainData([]byte(m.Event.(*protocol.TrainData).Text)) // the rule for train data reports it
	}
	if data != nil && snapshot.Complete() {
		p.replica, _ = reconcile.Load(snapshot, reconcile.Options{Data: data}) // so do the rules for hashes
	}
	return p.replica != nil
}

// view gives look the world as far as its events have come. It reports false if the player has lost step.
func (p *player) view(look func(*sim.World)) bool {
	p.state.Lock()
	defer p.state.Unlock()
	for _, m := range p.since(p.fed) {
		if p.fed++; m.Event != nil {
			p.replica.Receive(m.Event)
		}
	}
	inStep := !p.replica.Halted() && !p.replica.Waiting()
	if inStep {
		look(p.replica.World())
	}
	return inStep
}

func (p *player) since(index int) []*message {
	return locked(p.connection, func() []*message { return p.messages[index:] })
}

func (p *player) mark() int { return locked(p.connection, func() int { return len(p.messages) }) }

func (p *player) update(change func()) {
	p.state.Lock()
	defer p.state.Unlock()
	change()
}

// settle waits until the server has dealt with all that was sent, and a few ticks more. It serves requests in order.
func (p *player) settle(ctx context.Context) bool {
	const ticks = 3
	var marker protocol.Request
	if p.update(func() { marker = p.answered }); marker == nil || !p.awaitReply(ctx, p.send(marker)) {
		return false
	}
	until := locked(p.connection, func() int { return p.bundles }) + ticks
	return p.await(ctx, func() bool { return p.bundles >= until })
}

// begin returns a rule's trial if its refusals are through and leave it worth going on.
func (p *player) begin(ctx context.Context, name rule) *trial {
	t := p.trials[name]
	select {
	case <-t.refusalsDone:
		if t.failure == nil && t.unanswered == nil && ctx.Err() == nil {
			return t
		}
	case <-ctx.Done():
	}
	p.update(func() { p.notBegun = append(p.notBegun, name) })
	return nil
}

func (t *trial) fail(f failure) { t.failure = cmp.Or(t.failure, &f) }

func (t *trial) leaveOut(what, why string) { t.untried = append(t.untried, what+" ("+why+")") }

// look is view for a part of a trial.
func (t *trial) look(what string, look func(*sim.World)) bool {
	inStep := t.view(look)
	if !inStep {
		t.leaveOut(what, "the player's replica lost step")
	}
	return inStep
}

// confirm notes something that a request must have brought about.
func (t *trial) confirm(holds bool, what string, f failure) bool {
	if holds {
		t.right = append(t.right, what)
	} else {
		t.fail(f)
	}
	return holds
}

// notPermitted are the refusals that the rules of a game may give to any request of their kind.
var notPermitted = []error{
	protocol.ErrPlaceLocked, protocol.ErrPlaceItemsShort, protocol.ErrAttachLocked, protocol.ErrAttachItemsShort, protocol.ErrNoSeat,
	protocol.ErrRailLocked, protocol.ErrRailItemsShort, protocol.ErrRailTooLong, protocol.ErrRailInventoryFull, protocol.ErrRemoveInventoryFull,
}

// expect sends a request, and returns its reply if the result is one of those wanted, or with none if it is success.
func (t *trial) expect(ctx context.Context, what string, request protocol.Request, wanted ...error) protocol.Message {
	if t.unanswered != nil {
		return nil
	}
	asked := t.send(request)
	if !t.awaitReply(ctx, asked) {
		if t.leaveOut(what, "no reply came"); ctx.Err() == nil {
			t.unanswered = asked
		}
		return nil
	}
	return t.judgeReply(what, asked, request.NewReply(), wanted)
}

func (t *trial) judgeReply(what string, asked *call, reply protocol.Message, wanted []error) protocol.Message {
	unknown, f := t.visit.decodeReply(asked, reply)
	result := protocol.Refusal(reply)
	if f == nil && (unknown != nil || result != nil) {
		t.update(func() { t.answered = cmp.Or(t.answered, harmless(asked.request)) })
	} else if f == nil {
		t.noteNewCar(asked)
	}
	if len(wanted) == 0 {
		wanted = []error{nil}
	}
	switch {
	case f != nil:
		t.fail(*f)
	case unknown != nil:
		t.leaveOut(what, describeResult(unknown))
	case slices.Contains(wanted, result):
		t.right = append(t.right, what)
		return reply
	case slices.Contains(notPermitted, result):
		t.leaveOut(what, result.Error())
	default:
		t.fail(failure{Text: fmt.Sprintf("%s has the wrong result for %s", asked.request.Tag(), what), Path: "reason", Expected: describeResult(wanted[0]), Received: describeResult(result)})
	}
	return nil
}

// harmless returns a request that has been refused if it would be again, whatever happens meanwhile, and otherwise nil.
func harmless(request protocol.Request) protocol.Request {
	switch r := request.(type) {
	case *protocol.GetTimetable:
		return r
	case *protocol.PlaceCar:
		if r.CarType == noSuchGUID {
			return r
		}
	case *protocol.EditRail:
		if r.FromGUID == noSuchGUID {
			return r
		}
	}
	return nil
}

// describeResult gives a refusal with its code, which is what a server's author has to send.
func describeResult(err error) string {
	if reply, ok := errors.AsType[*protocol.ErrorReply](err); ok {
		return fmt.Sprintf("%s %.120q", reply.Tag(), secret.Hide(reply.Text))
	} else if err == nil {
		return "success"
	} else if code := reflect.ValueOf(err); code.CanInt() {
		return fmt.Sprintf("%d (%v)", code.Int(), err)
	}
	return err.Error()
}

func (j *judge) judgeActions() {
	for _, stated := range actionRules {
		switch name := stated.rule; {
		case !j.Actions:
			j.skip(name, "it changes the world, so it needs --actions")
		case j.player != nil && j.player.trials[name] != nil:
			j.judgeTrial(name, j.player.trials[name])
		case j.player != nil && j.data == nil && !j.native():
			j.skip(name, needsTrainData)
		}
	}
	if j.player != nil {
		for _, car := range j.player.cars {
			j.warnings = append(j.warnings, fmt.Sprintf("car %d, which the check placed, could not be removed", car))
		}
		j.warnings = append(j.warnings, j.player.leftovers...)
	}
}

func (j *judge) judgeTrial(name rule, t *trial) {
	// Silence is a failure only from a server that says so when it does not know a request.
	saysSo := slices.ContainsFunc(j.stepsOf(stepUnknown), func(s *step) bool { return s.calls[0].reply != nil })
	if asked := t.unanswered; asked != nil && j.stopped() == nil {
		if (t.lost() && t.firstUnanswered() == asked) || (!t.lost() && (saysSo || t.hasAnswered(asked.request.Tag()))) {
			t.fail(absent(t.connection, asked, "the reply to "+asked.request.Tag()))
		}
	}
	if slices.Contains(t.notBegun, name) {
		t.leaveOut("a request that succeeds", "the time was up")
	}
	switch right := strings.Join(withoutRepeats(t.right), ", "); {
	case t.failure != nil:
		j.fail(name, *t.failure)
	case len(t.untried) > 0 && len(t.right) > 0:
		j.skip(name, "not shown: %s; right so far: %s", t.untried[0], right)
	case len(t.untried) > 0:
		j.skip(name, "not shown: %s", t.untried[0])
	case len(t.right) > 0:
		j.pass(name, "%s", right)
	}
}

// firstUnanswered returns the first request that should have had a reply and has none.
func (c *connection) firstUnanswered() *call {
	for _, asked := range c.calls {
		if asked.reply == nil && protocol.AlwaysAnswered(asked.request) {
			return asked
		}
	}
	return nil
}

func (c *connection) hasAnswered(tag string) bool {
	return slices.ContainsFunc(c.calls, func(asked *call) bool { return asked.reply != nil && asked.request.Tag() == tag })
}

func withoutRepeats(texts []string) (once []string) {
	for _, text := range texts {
		if !slices.Contains(once, text) {
			once = append(once, text)
		}
	}
	return once
}
