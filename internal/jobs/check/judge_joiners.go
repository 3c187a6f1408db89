package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/reconcile"
)

func (j *judge) judgeLateJoins() {
	var proven, compared int
	for _, s := range ofKind(j.steps, stepJoin) {
		stats := j.judgeLateJoin(s)
		proven += int(min(1, stats.Verified))
		if j.firstFlaw == nil {
			compared += int(stats.Ticks)
		}
	}
	matched := j.judgeAudits(stepJoin, ruleLateJoin)
	gotState := text.Plural(matched, "late join") + " got the state that the first client had simulated"
	// The first client's join shows how long one takes.
	patience := min(blockedAfter, 2*(j.watcher.first[tagTrains].at-j.watcher.handshake.sent+goesOnWithin))
	waiting := func(c *connection) bool {
		return !c.hasBothSnapshots() && !c.handshake.answered() && c.endedAt-c.handshake.sent > patience
	}
	switch {
	case j.failed(ruleWatermarks):
	case slices.ContainsFunc(j.connections, waiting):
		j.miss(ruleLateJoin, "a join had waited for more than %s when the time was up",
			patience.Round(time.Millisecond))
	case matched > 0 && proven > 0:
		j.pass(ruleLateJoin, "%s, and %d went on to verify hashes", gotState, proven)
	case matched > 0 && compared > 0:
		j.pass(ruleLateJoin, "%s, and the events after it", gotState)
	default:
		j.skipWithoutData(ruleLateJoin)
	}
	if compared > reconcile.DefaultGapWindow {
		j.pass(ruleBroadcasts, "the later clients missed no id in %s between them", text.Plural(compared, "tick"))
	}
}

// judgeOneWorld finds a server that starts a world for each client. If those worlds run alike, every hash matches. An
// old snapshot alone does not show it, since the server may go on to send the ticks that the client has missed.
func (j *judge) judgeOneWorld(s *step) {
	const window = reconcile.DefaultGapWindow
	c, start := s.by, s.servedIn()
	if c.snapshot.Complete() && j.watched.OfAnotherWorld(c.snapshot) {
		f := problem("a late joiner got into another world, with none of the first client's nodes and trains; " +
			"all clients have to share one, so behind a load balancer check one server")
		j.fail(ruleLateJoin, f.want("the first client's world", "another"))
	}
	stayed := c.client.Number == joinerClient && !c.lost() && len(c.bundles) >= stayTicks
	if !stayed || start+window >= s.tick || c.newest+window >= j.watcher.newest {
		return
	}
	f := problem("a late joiner starts in the past and never catches up; all clients have to share one world")
	j.fail(ruleLateJoin, f.at("serverTick").want(fmt.Sprint(s.tick, " or later"), start))
}

// judgeLateJoin returns what the client went on to check, if it met no incident.
func (j *judge) judgeLateJoin(s *step) (checked reconcile.Stats) {
	c := s.by
	j.judgeOneWorld(s)
	if f := j.lateJoinFailure(c); f != nil && j.stopped == nil {
		f.Text = fmt.Sprintf("at a join in tick %d, %s", s.tick, f.Text)
		j.fail(ruleLateJoin, f)
	}
	if !c.snapshot.Complete() {
		return checked
	}
	switch r := j.replayOf(c); {
	case r.incident == nil:
		checked = r.Stats()
		if c != j.slow.connection && r.Waiting() && r.NewestTick() > r.Applied().Tick()+1 {
			j.miss(ruleBroadcasts, "%s still lacked the id %s when the time was up", c.client.Name, r.Applied()+1)
		}
	case c == j.slow.connection && j.slow.explains(r):
	case r.metGap():
		j.judgeGap(c, r)
	case j.watched.audits[s] != nil: // the audit has the snapshot itself to show
	case r.incident.FirstBadTick <= j.watched.lastVerified && j.sound(c.snapshot) && !j.failed(ruleLateJoin):
		r.incident.Others = &reconcile.Others{Verified: true}
		f := problem("a client that joined in tick %d fails the hash of tick %d, which the first client verified",
			r.incident.SnapshotTick, r.incident.FirstBadTick)
		j.fail(ruleLateJoin, f.because(j.cause(r.incident)).showing(r.incident))
	}
	return checked
}

