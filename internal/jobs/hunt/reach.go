package hunt

import (
	"slices"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/action"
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
	situations      [numSituations][numKinds]count
	sameTick, later [numKinds][numKinds]count
}

type trainAtTick struct {
	train protocol.GUID
	tick  int
}

// add takes in the steps of an episode, and the situations of its trains.
func (r *reach) add(steps []step, seen map[trainAtTick]situations) {
	for i := range steps {
		s := &steps[i]
		if s.outcome == action.Unanswered {
			continue
		}
		in := seen[trainAtTick{s.trainID, s.Tick}]
		for j := i + 1; j < len(steps) && steps[j].Tick == s.Tick; j++ {
			if steps[j].kind == rejoin {
				in |= duringJoin
			}
		}
		for j := i - 1; j >= 0 && steps[j].Tick >= s.Tick-inTurnTicks; j-- {
			if steps[j].kind == rejoin && steps[j].ended > s.Tick {
				in |= duringJoin
			}
			r.addPair(&steps[j], s)
		}
		for situation := range in.each() {
			r.situations[situation][s.kind].add(s.outcome == action.Taken)
		}
	}
}

func (r *reach) addPair(first, second *step) {
	pairs := &r.later
	if first.Tick == second.Tick {
		pairs = &r.sameTick
	}
	if first.train == second.train && first.outcome != action.Unanswered {
		pairs[first.kind][second.kind].add(first.outcome == action.Taken && second.outcome == action.Taken)
	}
}

func (r *reach) tookAny() bool {
	atTrain := []kind{ride, autoRunOn, autoRunOff, timetable, attachTail, removeTail}
	return slices.ContainsFunc(atTrain, func(a kind) bool {
		return slices.ContainsFunc(r.situations[:], func(row [numKinds]count) bool { return row[a].taken > 0 })
	})
}

func (r *reach) explored() (e result.Explored) {
	row := func(name string, counts *[numKinds]count) result.MapRow {
		row := result.MapRow{Name: name}
		for _, c := range counts {
			row.Taken, row.Refused = append(row.Taken, c.taken), append(row.Refused, c.refused)
		}
		return row
	}
	for i, name := range situationNames {
		e.Situations = append(e.Situations, row(name, &r.situations[i]))
	}
	for a := range numKinds {
		e.Actions = append(e.Actions, a.String())
		e.SameTick = append(e.SameTick, row(a.String(), &r.sameTick[a]))
		e.Later = append(e.Later, row(a.String(), &r.later[a]))
	}
	return e
}
