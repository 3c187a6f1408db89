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
func (s *start) news() (events []protocol.Ordered) {
	seen := map[buffer.TickUnifiedID][]protocol.Ordered{}
	for _, event := range s.arrivals {
		id := idOf(event)
		if id > s.id && !slices.ContainsFunc(seen[id], func(other protocol.Ordered) bool { return reflect.DeepEqual(event, other) }) {
			events, seen[id] = append(events, event), append(seen[id][:min(len(seen[id]), 3)], event)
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
	return slices.SortedStableFunc(slices.Values(events), func(a, b protocol.Ordered) int { return cmp.Compare(idOf(a), idOf(b)) })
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
		case e.id.Tick() == want.Tick() || e.step != nil:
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
	cause := &Cause{Kind: IDs, Tick: new(first.want.Tick()), Evidence: evidence}
	var examples, sorts, tried []string
	for _, m := range wrong {
		if slices.Contains(tried, m.sort()) {
			continue
		}
		if tried = append(tried, m.sort()); recurs(m.sort(), wrong, entries) && (m.sort() == first.sort() || len(sorts) > 0) {
			examples, sorts = append(examples, m.String()), append(sorts, m.sort())
			cause.rules = append(cause.rules, "the ids of "+m.sort())
		}
	}
	if last := entries[len(entries)-1]; len(sorts) == 0 && last.id.Tick() <= first.id.Tick()+1 {
		cause.rules = []string{"the ids of " + first.sort()} // the evidence ends before it could recur
	}
	cause.patterns = idPatterns(entries, first, wrong)
	switch {
	case len(sorts) > 0:
		cause.Rule = cause.rules[0]
		cause.Text = fmt.Sprintf("again and again, the server gives %s; ids start at 1 in each tick, and the hash takes the tick's last",
			strings.Join(firstFew(examples), ", and "))
	case first.id.Tick() == first.want.Tick() && first.id > first.want && !slices.ContainsFunc(wrong, func(m misnumbering) bool { return m.id == first.want }):
		cause.Text = fmt.Sprintf("the server used up the id %s without sending an event for it, and gave %s", first.want, first)
	case first.id.Tick() == first.want.Tick() && first.id < first.want && first.id.Seq() > 0:
		cause.Text = fmt.Sprintf("the server used an id twice: it gave %s", first)
	default:
		cause.Text = fmt.Sprintf("the server gave %s", first)
	}
	return cause
}

// reorderedCause is for a mismatch that goes away if events are applied in the order in which they came. Their ids
// then had one of them dropped, or applied at the wrong time.
func (s *search) reorderedCause() *Cause {
	entries := s.inOrder(s.news())
	if len(s.misnumberings(entries)) == 0 {
		return nil
	}
	other := newSearch(newTimeline(s.start, entries, s.incident.Evidence.Reference), s.incident, s.data)
	if !other.agrees() || len(other.checks) <= s.firstBad {
		return nil
	}
	other.firstBad = s.firstBad
	return s.idsCause(entries, "applying the events in the order in which they came, whatever their ids, "+other.reproduced(new(explanation)))
}

// watermarkCause is for a mismatch that goes away if snapshots are taken to include all the events of their tick. The
// bot has then applied some of those twice.
func (s *search) watermarkCause() *Cause {
	if !s.fromSnapshot() || len(s.entries) == 0 || s.entries[0].isHash || s.entries[0].id.Tick() != s.id.Tick() {
		return nil
	}
	lastOf := func(tick uint32) (id buffer.TickUnifiedID, found bool) {
		if point := s.endOfTick(int64(tick)); point > 0 {
			return s.entries[point-1].id, true
		}
		return 0, false
	}
	later, reference := *s.start, s.incident.Evidence.Reference
	var found bool
	if later.id, found = lastOf(s.id.Tick()); !found {
		return nil
	}
	references := []*reconcile.Snapshot{reference}
	if reference != nil {
		if last, found := lastOf(reference.Trains.ServerTick); found {
			trains := *reference.Trains
			trains.WatermarkTickSequenceID = last.Seq()
			references = append(references, &reconcile.Snapshot{Rails: reference.Rails, Trains: &trains})
		} else {
			references = append(references, nil) // the evidence ends inside that tick
		}
	}
	for _, reference := range references {
		if other := newSearch(newTimeline(&later, later.byID(), reference), s.incident, s.data); other.agrees() && len(other.checks) > 0 {
			other.firstBad = 0
			return &Cause{
				Kind: IDs, Tick: new(s.id.Tick()), Rule: wrongWatermark, Evidence: "going on from " + later.id.String() + " " + other.reproduced(new(explanation)),
				Text: fmt.Sprintf("the snapshot's watermark %s is too low: its state already includes %s, so a client applies that twice", s.id, later.id),
			}
		}
	}
	return nil
}
