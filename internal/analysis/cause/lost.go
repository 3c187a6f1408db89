package cause

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// Missed picks, from events that other bots received, those that the bot of a gap went without: the one with the
// missing id, and any that follow it directly. The result belongs in the incident's Others.
func Missed(incident *reconcile.Incident, messages []protocol.Message) (missed []reconcile.Touch) {
	s, err := readStart(incident, nil)
	if err != nil {
		return nil
	}
	g := newGap(s, incident)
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
		missed = append(missed, touchOf(event))
	}
	return missed
}

func touchOf(event protocol.Ordered) reconcile.Touch {
	touch := reconcile.Touch{What: strings.TrimPrefix(event.Tag(), "va:event:")}
	_, isBundle := event.(*protocol.TickDiffBundle)
	if touches := reconcile.Touches(event); !isBundle && len(touches) > 0 {
		touch = touches[0]
	}
	touch.Tick, touch.Seq = event.Order()
	return touch
}

// lost words what this bot never got, or with byAll what others lack as well.
func (g *gap) lost(tick uint32, sort, what string, byAll bool, evidence string) *Cause {
	c := &Cause{Kind: LostEvent, Rule: ruleID(LostEvent, sort), Tick: &tick, Evidence: evidence}
	c.Text, c.clarity = "this bot never got "+what, solved
	switch {
	case byAll:
		c.Text = "several bots never got " + what + ", and no other was seen to"
	case g.atJoin && !g.losesAgain():
		// Any loss can fall just after a join.
		c.related, c.Rule = []string{c.Rule}, lostAtJoin
		c.Text = fmt.Sprintf("just after a snapshot with the watermark %s, %s", g.id, c.Text)
		c.Guess = "the server starts a joiner's events too late"
		c.Next = "send a joiner every event after its watermark, from the moment that its snapshot is taken"
	}
	return c
}

// losesAgain reports whether ids are also missing after the first bundle that came.
func (g *gap) losesAgain() bool {
	entries := g.inOrder(sortedByID(g.news))
	first := slices.IndexFunc(entries, func(e entry) bool { return e.isHash })
	return first >= 0 && slices.ContainsFunc(g.misnumberings(entries), func(m misnumbering) bool {
		return m.want > entries[first+1].id
	})
}

func listMissed(missed []reconcile.Touch) string {
	var list []string
	for _, touch := range missed {
		what := touch.What
		if touch.Train != nil {
			what = trainName(*touch.Train) + " " + what
		} else if touch.Node != nil {
			what = names.Node(*touch.Node) + " " + what
		}
		list = append(list, fmt.Sprintf("(%d,%d) [%s]", touch.Tick, touch.Seq, what))
	}
	if len(list) == 1 {
		return "the event " + list[0]
	}
	return fmt.Sprintf("the %d events from %s to %s", len(list), list[0], list[len(list)-1])
}

// underOtherID is for an event that another bot received, and this one too, elsewhere in that tick. A train can be sent
// twice in a tick, so no bot may have got through it.
func (g *gap) underOtherID(missed reconcile.Touch) *Cause {
	at := slices.IndexFunc(g.news, func(event protocol.Ordered) bool {
		own := touchOf(event)
		own.Seq = missed.Seq
		return reflect.DeepEqual(own, missed)
	})
	if at < 0 || g.others.Verified {
		return nil
	}
	evidence, fits := g.follow(g.news, inAnyOrder)
	if !fits {
		return nil
	}
	return &Cause{
		Kind: IDs, Rule: skippedID, Tick: &missed.Tick, Evidence: evidence, traits: traits{clarity: recurring},
		Text: fmt.Sprintf("another bot got %s, and this one got the like under the id %s; an event has one id for "+
			"all clients", listMissed([]reconcile.Touch{missed}), idOf(g.news[at])),
	}
}

func (g *gap) lostEvents(missed []reconcile.Touch) *Cause {
	sort := "bundle"
	switch {
	case missed[0].Train != nil:
		sort = "trains"
	case missed[0].Node != nil:
		sort = "rails"
	}
	c := g.lost(missed[0].Tick, sort, listMissed(missed), false, "another bot received what is missing")
	if len(missed) == 1 {
		c.Train, c.Node = missed[0].Train, missed[0].Node
	}
	return c
}

func (g *gap) lostBundle(ticks []uint32) *Cause {
	what, last := fmt.Sprintf("the bundle of tick %d", ticks[0]), ticks[len(ticks)-1]
	if len(ticks) > 1 {
		what = fmt.Sprintf("the bundles of ticks %d to %d", ticks[0], last)
	}
	evidence := fmt.Sprintf("every tick has a bundle, and that of tick %d came", last+1)
	return g.lost(ticks[0], "bundle", what, g.others.AlsoMissed, evidence)
}

// absentEveryTickEvent names an event, such as the belts' diff, that all ticks have but the one with the gap.
func (g *gap) absentEveryTickEvent() string {
	const enoughTicks = 8
	ticks, last := map[string][]uint32{}, uint32(0)
	for _, event := range g.arrivals {
		if skipped, ok := event.(*protocol.Skipped); ok {
			ticks[event.Tag()], last = append(ticks[event.Tag()], skipped.ServerTick), max(last, skipped.ServerTick)
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(ticks)) {
		seen := slices.Compact(ticks[tag])
		if len(seen) >= max(enoughTicks, int(last-g.id.Tick())-2) && !slices.Contains(seen, g.missing.Tick()) {
			return strings.TrimPrefix(tag, "va:event:")
		}
	}
	return ""
}

// lostChange is for a gap after which the hashes are wrong: the id belonged to an event that changed something.
func (g *gap) lostChange() *Cause {
	unknown := &Cause{
		Kind: Unknown, Text: fmt.Sprintf("no hash shows whether the id %s belonged to an event", g.missing),
		Next: "a second bot would show whether others receive it, and --verify full whether it changes anything",
	}
	entries := g.inOrder(sortedByID(g.news))
	wrong := g.misnumberings(entries)
	if g.rails == nil || len(wrong) == 0 {
		return unknown
	}
	s := newStretch(g.start, entries, nil)
	if !s.hashFailed() {
		return unknown
	}
	if c := g.idsCause(entries, "ignoring the ids does not give the hashes"); wrong[0].id < wrong[0].want ||
		c.Lasting() {
		return c
	}
	bad, sort, changed := s.checks[s.firstBad], "trains", "a train"
	if bad.rails != s.ours[s.firstBad].rails {
		sort, changed = "rails", "the rails"
	}
	evidence := fmt.Sprintf("every hash before that id matches, and without it the hash of tick %d does not", bad.tick)
	what := fmt.Sprintf("the event %s, which changed %s", g.missing, changed)
	return g.lost(g.missing.Tick(), sort, what, g.others.AlsoMissed, evidence)
}
