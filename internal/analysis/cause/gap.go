package cause

import (
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// The rules that a gap can show.
const (
	lostAtJoin      = "events lost at a join"
	wrongWatermark  = "a snapshot's watermark"
	snapshotTakesID = "snapshots that use up an id"
)

// gap is the search for why an id never came.
type gap struct {
	*start
	incident *reconcile.Incident
	data     *sim.TrainData
	missing  buffer.TickUnifiedID
	// atJoin is set if the missing id comes before the first bundle that the bot applied after its snapshot.
	atJoin bool
	news   []protocol.Ordered
}

func newGap(s *start, incident *reconcile.Incident, data *sim.TrainData) *gap {
	g := &gap{start: s, incident: incident, data: data, missing: s.id + 1, atJoin: s.id.Tick() == incident.SnapshotTick, news: s.news()}
	for _, e := range s.byID() {
		if g.missing, g.atJoin = e.id+1, g.atJoin && !e.isHash; e.isHash {
			g.missing = buffer.NewTickUnifiedID(e.id.Tick()+1, 1)
		}
	}
	return g
}

// Missed picks, from events that other bots received, those that the bot of a gap went without: the one with the
// missing id, and any that follow it directly. The result belongs in the incident's Others.
func Missed(incident *reconcile.Incident, messages []protocol.Message) (missed []reconcile.Touch) {
	s, err := readStart(incident, nil)
	if err != nil {
		return nil
	}
	g := newGap(s, incident, nil)
	for _, event := range sortedByID(ordered(messages)) {
		id := idOf(event)
		bundle, isBundle := event.(*protocol.TickDiffBundle)
		switch {
		case id < g.missing:
			continue
		case len(missed) == 0 && id != g.missing && (!isBundle || hashID(bundle) != g.missing),
			slices.ContainsFunc(g.news, func(own protocol.Ordered) bool { return idOf(own) == id }):
			return missed
		}
		touch := reconcile.Touch{What: strings.TrimPrefix(event.Tag(), "va:event:")}
		if touches := reconcile.Touches(event); !isBundle && len(touches) > 0 {
			touch = touches[0]
		}
		touch.Tick, touch.Seq = event.Order()
		missed = append(missed, touch)
	}
	return missed
}

// follow simulates the events in some order. It returns nil unless the first real hash after the missing id is right.
func (g *gap) follow(events []protocol.Ordered) *search {
	if g.rails == nil {
		return nil
	}
	s := newSearch(newTimeline(g.start, g.inOrder(events), nil), g.incident, g.data)
	if s.firstBad == 0 || s.checks[s.firstBad-1].tick < g.missing.Tick()+uint32(unless(!g.bundleMissing())) {
		return nil
	}
	return s
}

func (g *gap) reproduced(s *search, how string) string {
	after := slices.IndexFunc(s.checks, func(c check) bool { return c.tick >= g.missing.Tick() })
	return fmt.Sprintf("%s reproduces %d of %s from tick %d on", how, s.firstBad-after, counted(len(s.checks)-after, "hash"), s.checks[after].tick)
}

// lostBundles lists the ticks, from the missing id on, that have no bundle although a later one has.
func (g *gap) lostBundles() (ticks []uint32) {
	const most = 1000
	next := g.missing.Tick() + uint32(unless(g.missing.Seq() == 1 && g.id < g.missing && !g.atJoinInsideTick()))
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

// atJoinInsideTick is for a snapshot with sequence id 0, which a server may take before or after the tick's bundle.
func (g *gap) atJoinInsideTick() bool { return g.atJoin && g.id.Seq() == 0 }

func (g *gap) bundleMissing() bool { return len(g.lostBundles()) > 0 }

func (g *gap) cause(earlier []*Cause) *Cause {
	var others reconcile.Others
	if g.incident.Others != nil {
		others = *g.incident.Others
	}
	byID, asSent := sortedByID(g.news), g.news
	lost := g.lostBundles()
	if len(lost) > 0 && slices.ContainsFunc(g.trains, func(t train) bool { return t.Speed != 0 }) {
		if s := g.follow(byID); s != nil && g.follow(g.withQuietTicks(lost)) == nil {
			return g.skippedTicks(lost, g.reproduced(s, "going on without a step for them"))
		}
	}
	if cause := g.lowWatermark(byID, others.Received); cause != nil {
		return cause
	}
	switch {
	case len(others.Received) > 0:
		return g.lostEvents(others.Received)
	case len(lost) > 0:
		return g.lostBundle(lost, others.AlsoMissed)
	case len(g.incident.UnknownTags) > 0:
		return &Cause{Kind: Unknown, Text: fmt.Sprintf("the id %s may belong to an event that trainbot does not know: %s", g.missing, strings.Join(firstFew(g.incident.UnknownTags), ", "))}
	}
	for _, events := range [][]protocol.Ordered{asSent, byID} {
		wrong := g.misnumberings(g.inOrder(events))
		if len(wrong) == 0 || wrong[0].want.Tick()+1 < g.missing.Tick() || (wrong[0].want < g.missing && !slices.Equal(events, byID) && len(g.misnumberings(g.inOrder(byID))) < len(wrong)) {
			continue
		}
		if s := g.follow(events); s != nil {
			return g.numberingCause(g.inOrder(events), g.reproduced(s, "applying the events that came, whatever their ids,"), others, earlier)
		}
		if cause := g.idsCause(g.inOrder(events), "no hash was checked"); g.rails == nil && (cause.Rule != "" || others.AlsoMissed) {
			return cause
		}
	}
	return g.lostChange(byID, others)
}

// lowWatermark is for ids just after a snapshot whose events that snapshot already includes.
func (g *gap) lowWatermark(events []protocol.Ordered, missed []reconcile.Touch) *Cause {
	if !g.atJoin || g.missing != g.id+1 || slices.ContainsFunc(missed, func(t reconcile.Touch) bool { return t.Tick != g.id.Tick() }) {
		return nil
	}
	isBundle := g.id.Seq() == 0 && g.id.Tick() > 0
	if !isBundle && len(missed) == 0 {
		return nil
	}
	s := g.follow(events)
	if s == nil {
		return nil
	}
	evidence := g.reproduced(s, "going on without that id")
	stepShows := isBundle && slices.ContainsFunc(g.trains, func(t train) bool { return t.Speed != 0 })
	if !stepShows && !slices.ContainsFunc(missed, func(t reconcile.Touch) bool { return t.Node != nil || t.What == "deleted" }) {
		what := "the bundle " + g.missing.String()
		if len(missed) > 0 {
			what = listMissed(missed) + ", which another bot received"
		}
		return &Cause{Kind: Unknown, Evidence: evidence, rules: []string{wrongWatermark, lostAtJoin}, Text: fmt.Sprintf(
			"after a snapshot with the watermark %s, this bot never got %s; either the watermark is too low, or the event was lost and changed nothing",
			g.id, what)}
	}
	return &Cause{Kind: IDs, Tick: new(g.id.Tick()), Rule: wrongWatermark, Evidence: evidence,
		Text: fmt.Sprintf("the snapshot's watermark %s is too low: its state already includes %s, so a joiner waits for that id in vain", g.id, g.missing)}
}

func (g *gap) withQuietTicks(ticks []uint32) []protocol.Ordered {
	events := slices.Clone(g.news)
	for _, tick := range ticks {
		events = append(events, &protocol.TickDiffBundle{ServerTick: tick, DiffTickSequenceID: 1, UnitsHash: protocol.DummyHash, RailGraphHash: protocol.DummyHash})
	}
	return sortedByID(events)
}

func (g *gap) skippedTicks(ticks []uint32, evidence string) *Cause {
	if g.atJoin {
		return &Cause{Kind: IDs, Tick: new(g.id.Tick()), Rule: wrongWatermark, Evidence: evidence,
			Text: fmt.Sprintf("the snapshot's watermark %s is too low: its state is already that of tick %d", g.id, ticks[len(ticks)-1])}
	}
	return &Cause{Kind: IDs, Tick: &ticks[0], Evidence: evidence,
		Text: fmt.Sprintf("the server's tick number jumped from %d to %d in one step; it has to rise by one", ticks[0]-1, ticks[len(ticks)-1]+1)}
}

func (g *gap) lost(tick uint32, text, evidence string) *Cause {
	cause := &Cause{Kind: LostEvent, Tick: &tick, Text: text, Evidence: evidence}
	if g.atJoin {
		cause.Rule = lostAtJoin
		cause.Text = fmt.Sprintf("the server starts a joiner's events too late: after a snapshot with the watermark %s, %s", g.id, text)
	}
	return cause
}

func listMissed(missed []reconcile.Touch) string {
	var list []string
	for _, touch := range missed {
		what := touch.What
		if touch.Train != nil || touch.Node != nil {
			what = reconcile.Difference{Train: touch.Train, Node: touch.Node}.Subject() + " " + what
		}
		list = append(list, fmt.Sprintf("(%d,%d) [%s]", touch.Tick, touch.Seq, what))
	}
	if len(list) > 2 {
		return fmt.Sprintf("the %d events from %s to %s", len(list), list[0], list[len(list)-1])
	}
	return plural(len(list), "the event ", "the events ") + strings.Join(list, " and ")
}

func (g *gap) lostEvents(missed []reconcile.Touch) *Cause {
	cause := g.lost(missed[0].Tick, "this bot never got "+listMissed(missed), "another bot received "+plural(len(missed), "it", "them"))
	if len(missed) == 1 {
		cause.Train, cause.Node = missed[0].Train, missed[0].Node
	}
	return cause
}

func (g *gap) lostBundle(ticks []uint32, byAll bool) *Cause {
	text := fmt.Sprintf("the bundle of tick %d", ticks[0])
	if len(ticks) > 1 {
		text = fmt.Sprintf("the bundles of ticks %d to %d", ticks[0], ticks[len(ticks)-1])
	}
	who := map[bool]string{false: "this bot never got ", true: "no bot got "}[byAll && !g.atJoin]
	return g.lost(ticks[0], who+text, fmt.Sprintf("every tick has a bundle, and that of tick %d came", ticks[len(ticks)-1]+1))
}

// numberingCause is for a gap that has no effect on trains or rails.
func (g *gap) numberingCause(entries []entry, evidence string, others reconcile.Others, earlier []*Cause) *Cause {
	cause, wrong := g.idsCause(entries, evidence), g.misnumberings(entries)
	if cause.Rule != "" {
		return cause
	}
	if others.Watermark {
		// Once, that may be chance: any snapshot that is taken just after a skipped id has it as its watermark.
		cause.rules, cause.Evidence = []string{snapshotTakesID}, evidence+"; another bot's snapshot had that id as its watermark"
		if slices.ContainsFunc(earlier, func(c *Cause) bool { return slices.Contains(c.rules, snapshotTakesID) }) {
			cause.Rule = snapshotTakesID
			cause.Text = fmt.Sprintf("each full snapshot uses up an id, such as %s, which the other clients then wait for; a watermark is the last id that was given, and takes none", g.missing)
		}
		return cause
	}
	if tag := g.absentEveryTickEvent(); tag != "" {
		return g.lost(g.missing.Tick(), fmt.Sprintf("this bot never got %s, the %s of that tick", g.missing, tag), "every other tick has one; "+evidence)
	}
	if g.atJoin && wrong[0].want == g.id+1 && (others.Verified || wrong[0].id < wrong[0].want) {
		cause.Rule, cause.Text = wrongWatermark, fmt.Sprintf("the snapshot's watermark %s is not the last id that the server had given: it then gave %s", g.id, wrong[0])
	}
	return cause
}

// absentEveryTickEvent names an event, such as the belts' diff, that all ticks have but the one with the gap.
func (g *gap) absentEveryTickEvent() string {
	const enoughTicks = 8
	ticks, last := map[string]map[uint32]bool{}, uint32(0)
	var tags []string
	for _, event := range g.arrivals {
		if skipped, ok := event.(*protocol.Skipped); ok {
			if ticks[event.Tag()] == nil {
				ticks[event.Tag()], tags = map[uint32]bool{}, append(tags, event.Tag())
			}
			ticks[event.Tag()][skipped.ServerTick], last = true, max(last, skipped.ServerTick)
		}
	}
	for _, tag := range tags {
		if seen := ticks[tag]; len(seen) >= enoughTicks && len(seen)+2 >= int(last-g.id.Tick()) && !seen[g.missing.Tick()] {
			return strings.TrimPrefix(tag, "va:event:")
		}
	}
	return ""
}

// lostChange is for a gap after which the hashes are wrong: the id belonged to an event that changed something.
func (g *gap) lostChange(events []protocol.Ordered, others reconcile.Others) *Cause {
	unknown := &Cause{Kind: Unknown, Text: fmt.Sprintf("no hash shows whether the id %s belonged to an event, and no other bot is known to have received one", g.missing)}
	wrong := g.misnumberings(g.inOrder(events))
	if g.rails == nil || len(wrong) == 0 {
		return unknown
	}
	s := newSearch(newTimeline(g.start, g.inOrder(events), nil), g.incident, g.data)
	if !s.hashFailed() {
		return unknown
	}
	if wrong[0].id < wrong[0].want || g.idsCause(g.inOrder(events), "").Rule != "" {
		unknown.Text = fmt.Sprintf("the server gave %s, but ignoring the ids does not reproduce its hashes", wrong[0])
		return unknown
	}
	what := map[bool]string{false: "a train", true: "the rails"}[s.railHashFailed()]
	who := map[bool]string{false: "this bot never got", true: "no bot got"}[others.AlsoMissed && !g.atJoin]
	return g.lost(g.missing.Tick(), fmt.Sprintf("%s the event %s, which changed %s", who, g.missing, what),
		fmt.Sprintf("every hash before that id matches, and without it the hash of tick %d does not", s.checks[s.firstBad].tick))
}
