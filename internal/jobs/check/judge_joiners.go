package check

import (
	"errors"
	"fmt"
	"slices"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/reconcile"
)

func (j *judge) judgeLateJoins() {
	j.judgeOneWorld()
	var proven, compared int
	for _, s := range j.stepsOf(stepJoin) {
		c := s.by
		if f := j.lateJoinFailure(c); f != nil {
			f.Text = fmt.Sprintf("at a join in tick %d, %s", s.tick, f.Text)
			j.fail(ruleLateJoin, *f)
		}
		if !c.snapshot().Complete() {
			continue
		}
		r := j.replay(c.snapshot(), c.stream(), nil)
		if c == j.slow.connection && j.slow.explains(r) {
			continue
		}
		if r.incident != nil && r.incident.Kind == reconcile.KindGap {
			j.judgeGap(c, r)
		} else if r.incident != nil && r.incident.FirstBadTick <= j.watched.lastVerified && len(j.snapshotFailures(c.snapshot())) == 0 {
			j.judgeJoinersMismatch(s, r)
		}
		if r.incident == nil && r.replica.Stats().Verified > 0 {
			proven++
		}
		if r.incident == nil && j.firstFlaw == nil {
			compared += int(r.replica.Stats().Ticks)
		}
	}
	matched := j.judgeAudits(stepJoin, ruleLateJoin)
	switch {
	case j.failed(ruleWatermarks):
	case slices.ContainsFunc(j.connections(), func(c *connection) bool { return !c.hasBothSnapshots() && c.longOpen(c.handshake()) }):
		j.skip(ruleLateJoin, "a join had waited for more than %s when the time was up", blockedAfter)
	case matched > 0 && proven > 0:
		j.pass(ruleLateJoin, "%s got the state that the first client had simulated, and %d went on to verify hashes", counted(matched, "late join"), proven)
	case matched > 0 && compared > 0:
		j.pass(ruleLateJoin, "%s got the state that the first client had simulated, and the events after it", counted(matched, "late join"))
	case j.data == nil && !j.native():
		j.skip(ruleLateJoin, needsTrainData)
	}
	if compared > reconcile.DefaultGapWindow {
		j.pass(ruleBroadcasts, "the later clients missed no id in %s between them", counted(compared, "tick"))
	}
}

// judgeOneWorld finds a server that starts a world for each client. If those worlds run alike, every hash matches. An old
// snapshot alone does not show it, since the server may go on to send the ticks that the client has missed.
func (j *judge) judgeOneWorld() {
	const window = reconcile.DefaultGapWindow
	for _, s := range j.stepsOf(stepJoin) {
		c := s.by
		if c.client.Number != joinerClient || !c.snapshot().Complete() || c.lost() || c.bundles < stayTicks {
			continue
		}
		if start := c.snapshot().Trains.ServerTick; start+window < s.tick && c.newest+window < j.watcher.newest {
			j.fail(ruleLateJoin, failure{
				Text: "a late joiner starts in the past and never catches up; all clients have to share one world", Path: "serverTick",
				Expected: fmt.Sprint(s.tick, " or later"), Received: fmt.Sprint(start),
			})
		}
	}
}

// lateJoinFailure is what keeps a second client from being served as the first was.
func (j *judge) lateJoinFailure(c *connection) *failure {
	switch {
	case c.conn == nil && errors.Is(c.ended, errWeLeft), j.stopped() != nil:
		return nil
	case c.conn == nil:
		return new(dialFailure("the server gave no connection", c.dialErr))
	}
	if f := j.handshakeFailure(c); f != nil && !j.failed(ruleHandshake) {
		return f
	}
	for _, tag := range []string{tagRails, tagTrains} {
		if c.failedToBring(c.handshake(), c.first[tag]) && c.rejection() == nil {
			return new(absent(c, c.handshake(), "the event "+tag))
		}
	}
	s := c.snapshot()
	switch {
	case !s.Complete() || c == j.slow.connection:
	case j.native() && c.first[tagTrainData] == nil && !j.failed(ruleTrainData):
		return &failure{Text: "the train data never came", Expected: tagTrainData + " before the snapshots", Received: "none"}
	case c.lost() && len(c.calls) == 1:
		return &failure{Text: "the server ended the new client's connection", Expected: "a bundle every tick", Received: describeEnd(c.ended)}
	case c.bundles == 0 && j.bundlesBetween(c.first[tagTrains].at, c.endedAt) > 2*stayTicks:
		return &failure{Text: "the new client got its snapshots and then no bundle, while the first client did", Expected: "every broadcast after the watermark", Received: "none"}
	}
	return nil
}

