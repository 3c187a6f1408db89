package cause

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// The rules that a gap can show.
const (
	skippedID       = "ids/skipped"
	wrongWatermark  = "ids/watermark"
	snapshotTakesID = "ids/taken-by-snapshot"
	lostAtJoin      = "lost_event/at-join"
)

// gap is the search for why an id never came.
type gap struct {
	*start
	others      reconcile.Others
	unknownTags []string
	missing     buffer.TickUnifiedID
	// atJoin is set if the missing id comes before the first bundle that the bot applied after its snapshot.
	atJoin bool
	news   []protocol.Ordered
}

func newGap(s *start, incident *reconcile.Incident) *gap {
	g := &gap{start: s, unknownTags: incident.UnknownTags, news: s.news()}
	g.missing, g.atJoin = s.id+1, s.id.Tick() == incident.SnapshotTick
	if incident.Others != nil {
		g.others = *incident.Others
	}
	for _, e := range s.byID() {
		g.missing = e.id + 1
		if e.isHash {
			g.missing, g.atJoin = buffer.NewTickUnifiedID(e.id.Tick()+1, 1), false
		}
	}
	return g
}

const inAnyOrder = "applying the events that came, whatever their ids,"

// follow simulates the events in some order. If the first real hash after the missing id is right, it says so.
func (g *gap) follow(events []protocol.Ordered, how string) (evidence string, fits bool) {
	if g.rails == nil {
		return "", false
	}
	s, after := newStretch(g.start, g.inOrder(events), nil), g.missing.Tick()
	if len(g.lostBundles()) > 0 {
		after++
	}
	if s.firstBad == 0 || s.checks[s.firstBad-1].tick < after {
		return "", false
	}
	return fmt.Sprintf("%s gives the hashes up to tick %d", how, s.checks[s.firstBad-1].tick), true
}

// lostBundles lists the ticks, from the missing id on, that have no bundle although a later one has.
func (g *gap) lostBundles() (ticks []uint32) {
	const most = 1000
	next := g.missing.Tick()
	// A server may take a snapshot with the sequence id 0 before or after the tick's bundle.
	if g.missing.Seq() != 1 || (g.atJoin && g.id.Seq() == 0) {
		next++
	}
	for _, event := range sortedByID(g.news) {
		if bundle, ok := event.(*protocol.TickDiffBundle); ok && bundle.ServerTick >= next {
			for ; next < bundle.ServerTick && len(ticks) < most; next++ {
				ticks = append(ticks, next)
			}
			break
		}
	}
	return ticks
}

func (g *gap) anyMoves() bool {
	return slices.ContainsFunc(g.trains, func(t train) bool { return t.Speed != 0 })
}

func (g *gap) cause(earlier []*Cause) *Cause {
	lost := g.lostBundles()
	if c := cmp.Or(g.skippedTicks(lost), g.lowWatermark()); c != nil {
		return c
	}
	switch {
	case len(g.others.Received) > 0:
		return cmp.Or(g.underOtherID(g.others.Received[0]), g.lostEvents(g.others.Received))
	case len(lost) > 0:
		return g.lostBundle(lost)
	case len(g.unknownTags) > 0:
		return &Cause{Kind: Unknown, Text: fmt.Sprintf("the id %s may belong to an event that trainbot does not "+
			"know: %s", g.missing, listed(g.unknownTags, ", "))}
	}
	return cmp.Or(g.wrongIDs(earlier), g.lostChange())
}

// wrongIDs is for a gap that has no effect on trains or rails.
func (g *gap) wrongIDs(earlier []*Cause) *Cause {
	byID := sortedByID(g.news)
	wrongByID := g.misnumberings(g.inOrder(byID))
	orders := [][]protocol.Ordered{g.news, byID}
	if all := g.newsAndStrays(); len(all) > len(g.news) {
		orders = slices.Insert(orders, 0, all)
	}
	for _, events := range orders {
		entries := g.inOrder(events)
		wrong := g.misnumberings(entries)
		if len(wrong) == 0 || wrong[0].want.Tick()+1 < g.missing.Tick() {
			continue
		}
		if wrong[0].want < g.missing && len(wrongByID) < len(wrong) {
			continue // the events only came out of order
		}
		if evidence, fits := g.follow(events, inAnyOrder); fits {
			return g.numberingCause(entries, evidence, earlier)
		}
		if c := g.idsCause(entries, "no hash was checked"); g.rails == nil && (c.Lasting() || g.others.AlsoMissed) {
			return c
		}
	}
	return nil
}

