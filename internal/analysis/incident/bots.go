package incident

import (
	"cmp"
	"slices"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/reconcile"
)

const (
	// maxPeers bounds the bots that are asked about another's incident, and those that are kept for that once they have
	// ended: a bot that is resyncing outlives those that are in order.
	maxPeers = 8
	// maxWatermarks is how many of the latest snapshots are remembered.
	maxWatermarks = 256
)

// bot is how far one bot has verified.
type bot struct {
	replica, earlier span
	// halted is set from a desync until the next replica.
	halted, ended bool
	// explained is the tick of the last snapshot that a cause has accounted for in full.
	explained *uint32
}

// span runs from a replica's snapshot to its last tick with a matching hash.
type span struct{ from, to uint32 }

func (s span) covers(tick uint32) bool { return s.from < tick && tick <= s.to }

// passed says whether any replica verified an incident's tick, and from is the earliest snapshot of those that did.
type passed struct {
	ok   bool
	from uint32
}

func (p *passed) merge(other passed) {
	if other.ok && (!p.ok || other.from < p.from) {
		*p = other
	}
}

// Loaded notes that a bot has started a replica from a snapshot.
func (l *List) Loaded(id BotID, watermark buffer.TickUnifiedID) {
	if l.bots[id] == nil {
		l.bots[id] = new(bot)
	}
	b := l.bots[id]
	l.notePasses(b)
	b.earlier, b.replica = b.replica, span{watermark.Tick(), watermark.Tick()}
	b.halted = false
	if !slices.Contains(l.watermarks, watermark) {
		l.watermarks = keepLast(l.watermarks, watermark, maxWatermarks)
	}
}

// followsReplicas is false of a list that gets only reports, and so cannot tell who else met an incident.
func (l *List) followsReplicas() bool { return len(l.watermarks) > 0 }

// Verified notes the last tick whose hash matched in a bot's present replica.
func (l *List) Verified(id BotID, tick uint32) {
	if b := l.bots[id]; b != nil {
		b.replica.to = tick
	}
}

// Ended notes that a bot has ended. It returns the bots that Peers will not name again.
func (l *List) Ended(id BotID) (forgotten []BotID) {
	b := l.bots[id]
	if b == nil {
		return []BotID{id}
	}
	l.notePasses(b)
	b.ended = true
	if !b.halted {
		l.ended = append(l.ended, id)
		if len(l.ended) <= maxPeers {
			return nil
		}
		id, l.ended = l.ended[0], l.ended[1:]
	}
	delete(l.bots, id)
	return []BotID{id}
}

// UpdateScopes looks at which incidents the bots have verified their way through.
func (l *List) UpdateScopes() {
	for _, b := range l.bots {
		l.notePasses(b)
	}
}

func (l *List) notePasses(b *bot) {
	for _, replica := range [...]span{b.earlier, b.replica} {
		for _, e := range l.entries {
			e.passed.merge(passed{replica.covers(e.FirstBadTick), replica.from})
		}
		for _, p := range l.waiting {
			p.passed.merge(passed{replica.covers(p.FirstBadTick), replica.from})
		}
	}
}

// Peers names the bots whose evidence may bear on a report, in the order for AskPeers.
func (l *List) Peers(p *Pending) (peers []BotID) {
	if !needsPeers(p.Incident) {
		return nil
	}
	for id, b := range l.bots {
		if id != p.Bot && !b.halted && b.replica.from <= p.FirstBadTick {
			peers = append(peers, id)
		}
	}
	slices.SortFunc(peers, func(a, b BotID) int {
		return cmp.Or(cmp.Compare(l.bots[a].replica.from, l.bots[b].replica.from), a.Index-b.Index, a.Serial-b.Serial)
	})
	return peers[:min(len(peers), maxPeers)]
}

// OthersHaveReached reports whether each other bot has verified a report's tick, or has failed too.
func (l *List) OthersHaveReached(p *Pending) bool {
	if !halts(p.Incident) {
		return true
	}
	for _, b := range l.bots {
		if !b.halted && !b.ended && b.replica.from < p.FirstBadTick && !b.replica.covers(p.FirstBadTick) {
			return false
		}
	}
	return true
}

func (l *List) othersOf(p *Pending) (others reconcile.Others) {
	// A replica that started after the last good hash may have been given the changed state to begin with.
	others.Verified = p.passed.ok && (p.passed.from < p.LastGoodTick || p.passed.from == 0)
	if p.Kind == reconcile.KindGap {
		others.AlsoMissed = len(p.reporters) > 1 && !p.passed.ok
		others.Watermark = slices.Contains(l.watermarks, p.Symptom.Missing)
		return others
	}
	b := l.bots[p.Bot]
	explained := b != nil && b.explained != nil && *b.explained == p.SnapshotTick
	olderFailedToo := slices.ContainsFunc(p.reporters, func(r reporter) bool { return r.snapshotTick < p.SnapshotTick })
	others.SnapshotRight = !others.Verified && p.LastGoodTick == p.SnapshotTick && (explained || olderFailedToo)
	return others
}

// noteExplained clears the snapshot that a bot goes on from, if a cause accounts for all that differed in it.
func (l *List) noteExplained(r reporter, c *cause.Cause) {
	if b := l.bots[r.bot]; b != nil && (c.Is(cause.SilentChange) || c.Is(cause.Diff) || c.Is(cause.Physics)) {
		b.explained = r.diffTick
	}
}