// lateJoinFailure is what keeps a second client from being served as the first was.
func (j *judge) lateJoinFailure(c *connection) *failure {
	if c.conn == nil && errors.Is(c.ended, errWeLeft) {
		return nil
	} else if c.conn == nil {
		return dialFailure("the server gave no connection", c.ended)
	}
	if f := j.handshakeFailure(c); f != nil && !j.failed(ruleHandshake) {
		return f
	}
	if f := cmp.Or(c.missingEvent(tagRails), c.missingEvent(tagTrains)); f != nil && c.rejection() == nil {
		return f
	}
	if !c.snapshot.Complete() || c == j.slow.connection {
		return nil
	}
	return j.failureAfterSnapshots(c)
}

func (j *judge) failureAfterSnapshots(c *connection) *failure {
	switch {
	case j.native() && c.first[tagTrainData] == nil && !j.failed(ruleTrainData):
		return problem("the train data never came").want(trainDataFirst, "none")
	case c.lost() && len(c.calls) == 1:
		return problem("the server ended the new client's connection").want(everyTick, describeEnd(c.ended))
	case len(c.bundles) == 0 && j.watcherBundles(c.first[tagTrains].at, c.endedAt) > 2*stayTicks:
		return problem("the new client got its snapshots and then no bundle, while the first client did").
			want("every broadcast after the watermark", "none")
	}
	return nil
}

// judgeAudits fails a rule for the first snapshot of some steps that is not the watcher's state. It counts those that
// are.
func (j *judge) judgeAudits(kind stepKind, judged rule) (matched int) {
	for _, s := range ofKind(j.later, kind) {
		switch finding, audited := j.watched.audits[s]; {
		case !audited:
		case finding == nil:
			matched++
		case j.failed(ruleWatermarks):
			j.skipFor(judged, ruleWatermarks) // it may be a true state under another id
		case !j.failed(judged) && j.sound(s.snapshot):
			f := problem("the snapshot with the watermark %s is not the state "+
				"that the first client simulated and verified", s.snapshot.Watermark())
			j.fail(judged, f.because(j.cause(finding)).showing(finding))
		}
	}
	return matched
}

// missed lists the events that a gap lacks and another connection received.
func (j *judge) missed(gap *reconcile.Incident, c *connection) []reconcile.Touch {
	for _, other := range j.connections {
		if missed := cause.Missed(gap, other.events()); other != c && len(missed) > 0 {
			return missed
		}
	}
	return nil
}

func leftOut(missed []reconcile.Touch, summary string) *failure {
	first := fmt.Sprintf("the event %s, %s", buffer.NewTickUnifiedID(missed[0].Tick, missed[0].Seq), missed[0].What)
	return problem("%s", summary).want(first, "later events, without it")
}

// judgeGap is for a gap that the numbering does not explain.
func (j *judge) judgeGap(c *connection, r *replay) {
	gap, watermark := r.incident, c.snapshot.Watermark()
	missed := j.missed(gap, c)
	if len(missed) == 0 {
		j.judgeUnsentID(c, gap)
		return
	}
	broken, f := ruleBroadcasts, leftOut(missed, "one client did not get an event that another did")
	if r.Stats().Ticks == 0 {
		last := buffer.NewTickUnifiedID(missed[len(missed)-1].Tick, missed[len(missed)-1].Seq)
		if slices.Contains(j.misnumbered, watermark.Tick()) && j.failed(ruleIDs) {
			j.skipFor(ruleLateJoin, ruleIDs) // the event may belong before the watermark
			return
		}
		if j.watcherHadHashAt(last, c.snapshot.Trains.UnitsHash) {
			f = problem("a late joiner's snapshot includes events past its watermark, " +
				"so the client waits for them in vain")
			j.fail(ruleWatermarks, f.at("serverTick and watermarkTickSequenceId").want(last, watermark))
			return
		}
		broken = ruleLateJoin
		f.Text = fmt.Sprintf("a late joiner did not get the first events after its watermark %s", watermark)
	}
	if j.failed(broken) {
		return
	}
	gap.Others = &reconcile.Others{Received: missed}
	f.Cause = j.cause(gap)
	if broken == ruleLateJoin && f.Cause.Is(cause.IDs) {
		broken = ruleWatermarks
	}
	j.fail(broken, f)
}

