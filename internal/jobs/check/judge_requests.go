package check

import (
	"fmt"
	"slices"
	"time"

	"example.com/trainbot/protocol"
)

func (j *judge) judgeSnapshotRequests() {
	if !j.native() {
		j.skip(ruleSnapshotRequests, "this wire has no snapshot requests")
		return
	}
	steps, answered := j.stepsOf(stepSnapshot), 0
	for i, s := range steps {
		for _, asked := range s.calls {
			if missed := s.by.failedToBring(asked, asked.reply); missed || asked.reply == nil {
				// Silence after the unknown request is that rule's.
				if i == 0 && missed && j.stopped() == nil {
					j.fail(ruleSnapshotRequests, absent(s.by, asked, "the reply to "+asked.request.Tag()))
				}
			} else if refusal, f := j.decodeReply(asked, asked.request.NewReply()); f != nil {
				j.fail(ruleSnapshotRequests, *f)
			} else if refusal != nil {
				j.fail(ruleSnapshotRequests, failure{Text: "a client cannot resync without " + asked.request.Tag(), Expected: "a snapshot", Received: describeResult(refusal)})
			} else {
				answered++
			}
		}
	}
	aligned := 0
	for _, s := range j.later {
		if s.step.kind != stepSnapshot {
			continue
		}
		aligned++
		failures := j.snapshotFailures(s.Snapshot)
		for _, name := range []rule{ruleRailSnapshot, ruleRailHash, ruleTrainSnapshot, ruleTrainHash} {
			if f, failed := failures[name]; failed && !j.failed(name) {
				j.fail(ruleSnapshotRequests, f)
			}
		}
	}
	switch matched := j.judgeAudits(stepSnapshot, ruleSnapshotRequests); {
	case matched > 0:
		j.pass(ruleSnapshotRequests, "%s of replies had the state that the first client had simulated", counted(matched, "pair"))
	case len(steps) > 0 && steps[0].by.longOpen(steps[0].calls[0]) && j.stopped() == nil:
		j.skip(ruleSnapshotRequests, "no reply had come when the time was up, %s after the request", rounded(steps[0].by.endedAt-steps[0].calls[0].sent))
	case aligned == 0 && answered > 0 && answered == 2*len(steps):
		j.skip(ruleSnapshotRequests, "the two replies never had the same watermark in %s; a bot gives up after 10", counted(len(steps), "attempt"))
	}
}

// bundlesBetween counts the watcher's bundles in a span of time.
func (j *judge) bundlesBetween(from, to time.Duration) (n int) {
	for _, m := range j.watcher.messages {
		if m.tag == tagBundle && from < m.at && m.at <= to {
			n++
		}
	}
	return n
}

func (j *judge) judgeUnknownRequest() {
	steps := j.stepsOf(stepUnknown)
	if len(steps) == 0 {
		return
	}
	c, asked := steps[0].by, steps[0].calls[0]
	const expected = "tb:error with the request's id, on a connection that stays in use"
	var next *call
	if int(asked.id) < len(c.calls) {
		next = c.calls[asked.id]
	}
	switch {
	case c.lost() && c.newest < asked.tick+stayTicks/2 && (j.stopped() == nil || j.watcher.newest > c.newest+2):
		j.fail(ruleUnknownRequest, failure{Text: "the server hung up on a client that sent an unknown request", Expected: expected, Received: describeEnd(c.ended)})
	case j.stopped() != nil && j.stepBeforeStop() == steps[0]:
		f := *j.stopped()
		f.Text += ", right after another client sent an unknown request"
		j.fail(ruleUnknownRequest, f)
	case next != nil && next.reply == nil && c.hasAnswered(next.request.Tag()) && j.stopped() == nil && c.endedAt-next.sent > blockedAfter:
		j.fail(ruleUnknownRequest, failure{Text: "after an unknown request, the server answered no other from that client", Expected: expected, Received: "no reply to " + next.request.Tag()})
	case asked.reply != nil && j.native():
		if refusal, f := j.decodeReply(asked, asked.request.NewReply()); refusal == nil && f != nil && asked.reply.tag == new(protocol.ErrorReply).Tag() {
			j.fail(ruleUnknownRequest, *f)
		} else if refusal == nil {
			j.fail(ruleUnknownRequest, failure{
				Text: "the server answered a request that it cannot know", Path: "tag", Expected: new(protocol.ErrorReply).Tag(), Received: fmt.Sprintf("%q", asked.reply.tag),
			})
		}
	case j.native():
		if f := misaddressedError(c, asked); f != nil {
			j.fail(ruleUnknownRequest, *f)
		}
	}
	switch {
	case c.newest < asked.tick+stayTicks/2:
	case asked.reply != nil:
		j.pass(ruleUnknownRequest, "the server answered with %s, and went on serving that client", asked.reply.tag)
	case j.native():
		j.pass(ruleUnknownRequest, "the server ignored it and went on serving that client; a tb:error reply would spare a client its time-out")
	default:
		j.pass(ruleUnknownRequest, "the server ignored it, as the game does, and went on serving that client")
	}
}