// lowWatermark is for ids just after a snapshot whose events that snapshot already includes.
func (g *gap) lowWatermark() *Cause {
	missed, isBundle := g.others.Received, g.id.Seq() == 0 && g.id.Tick() > 0
	inLaterTick := slices.ContainsFunc(missed, func(t reconcile.Touch) bool { return t.Tick != g.id.Tick() })
	if !g.atJoin || g.missing != g.id+1 || inLaterTick || (!isBundle && len(missed) == 0) {
		return nil
	}
	evidence, fits := g.follow(sortedByID(g.news), "going on without that id")
	if !fits {
		return nil
	}
	changesRails := slices.ContainsFunc(missed, func(t reconcile.Touch) bool { return t.Node != nil })
	if changesRails || (isBundle && g.anyMoves()) {
		why := fmt.Sprintf("its state already includes %s, so a joiner waits for that id in vain", g.missing)
		return g.watermarkCause(why, evidence)
	}
	what := "the bundle " + g.missing.String()
	if len(missed) > 0 {
		what = listMissed(missed) + ", which another bot received"
	}
	return &Cause{
		Kind: Unknown, Evidence: evidence, traits: traits{related: []string{wrongWatermark, lostAtJoin}},
		Text: fmt.Sprintf("after a snapshot with the watermark %s, this bot never got %s; either the watermark is too "+
			"low, or the event was lost and changed nothing", g.id, what),
	}
}

// skippedTicks is for ticks without a bundle, in which the trains did not step either.
func (g *gap) skippedTicks(ticks []uint32) *Cause {
	if len(ticks) == 0 || !g.anyMoves() {
		return nil
	}
	withQuietTicks := slices.Clone(g.news)
	for _, tick := range ticks {
		withQuietTicks = append(withQuietTicks, &protocol.TickDiffBundle{
			ServerTick: tick, DiffTickSequenceID: 1, UnitsHash: protocol.DummyHash, RailGraphHash: protocol.DummyHash,
		})
	}
	evidence, fits := g.follow(sortedByID(g.news), "going on without a step for them")
	if _, stepsFit := g.follow(sortedByID(withQuietTicks), ""); !fits || stepsFit {
		return nil
	}
	last := ticks[len(ticks)-1]
	if g.atJoin {
		return g.watermarkCause(fmt.Sprintf("its state already has the step of the bundle of tick %d", last), evidence)
	}
	return &Cause{
		Kind: IDs, Rule: ruleID(IDs, "tick-jump"), Tick: &ticks[0], Evidence: evidence, traits: traits{clarity: solved},
		Text: fmt.Sprintf("the server's tick number jumped from %d to %d; it has to rise by one", ticks[0]-1, last+1),
	}
}

func (g *gap) numberingCause(entries []entry, evidence string, earlier []*Cause) *Cause {
	c, first := g.idsCause(entries, evidence), g.misnumberings(entries)[0]
	switch tag := g.absentEveryTickEvent(); {
	case c.Lasting():
	case g.others.Watermark:
		// Once, that may be chance: any snapshot that is taken just after a skipped id has it as its watermark.
		c.Evidence += "; another bot's snapshot had that id as its watermark"
		text := fmt.Sprintf("a joiner's snapshot uses up an id, such as %s, which the other clients then wait for; a "+
			"watermark is the last id that was given, and takes none", g.missing)
		c.related = append(c.related, skippedID, snapshotTakesID)
		if c.state(snapshotTakesID, text, false, earlier) {
			c.Rule, c.Next = snapshotTakesID, watermarkAdvice
		}
	case tag != "":
		what := fmt.Sprintf("%s, the %s of that tick", g.missing, tag)
		return g.lost(g.missing.Tick(), tag, what, false, "every other tick has one; "+evidence)
	case g.atJoin && first.want == g.id+1 && (g.others.Verified || first.id < first.want):
		c.Rule, c.Next, c.clarity = wrongWatermark, watermarkAdvice, named
		c.Text = fmt.Sprintf("the snapshot's watermark %s is not the last id that the server had given: it then "+
			"gave %s", g.id, first)
	case c.Rule == skippedID:
		c.related = append(c.related, snapshotTakesID)
	}
	if c.Rule == skippedID {
		// A lost event that changes nothing leaves the same trace.
		c.related, c.clarity = append(c.related, ruleID(LostEvent, "trains"), ruleID(LostEvent, "rails")), located
		c.Next = "take an id only for an event that every client is then sent, even if it changes nothing"
	}
	return c
}