func (j *judge) judgeJoinersMismatch(s *step, r *replay) {
	for snapshot, finding := range j.watched.audits {
		if snapshot.step == s && finding != nil {
			return // the audit has the snapshot itself to show
		}
	}
	if !j.failed(ruleLateJoin) {
		r.incident.Others = &reconcile.Others{Verified: true}
		text := fmt.Sprintf("a client that joined in tick %d fails the hash of tick %d, which the first client verified", r.incident.SnapshotTick, r.incident.FirstBadTick)
		j.fail(ruleLateJoin, j.mismatch(text, r.incident, j.cause(r.incident), r))
	}
}

// judgeAudits fails a rule for the first snapshot of some steps that is not the watcher's state, and counts those that are.
func (j *judge) judgeAudits(kind stepKind, name rule) (matched int) {
	for _, s := range j.later {
		finding, audited := j.watched.audits[s]
		switch {
		case s.step.kind != kind || !audited:
		case finding == nil:
			matched++
		case j.failed(ruleWatermarks):
			j.skipFor(name, ruleWatermarks) // it may be a true state under another id
		case !j.failed(name) && len(j.snapshotFailures(s.Snapshot)) == 0:
			text := fmt.Sprintf("the snapshot with the watermark %s is not the state that the first client simulated and verified", s.Watermark())
			j.fail(name, j.mismatch(text, finding, j.cause(finding), nil))
		}
	}
	return matched
}

// missed lists the events that a gap lacks and another connection received.
func (j *judge) missed(gap *reconcile.Incident, c *connection) []reconcile.Touch {
	for _, other := range j.connections() {
		if other == c {
			continue
		}
		if missed := cause.Missed(gap, other.stream()); len(missed) > 0 {
			return missed
		}
	}
	return nil
}

func describeMissed(missed []reconcile.Touch) string {
	return fmt.Sprintf("the event %s, %s", buffer.NewTickUnifiedID(missed[0].Tick, missed[0].Seq), missed[0].What)
}

// judgeGap is for a gap that the numbering does not explain.
func (j *judge) judgeGap(c *connection, r *replay) {
	gap, watermark := r.incident, c.snapshot().Watermark()
	missed := j.missed(gap, c)
	if len(missed) == 0 {
		if j.firstFlaw == nil && j.firstFailed(ruleEvents, ruleFrames, ruleWatermarks) == "" && (c == j.watcher || gap.FirstBadTick < j.watched.replica.Applied().Tick()) {
			name := map[bool]rule{true: ruleIDs, false: ruleLateJoin}[c == j.watcher]
			j.fail(name, failure{Text: gap.Detail, Expected: fmt.Sprintf("each id within %d ticks", reconcile.DefaultGapWindow), Received: "later ids only", Cause: j.cause(gap)})
		}
		return
	}
	last := buffer.NewTickUnifiedID(missed[len(missed)-1].Tick, missed[len(missed)-1].Seq)
	name, f := ruleBroadcasts, failure{Text: "one client did not get an event that another did", Expected: describeMissed(missed), Received: "later events, without it"}
	if r.replica.Stats().Ticks == 0 {
		if slices.Contains(j.misnumbered, watermark.Tick()) && j.failed(ruleIDs) {
			j.skipFor(ruleLateJoin, ruleIDs) // the event may belong before the watermark
			return
		}
		if hash, found := j.trainsHashAt(last); found && hash == c.snapshot().Trains.UnitsHash {
			j.fail(ruleWatermarks, failure{
				Text: "a late joiner's snapshot includes events past its watermark, so the client waits for them in vain",
				Path: "serverTick and watermarkTickSequenceId", Expected: last.String(), Received: watermark.String(),
			})
			return
		}
		name, f.Text = ruleLateJoin, fmt.Sprintf("a late joiner did not get the first events after its watermark %s", watermark)
	}
	if !j.failed(name) {
		gap.Others = &reconcile.Others{Received: missed}
		if f.Cause = j.cause(gap); name == ruleLateJoin && f.Cause.Is(cause.IDs) {
			name = ruleWatermarks
		}
		j.fail(name, f)
	}
}
