package hunt

import (
	"slices"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/action"
)

// inTurnTicks is how far apart two actions on a train may be and still count as a pair.
const inTurnTicks = 20

// aim is something to try in a state: any action, one action or a pair of them.
type aim struct {
	state         state
	first, second kind
	// gap is the ticks between a pair, up to laterGap.
	gap int8
}

const laterGap = 3

var anyState = state{-1, -1}

func aimAt(s state) aim { return aim{s, noKind, noKind, 0} }

// aims counts how often each has been planned. The explorer steers by this, and not by what the server took, so that
// it does not keep trying what cannot be done.
type aims map[aim]int

type count struct{ taken, refused int }

func (c *count) add(taken bool) {
	if taken {
		c.taken++
	} else {
		c.refused++
	}
}

type counts [numKinds]count

// reach is the map of what the server has answered.
type reach struct {
	situations      [numSituations]counts
	sameTick, later [numKinds]counts
	// planned and answered have the kinds that were so at a train, and states those that a train has been in.
	planned, answered [numKinds]bool
	states            map[state]bool
	deepest           int
}

// add takes in the steps that an episode added to its way.
func (r *reach) add(e *explorer) {
	for _, w := range e.reached {
		for s := range w.in.states() {
			if !r.states[s] {
				r.states[s], r.deepest = true, max(r.deepest, w.tick)
			}
		}
	}
	for a := range e.aimed {
		if a.first != noKind {
			r.planned[a.first] = true
		}
	}
	steps := slices.DeleteFunc(e.runner.sent(),
		func(s step) bool { return s.Tick <= e.from().tick || s.outcome == action.Unanswered })
	for i, s := range steps {
		for j := i - 1; j >= 0 && steps[j].Tick >= s.Tick-inTurnTicks; j-- {
			r.addPair(&steps[j], &s)
		}
		for situation := range s.in.each() {
			r.situations[situation][s.kind].add(s.outcome == action.Taken)
			r.answered[s.kind] = true
		}
	}
}

func (r *reach) addPair(first, second *step) {
	pairs := &r.later
	if first.Tick == second.Tick {
		pairs = &r.sameTick
	}
	if first.train == second.train {
		pairs[first.kind][second.kind].add(first.outcome == action.Taken && second.outcome == action.Taken)
	}
}

func (r *reach) tookAny() bool {
	atTrain := []kind{ride, autoRunOn, autoRunOff, timetable, attachTail, removeTail}
	return slices.ContainsFunc(atTrain, func(a kind) bool {
		return slices.ContainsFunc(r.situations[:], func(row counts) bool { return row[a].taken > 0 })
	})
}

func (c *counts) row(name string) result.MapRow {
	row := result.MapRow{Name: name}
	for _, cell := range c {
		row.Taken, row.Refused = append(row.Taken, cell.taken), append(row.Refused, cell.refused)
	}
	return row
}

func (r *reach) explored(lacking []action.Verb) result.Explored {
	e := result.Explored{States: len(r.states), Deepest: r.deepest, NotReached: []result.EmptyRow{}}
	for i, situation := range &allSituations {
		e.Situations = append(e.Situations, r.situations[i].row(situation.name))
		if r.situations[i] == (counts{}) {
			e.NotReached = append(e.NotReached, result.EmptyRow{Name: situation.name, Why: r.whyNotIn(int8(i))})
		}
	}
	for k := range numKinds {
		e.Actions = append(e.Actions, k.String())
		e.SameTick = append(e.SameTick, r.sameTick[k].row(k.String()))
		e.Later = append(e.Later, r.later[k].row(k.String()))
		if !r.answered[k] {
			e.NotReached = append(e.NotReached, result.EmptyRow{Name: k.String(), Why: r.whyNotTaken(k, lacking)})
		}
	}
	return e
}

func (r *reach) whyNotIn(situation int8) string {
	switch needs := allSituations[situation].needs; {
	case r.states[state{situation, situation}]:
		return "a train was so, but the hunt ended before a bot acted at one"
	case needs != "":
		return "no train was ever so; that needs " + needs + ", or a longer hunt"
	}
	return "no train was so by the end of the hunt"
}

func (r *reach) whyNotTaken(k kind, lacking []action.Verb) string {
	switch {
	case slices.Contains(lacking, k.verb()):
		return "this wire has no such request"
	case !r.planned[k]:
		return "the hunt ended before it was tried at a train"
	case kinds[k].NeedsMod():
		return "it was tried, and never answered; it needs the server's master data from --train-data"
	}
	return "it was tried, but the world had no place for it or no answer came"
}
