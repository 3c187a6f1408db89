package check

import (
	"fmt"
	"slices"
	"strconv"

	"example.com/trainbot/internal/base/text"
)

func (j *judge) judgeSnapshotRequests() {
	if !j.native() {
		j.skip(ruleSnapshotRequests, "this wire has no snapshot requests")
		return
	}
	steps, aligned := ofKind(j.steps, stepSnapshot), ofKind(j.later, stepSnapshot)
	if len(steps) == 0 {
		return
	}
	answered := j.judgeSnapshotReplies(steps)
	for _, s := range aligned {
		failures := j.snapshotFailures(s.snapshot)
		for _, r := range allRules {
			if !j.failed(r) {
				j.fail(ruleSnapshotRequests, failures[r])
			}
		}
	}
	c, first := steps[0].by, steps[0].calls[0]
	switch matched := j.judgeAudits(stepSnapshot, ruleSnapshotRequests); {
	case matched > 0:
		j.pass(ruleSnapshotRequests, "%s of replies had the state that the first client had simulated",
			text.Plural(matched, "pair"))
	case c.longOpen(first) && j.stopped == nil:
		j.miss(ruleSnapshotRequests, "no reply had come when the time was up, %s after the request",
			rounded(c.endedAt-first.sent))
	case len(aligned) == 0 && answered == 2*len(steps):
		j.miss(ruleSnapshotRequests, "the two replies never had the same watermark in %s; a bot gives up after 10",
			text.Plural(len(steps), "attempt"))
	}
}

// judgeSnapshotReplies counts those that came in time and in the right form.
func (j *judge) judgeSnapshotReplies(steps []*step) (answered int) {
	for i, s := range steps {
		for _, asked := range s.calls {
			tag, missed := asked.request.Tag(), s.by.failedToBring(asked, asked.reply)
			// Silence after the unknown request is that rule's.
			if missed && i == 0 && j.stopped == nil {
				j.fail(ruleSnapshotRequests, s.by.absent(asked, "the reply to "+tag))
			}
			if missed || !asked.answered() {
				continue
			}
			refusal, f := j.decodeReply(asked, asked.request.NewReply())
			if refusal != nil {
				f = problem("a client cannot resync without %s", tag).want("a snapshot", describeResult(refusal))
			} else if f == nil {
				answered++
			}
			j.fail(ruleSnapshotRequests, f)
		}
	}
	return answered
}

func (j *judge) judgeUnknownRequest() {
	for _, s := range ofKind(j.steps, stepUnknown) {
		c, asked := s.by, s.calls[0]
		j.fail(ruleUnknownRequest, j.harmOfUnknown(s))
		if j.native() {
			j.fail(ruleUnknownRequest, j.wrongErrorReply(c, asked))
		}
		switch {
		case c.newest < asked.tick+stayTicks/2:
		case asked.answered():
			j.pass(ruleUnknownRequest, "the server answered with %s, and went on serving that client", asked.reply.tag)
		case j.native():
			j.pass(ruleUnknownRequest, "the server ignored it and went on serving that client; "+
				"a tb:error reply would spare a client its time-out")
		default:
			j.pass(ruleUnknownRequest, "the server ignored it, as the game does, and went on serving that client")
		}
	}
}

// harmOfUnknown finds a server that stops serving after an unknown request.
func (j *judge) harmOfUnknown(s *step) *failure {
	const expected = "tb:error with the request's id, on a connection that stays in use"
	c, asked := s.by, s.calls[0]
	switch {
	case c.lost() && c.newest < asked.tick+stayTicks/2 && (j.stopped == nil || j.watcher.newest > c.newest+2):
		return problem("the server hung up on a client that sent an unknown request").
			want(expected, describeEnd(c.ended))
	case j.stopped != nil && j.stepBeforeStop() == s:
		return rightAfter(s, *j.stopped)
	case j.stopped != nil, int(asked.id) == len(c.calls):
		return nil
	}
	if next := c.calls[asked.id]; c.longOpen(next) && c.hasAnswered(next.request.Tag()) {
		return problem("after an unknown request, the server answered no other from that client").
			want(expected, "no reply to "+next.request.Tag())
	}
	return nil
}