// judgeUnsentID is for a gap whose id no client received.
func (j *judge) judgeUnsentID(c *connection, gap *reconcile.Incident) {
	if j.firstFlaw != nil || j.failed(ruleEvents, ruleFrames, ruleWatermarks) {
		return
	}
	f := problem("%s", gap.Detail).
		want(fmt.Sprintf("each id within %d ticks", reconcile.DefaultGapWindow), "later ids only")
	if c == j.watcher {
		j.fail(ruleIDs, f.because(j.cause(gap)))
	} else if gap.FirstBadTick < j.watched.Applied().Tick() {
		j.fail(ruleLateJoin, f.because(j.cause(gap)))
	}
}

// judgePlayerIDs finds two players that were connected at the same time under one id.
func (j *judge) judgePlayerIDs() {
	holders := map[int32][]*connection{}
	for _, c := range j.connections {
		player := c.accepted()
		if player == nil {
			continue
		}
		for _, other := range holders[player.ID] {
			if other.client != c.client && other.endedAt > c.handshake.reply.at {
				f := problem("the players %s and %s were given the same id", other.client.Name, c.client.Name)
				j.fail(ruleHandshake, f.at("accepted.id").want("an id that no other player has", player.ID))
			}
		}
		holders[player.ID] = append(holders[player.ID], c)
	}
}

// judgeSilentClients finds a client whose bundles stopped on an open connection, for good or for a while, as the first
// client's went on.
func (j *judge) judgeSilentClients() {
	for _, c := range j.connections[1:] {
		if c == j.slow.connection || len(c.bundles) == 0 {
			continue
		}
		if others := j.watcherBundles(c.lastBundleAt(), c.endedAt); others > 2*stayTicks {
			f := problem("the server stopped sending to %s and kept its connection open, "+
				"while the first client got %d more bundles", c.client.Name, others)
			j.fail(ruleBroadcasts, f.want(everyTick, fmt.Sprint("none after tick ", c.newest)))
		}
		for i, m := range c.bundles[1:] {
			if last := c.bundles[i].at; m.at-last > blockedAfter && j.watcherBundles(last, m.at) > 2*stayTicks {
				f := problem("the server held back the bundles of %s, while the first client's went on", c.client.Name)
				j.fail(ruleBroadcasts, f.want(everyTick, fmt.Sprint("none for ", rounded(m.at-last))))
			}
		}
	}
}

// judgeHangUps finds a client that the server let in and later cut off, if no other failure explains that.
func (j *judge) judgeHangUps() {
	for _, c := range j.connections {
		if c != j.watcher && c != j.slow.connection && c.joined() && c.lost() && !j.failed(allRules...) {
			f := problem("the server ended the connection of %s after tick %d", c.client.Name, c.newest)
			j.fail(ruleBroadcasts, f.want(everyTick, describeEnd(c.ended)))
		}
	}
}

// watcherBundles counts those that the first client got between two times.
func (j *judge) watcherBundles(from, to time.Duration) (bundles int) {
	for _, m := range j.watcher.bundles {
		if from < m.at && m.at <= to {
			bundles++
		}
	}
	return bundles
}
