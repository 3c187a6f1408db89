package hunt

import (
	"slices"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/protocol"
)

// inTurnTicks is how far apart two actions on a train may be and still count as a pair.
const inTurnTicks = 20

// aim is something to try: an action or a pair of them, perhaps in a situation.
type aim struct {
	// situation is an index, or -1 for any.
	situation int8
	// second is -1 for one action alone.
	first, second int8
	// gap is the ticks between a pair, up to laterGap.
	gap int8
}

const laterGap = 3

// aims counts how often each has been planned. The explorer steers by this, and not by what the server took, so that
// it does not keep trying what cannot be done.
type aims map[aim]int32

type count struct{ taken, refused int }

func (c *count) add(taken bool) {
	if taken {
		c.taken++
	} else {
		c.refused++
	}
}

// reach is the map of what the server has answered.
type reach struct {
	situations      [numSituations][numActions]count
	sameTick, later [numActions][numActions]count
}

// sighting is a train at a tick.
type sighting struct {
	train protocol.GUID
	tick  int
}

// add takes in the steps of an episode, and the situations of its trains.
func (r *reach) add(steps []step, seen map[sighting]situations) {
	answered := func(s *step) bool { return s.outcome != scenario.Unanswered }
	for i := range steps {
		s := &steps[i]
		if !answered(s) {
			continue
		}
		in := seen[sighting{s.trainID, s.tick}]
		for j := i + 1; j < len(steps) && steps[j].tick == s.tick; j++ {
			if steps[j].action == rejoin {
				in |= duringJoin
			}
		}
		for j := i - 1; j >= 0 && steps[j].tick >= s.tick-inTurnTicks; j-- {
			before := &steps[j]
			if before.action == rejoin && before.ended > s.tick {
				in |= duringJoin
			}
			pairs := &r.later
			if before.tick == s.tick {
				pairs = &r.sameTick
			}
			if before.train == s.train && answered(before) {
				pairs[before.action][s.action].add(before.outcome == scenario.Taken && s.outcome == scenario.Taken)
			}
		}
		for situation := range in.each() {
			r.situations[situation][s.action].add(s.outcome == scenario.Taken)
		}
	}
}

func (r *reach) tookAny() bool {
	return slices.ContainsFunc([]action{ride, autoRunOn, autoRunOff, timetable, attachTail, removeTail}, func(a action) bool {
		return slices.ContainsFunc(r.situations[:], func(row [numActions]count) bool { return row[a].taken > 0 })
	})
}

func (r *reach) explored() (e result.Explored) {
	row := func(name string, counts *[numActions]count) result.MapRow {
		row := result.MapRow{Name: name}
		for _, c := range counts {
			row.Taken, row.Refused = append(row.Taken, c.taken), append(row.Refused, c.refused)
		}
		return row
	}
	for i, name := range situationNames {
		e.Situations = append(e.Situations, row(name, &r.situations[i]))
	}
	for a := range numActions {
		e.Actions = append(e.Actions, a.String())
		e.SameTick, e.Later = append(e.SameTick, row(a.String(), &r.sameTick[a])), append(e.Later, row(a.String(), &r.later[a]))
	}
	return e
}