func (j *judge) wrongErrorReply(c *connection, asked *call) *failure {
	if !asked.answered() {
		for _, m := range c.messages[asked.messages:] {
			if m.tag == tagError && (m.Event != nil || m == c.unasked) {
				return problem("the error reply does not have its request's id").at("id").want(asked.id, m.ID)
			}
		}
		return nil
	}
	refusal, f := j.decodeReply(asked, asked.request.NewReply())
	if refusal != nil || (f != nil && asked.reply.tag == tagError) {
		return f
	}
	return problem("the server answered a request that it cannot know").
		at("tag").want(tagError, strconv.Quote(asked.reply.tag))
}

func rightAfter(s *step, f failure) *failure {
	f.Text += fmt.Sprint(", right after another client ", s.kind)
	return &f
}

// stepBeforeStop returns the step that came just before the watcher's last bundle, if the server had not come through
// one of its kind before.
func (j *judge) stepBeforeStop() *step {
	const within = 3
	for _, s := range slices.Backward(j.steps) {
		if s.servedIn()+within >= j.watcher.newest && ofKind(j.steps, s.kind)[0] == s {
			return s
		}
	}
	return nil
}

// blameOtherClients fails the rule for other clients' harm if the flaws, by their ticks, come with the steps of some
// kind time after time, and never without one.
func (j *judge) blameOtherClients(flawed []uint32, f failure) bool {
	var guilty []stepKind
	left := flawed
	for _, kind := range []stepKind{stepJoin, stepSnapshot, stepLeave, stepDrop} {
		steps, hits, others := ofKind(j.steps, kind), 0, slices.Clone(left)
		for _, s := range steps {
			if slices.ContainsFunc(flawed, s.near) {
				hits++
				others = slices.DeleteFunc(others, s.near)
			}
		}
		if (hits >= 2 && 2*hits >= len(steps)) || (kind == stepDrop && slices.Contains(guilty, stepLeave)) {
			guilty, left = append(guilty, kind), others
		}
	}
	if slices.Contains(guilty, stepSnapshot) && j.slow.connection != nil {
		left = slices.DeleteFunc(left, func(tick uint32) bool {
			return tick+stayTicks >= j.slow.stoppedAt && (tick <= j.slow.stoppedAt || j.slow.loads(tick))
		})
	}
	if len(guilty) == 0 || len(left) > 0 {
		return false
	}
	f.Text = fmt.Sprintf("the first client was harmed time after time when another %s: %s", guilty[0], f.Text)
	j.fail(ruleOthersUnharmed, &f)
	return true
}

// near reports whether the server may have been dealing with the step in a tick.
func (s *step) near(tick uint32) bool {
	return min(s.tick, s.servedIn()) <= tick && tick <= s.servedIn()+2
}

func (j *judge) judgeOthersUnharmed() {
	if j.stopped != nil {
		if s := j.stepBeforeStop(); s != nil && s.kind != stepUnknown {
			j.fail(ruleOthersUnharmed, rightAfter(s, *j.stopped))
		}
		return
	}
	j.skipWithoutData(ruleOthersUnharmed)
	survived := map[stepKind]int{}
	for _, s := range j.steps {
		served := s.kind == stepLeave || s.kind == stepDrop || s.snapshot.Complete()
		if served && s.servedIn() < j.watched.lastVerified {
			survived[s.kind]++
		}
	}
	if survived[stepJoin] > 0 && j.watched.incident == nil && !j.failed(ruleCadence) {
		j.pass(ruleOthersUnharmed, "the first client verified its way through %s, %s and %s",
			text.Plural(survived[stepJoin], "join"), text.Plural(survived[stepLeave]+survived[stepDrop], "departure"),
			text.Plural(survived[stepSnapshot], "snapshot request"))
	}
}
