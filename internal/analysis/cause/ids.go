package cause

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// news returns the arrivals that the start does not include, without those that came twice.
func (s *start) news() []protocol.Ordered {
	return filter(s.newsAndStrays(), func(event protocol.Ordered) bool { return idOf(event) > s.id })
}

// newsAndStrays also has the events that came among the news with an id that was long past.
func (s *start) newsAndStrays() (events []protocol.Ordered) {
	seen := map[buffer.TickUnifiedID][]protocol.Ordered{}
	for _, event := range s.arrivals {
		id := idOf(event)
		isCopy := func(other protocol.Ordered) bool { return reflect.DeepEqual(event, other) }
		if !slices.ContainsFunc(seen[id], isCopy) {
			seen[id] = append(seen[id][:min(len(seen[id]), 3)], event)
			if id > s.id || len(events) > 0 {
				events = append(events, event)
			}
		}
	}
	return events
}

// inOrder lays events out as they are listed, whatever their ids.
func (s *start) inOrder(events []protocol.Ordered) (entries []entry) {
	for _, event := range events {
		if bundle, ok := event.(*protocol.TickDiffBundle); ok && bundle.ServerTick > s.id.Tick() {
			entries = append(entries, entry{id: hashID(bundle), event: event, isHash: true})
		}
		entries = append(entries, entry{id: idOf(event), event: event})
	}
	return entries
}

func sortedByID(events []protocol.Ordered) []protocol.Ordered {
	byID := func(a, b protocol.Ordered) int { return cmp.Compare(idOf(a), idOf(b)) }
	return slices.SortedStableFunc(slices.Values(events), byID)
}

// misnumbering is an entry that does not have the id after the one before it.
type misnumbering struct {
	entry
	want buffer.TickUnifiedID
}

func (s *start) misnumberings(entries []entry) (all []misnumbering) {
	want := s.id + 1
	for _, e := range entries {
		if e.id != want {
			all = append(all, misnumbering{e, want})
		}
		switch {
		case e.isHash:
			want = buffer.NewTickUnifiedID(e.id.Tick()+1, 1)
		case e.id.Tick() == want.Tick():
			want = e.id + 1
		}
	}
	return all
}

func (e entry) sort() string {
	if _, isBundle := e.event.(*protocol.TickDiffBundle); !isBundle {
		return strings.TrimPrefix(e.event.Tag(), "va:event:")
	} else if e.isHash {
		return "hash"
	}
	return "diffs"
}

func (m misnumbering) String() string {
	what := "a " + m.sort() + " event"
	if m.isHash || m.sort() == "diffs" {
		what = fmt.Sprintf("the %s of tick %d", m.sort(), m.id.Tick())
	}
	return fmt.Sprintf("%s the id %s where the next id is %s", what, m.id, m.want)
}

// recurs reports whether entries of a sort are misnumbered as a rule, from the first that is: all of two or more, or a
// good part of many.
func recurs(sort string, wrong []misnumbering, entries []entry) bool {
	var bad []misnumbering
	for _, m := range wrong {
		if m.sort() == sort {
			bad = append(bad, m)
		}
	}
	all := 0
	for _, e := range entries {
		if e.sort() == sort && e.id.Tick() >= bad[0].id.Tick() {
			all++
		}
	}
	return (len(bad) >= 2 && len(bad) >= all) || (len(bad) >= 4 && 4*len(bad) >= all)
}

// idsCause words the misnumberings of a stream that is right in every other way. There has to be one.
func (s *start) idsCause(entries []entry, evidence string) *Cause {
	wrong := s.misnumberings(entries)
	first := wrong[0]
	c := &Cause{Kind: IDs, Rule: ruleID(IDs, first.sort()), Tick: new(first.want.Tick()), Evidence: evidence}
	c.clarity, c.related = solved, []string{c.Rule}
	c.Text = fmt.Sprintf("the server gave %s", first)
	sameTick := first.id.Tick() == first.want.Tick()
	given := slices.ContainsFunc(wrong, func(m misnumbering) bool { return m.id == first.want })
	switch {
	case recurs(first.sort(), wrong, entries):
		c.clarity = recurring
		c.Text = fmt.Sprintf("again and again, the server gives %s; ids start at 1 in each tick, and the hash takes "+
			"the tick's last", first)
		for _, m := range wrong {
			c.related = distinct(append(c.related, ruleID(IDs, m.sort())))
		}
	case sameTick && first.id > first.want && !given:
		c.Rule = skippedID
		c.Text = fmt.Sprintf("the server used up the id %s: no event came for it, and it gave %s", first.want, first)
	case sameTick && first.id < first.want && first.id.Seq() > 0:
		c.Text = fmt.Sprintf("the server used an id twice: it gave %s", first)
	}
	return c
}

// misorderedEvents is for a mismatch that goes away if the ids are not taken at their word.
func (s *search) misorderedEvents() *Cause {
	if s.agrees() || s.incident.Audit {
		return nil
	}
	// Wrong ids had an event dropped, or applied at the wrong time.
	if entries := s.inOrder(s.news()); len(s.misnumberings(entries)) > 0 {
		other := newStretch(s.start, entries, s.incident.Evidence.Reference)
		if other.agrees() && len(other.checks) > s.firstBad {
			return s.idsCause(entries, "the events give every hash in the order in which they came, whatever their ids")
		}
	}
	return s.lowWatermark()
}

// lowWatermark is for a mismatch that goes away if snapshots are taken to include all the events of their tick. The
// bot has then applied some of those twice.
func (s *search) lowWatermark() *Cause {
	point := s.endOfTick(int64(s.id.Tick()))
	if !s.fromSnapshot() || point <= 0 {
		return nil
	}
	later := *s.start
	later.id = s.entries[point-1].id
	references := []*reconcile.Snapshot{s.incident.Evidence.Reference}
	if reference := references[0]; reference != nil {
		references = append(references, nil) // the evidence may end inside the reference's tick
		if end := s.endOfTick(int64(reference.Trains.ServerTick)); end > 0 {
			references[1] = &reconcile.Snapshot{Rails: reference.Rails, Trains: new(*reference.Trains)}
			references[1].Trains.WatermarkTickSequenceID = s.entries[end-1].id.Seq()
		}
	}
	for _, reference := range references {
		if other := newStretch(&later, later.byID(), reference); other.agrees() && len(other.checks) > 0 {
			text := fmt.Sprintf("its state already includes %s, so a client applies that twice", later.id)
			return s.watermarkCause(text, fmt.Sprintf("going on from %s gives every hash", later.id))
		}
	}
	return nil
}

const watermarkAdvice = "give a snapshot the last id that was sent before it was taken, and number the bundles alike"

func (s *start) watermarkCause(why, evidence string) *Cause {
	return &Cause{
		Kind: IDs, Rule: wrongWatermark, Tick: new(s.id.Tick()), Evidence: evidence, traits: traits{clarity: named},
		Text: fmt.Sprintf("the snapshot's watermark %s is too low: %s", s.id, why), Next: watermarkAdvice,
	}
}