func misaddressedError(c *connection, asked *call) *failure {
	for _, m := range c.messages {
		if m.tag == new(protocol.ErrorReply).Tag() && m.at >= asked.sent && (m.Event != nil || m == c.unasked) {
			return &failure{Text: "the error reply does not have its request's id", Path: "id", Expected: fmt.Sprint(asked.id), Received: fmt.Sprint(m.ID)}
		}
	}
	return nil
}

// servedIn returns the tick in which the server dealt with a step, as far as that is known.
func (j *judge) servedIn(s *step) uint32 {
	if at := slices.IndexFunc(j.later, func(l *laterSnapshot) bool { return l.step == s }); at >= 0 {
		return j.later[at].Trains.ServerTick
	}
	return s.tick
}

// stepBeforeStop returns the step that came just before the watcher's last bundle, if the server had not come through
// one of its kind before.
func (j *judge) stepBeforeStop() *step {
	const within = 3
	for _, s := range slices.Backward(j.steps) {
		if j.servedIn(s)+within >= j.watcher.newest && j.stepsOf(s.kind)[0] == s {
			return s
		}
	}
	return nil
}

// blameOtherClients fails the rule for other clients' harm if the flaws, by their ticks, come with the steps of some
// kind time after time, and never without one.
func (j *judge) blameOtherClients(flawed []uint32, f failure) bool {
	var guilty []stepKind
	left := slices.Clone(flawed)
	for _, kind := range []stepKind{stepJoin, stepSnapshot, stepLeave, stepDrop} {
		steps, hits, others := j.stepsOf(kind), 0, left
		for _, s := range steps {
			near := func(tick uint32) bool { return min(s.tick, j.servedIn(s)) <= tick && tick <= j.servedIn(s)+2 }
			if slices.ContainsFunc(flawed, near) {
				hits, others = hits+1, slices.DeleteFunc(slices.Clone(others), near)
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
	j.fail(ruleOthersUnharmed, f)
	return true
}

func (j *judge) judgeOthersUnharmed() {
	if f := j.stopped(); f != nil {
		if s := j.stepBeforeStop(); s != nil && s.kind != stepUnknown {
			f.Text += fmt.Sprintf(", right after another client %s", s.kind)
			j.fail(ruleOthersUnharmed, *f)
		}
		return
	}
	survived := map[stepKind]int{}
	for _, s := range j.steps {
		served := s.kind == stepLeave || s.kind == stepDrop || slices.ContainsFunc(j.later, func(l *laterSnapshot) bool { return l.step == s })
		if served && j.servedIn(s) < j.watched.lastVerified {
			survived[s.kind]++
		}
	}
	switch {
	case j.data == nil && !j.native():
		j.skip(ruleOthersUnharmed, needsTrainData)
	case survived[stepJoin] > 0 && j.watched.incident == nil && !j.failed(ruleCadence):
		j.pass(ruleOthersUnharmed, "the first client verified its way through %s, %s and %s",
			counted(survived[stepJoin], "join"), counted(survived[stepLeave]+survived[stepDrop], "departure"), counted(survived[stepSnapshot], "snapshot request"))
	}
}
