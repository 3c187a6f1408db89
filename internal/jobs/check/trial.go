package check

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// trial is the evidence for one rule about actions. Like a Go test, a part of it ends at once where it fails or stops.
type trial struct {
	*player
	// ctx is that of the part under way.
	ctx context.Context
	// right lists what the server did as it should. untried is the first thing that could not be shown, and why.
	right   []string
	untried string
	failure *failure
	// unanswered is a request that had its full time.
	unanswered *call
	// refusing is set until the rule's refusals are through, and notBegun if the rest was not tried.
	refusing, notBegun bool
}

func (t *trial) run(ctx context.Context, part func(*trial)) {
	t.ctx = ctx
	t.together(func() { part(t) })
}

func (t *trial) note(right string) {
	if !slices.Contains(t.right, right) {
		t.right = append(t.right, right)
	}
}

func (t *trial) leaveOut(what, why string) { t.untried = cmp.Or(t.untried, what+" ("+why+")") }

// stop leaves something out, and with it the rest of the part.
func (t *trial) stop(what, why string) {
	t.leaveOut(what, why)
	runtime.Goexit()
}

func (t *trial) stopIf(stuck bool, what, why string) {
	if stuck {
		t.stop(what, why)
	}
}

// fail ends the part, unless f is nil.
func (t *trial) fail(f *failure) {
	if f != nil {
		t.failure = cmp.Or(t.failure, f)
		runtime.Goexit()
	}
}

// confirm notes something that a request must have brought about.
func (t *trial) confirm(holds bool, what string, f *failure) {
	if !holds {
		t.fail(f)
	}
	t.note(what)
}

// worldFor stops if there is no world.
func (t *trial) worldFor(what string) *sim.World {
	t.stopIf(t.world() == nil, what, "the player's replica lost step")
	return t.world()
}

// settleFor stops if the server does not settle.
func (t *trial) settleFor(what string) {
	if !t.settle(t.ctx) {
		if t.lost() {
			t.stop(what, describeEnd(t.ended))
		}
		t.stop(what, "the server answered no request after it")
	}
}

// tell sends a request that has no reply, and stops unless the server takes it.
func (t *trial) tell(what string, request protocol.Request) {
	asked := t.send(request)
	t.settleFor(what)
	if asked.answered() {
		t.stop(what, "the server answered with "+asked.reply.tag)
	}
}

// notPermitted are the refusals that the rules of a game may give to any request of their kind.
var notPermitted = []error{
	protocol.ErrPlaceLocked, protocol.ErrPlaceItemsShort, protocol.ErrAttachLocked, protocol.ErrAttachItemsShort,
	protocol.ErrRailLocked, protocol.ErrRailItemsShort, protocol.ErrRailTooLong, protocol.ErrRailInventoryFull,
	protocol.ErrNoSeat, protocol.ErrRemoveInventoryFull,
}

// expect fails unless a request has one of the results wanted, or with none succeeds. The reply is nil if the server
// does not know the request or permit it.
func (t *trial) expect(what string, request protocol.Request, wanted ...error) protocol.Message {
	asked := t.send(request)
	if !t.awaitReply(t.ctx, asked) && t.ctx.Err() == nil {
		t.unanswered = cmp.Or(t.unanswered, asked)
	}
	t.stopIf(!asked.answered(), what, "no reply came")
	return t.judgeReply(what, asked, wanted...)
}

// require is expect for a request that the rest of the part needs.
func (t *trial) require(what string, request protocol.Request, wanted ...error) protocol.Message {
	reply := t.expect(what, request, wanted...)
	if reply == nil {
		runtime.Goexit()
	}
	return reply
}

func (t *trial) judgeReply(what string, asked *call, wanted ...error) protocol.Message {
	reply := asked.request.NewReply()
	unknown, malformed := t.visit.decodeReply(asked, reply)
	t.fail(malformed)
	result := protocol.Refusal(reply)
	if unknown == nil && result == nil {
		t.noteNewCar(asked)
	} else if t.refusing {
		t.offerMarker(asked.request)
	}
	if len(wanted) == 0 {
		wanted = []error{nil}
	}
	switch {
	case unknown != nil:
		t.leaveOut(what, describeResult(unknown))
	case slices.Contains(wanted, result):
		t.note(what)
		return reply
	case slices.Contains(notPermitted, result):
		t.leaveOut(what, result.Error())
	default:
		t.fail(problem("%s has the wrong result for %s", asked.request.Tag(), what).
			at("reason").want(describeResult(wanted[0]), describeResult(result)))
	}
	return nil
}

func (j *judge) judgeActions() {
	for _, r := range actionRules() {
		switch {
		case !j.Actions:
			j.skip(r, "it changes the world, so it needs --actions")
		case j.player == nil:
		case j.player.trials[r] != nil:
			j.judgeTrial(r, j.player.trials[r])
		default:
			j.skipWithoutData(r)
		}
	}
}

func (j *judge) judgeTrial(r rule, t *trial) {
	j.fail(r, t.failure)
	if asked := t.unanswered; asked != nil && j.stopped == nil && j.owedReply(t.connection, asked) {
		j.fail(r, t.absent(asked, "the reply to "+asked.request.Tag()))
	}
	if t.notBegun {
		t.leaveOut("a request that succeeds", "the time was up")
	}
	switch right := strings.Join(t.right, ", "); {
	case t.notBegun && right == "":
		j.miss(r, "not shown: %s", t.untried)
	case t.untried != "" && right != "":
		j.skip(r, "not shown: %s; right so far: %s", t.untried, right)
	case t.untried != "":
		j.skip(r, "not shown: %s", t.untried)
	case right != "":
		j.pass(r, "%s", right)
	}
}

// owedReply reports whether silence after a request is a failure. It is if the server hung up at that request, knows
// its tag, or says so when it does not know one.
func (j *judge) owedReply(c *connection, asked *call) bool {
	if !c.lost() {
		saysSo := func(s *step) bool { return s.kind == stepUnknown && s.calls[0].answered() }
		return c.hasAnswered(asked.request.Tag()) || slices.ContainsFunc(j.steps, saysSo)
	}
	owed := func(open *call) bool { return !open.answered() && protocol.AlwaysAnswered(open.request) }
	return slices.IndexFunc(c.calls, owed) == int(asked.id)-1
}
