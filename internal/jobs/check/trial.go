package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// trial is the evidence for one rule about actions.
type trial struct {
	*player
	// right lists what the server did as it should. untried is the first thing that could not be shown, and why.
	right   []string
	untried string
	failure *failure
	// unanswered is a request that had its full time.
	unanswered *call
	// refusing is set until the rule's refusals are through, and notBegun if the rest was not tried.
	refusing, notBegun bool
}

func (t *trial) fail(f *failure) { t.failure = cmp.Or(t.failure, f) }

func (t *trial) leaveOut(what, why string) { t.untried = cmp.Or(t.untried, what+" ("+why+")") }

func (t *trial) note(right string) {
	if !slices.Contains(t.right, right) {
		t.right = append(t.right, right)
	}
}

// confirm notes something that a request must have brought about.
func (t *trial) confirm(holds bool, what string, f *failure) bool {
	if holds {
		t.note(what)
	} else {
		t.fail(f)
	}
	return holds
}

// worldFor is world for a part of a trial.
func (t *trial) worldFor(what string) *sim.World {
	if t.world() == nil {
		t.leaveOut(what, "the player's replica lost step")
	}
	return t.world()
}

// settled is settle for a part of a trial.
func (t *trial) settled(ctx context.Context, what string) bool {
	if t.settle(ctx) {
		return true
	} else if t.lost() {
		t.leaveOut(what, describeEnd(t.ended))
	}
	t.leaveOut(what, "the server answered no request after it")
	return false
}

// tell sends a request that has no reply, and reports whether the server has taken it.
func (t *trial) tell(ctx context.Context, what string, request protocol.Request) bool {
	asked := t.send(request)
	if !t.settled(ctx, what) {
		return false
	} else if asked.answered() {
		t.leaveOut(what, "the server answered with "+asked.reply.tag)
	}
	return !asked.answered()
}

// notPermitted are the refusals that the rules of a game may give to any request of their kind.
var notPermitted = []error{
	protocol.ErrPlaceLocked, protocol.ErrPlaceItemsShort, protocol.ErrAttachLocked, protocol.ErrAttachItemsShort,
	protocol.ErrRailLocked, protocol.ErrRailItemsShort, protocol.ErrRailTooLong, protocol.ErrRailInventoryFull,
	protocol.ErrNoSeat, protocol.ErrRemoveInventoryFull,
}

// expect sends a request, and returns its reply if the result is one of those wanted, or with none if it is success.
func (t *trial) expect(ctx context.Context, what string, request protocol.Request, wanted ...error) protocol.Message {
	if t.unanswered != nil {
		return nil
	}
	asked := t.send(request)
	if t.awaitReply(ctx, asked) {
		return t.judgeReply(what, asked, wanted...)
	}
	t.leaveOut(what, "no reply came")
	if ctx.Err() == nil {
		t.unanswered = asked
	}
	return nil
}

func (t *trial) judgeReply(what string, asked *call, wanted ...error) protocol.Message {
	reply := asked.request.NewReply()
	unknown, malformed := t.visit.decodeReply(asked, reply)
	if malformed != nil {
		t.fail(malformed)
		return nil
	}
	result := protocol.Refusal(reply)
	if unknown == nil && result == nil {
		t.noteNewCar(asked)
	} else if t.marker == nil && alwaysRefused(asked.request) {
		t.marker = asked.request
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

// alwaysRefused reports whether a request that was refused would change nothing later either.
func alwaysRefused(request protocol.Request) bool {
	switch r := request.(type) {
	case *protocol.GetTimetable:
		return true
	case *protocol.PlaceCar:
		return r.CarType == noSuchGUID
	case *protocol.EditRail:
		return r.FromGUID == noSuchGUID
	}
	return false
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
	if j.player != nil {
		for _, car := range j.player.cars {
			j.warn("car %d, which the check placed, could not be removed", car)
		}
		j.warnings = append(j.warnings, j.player.leftovers...)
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
