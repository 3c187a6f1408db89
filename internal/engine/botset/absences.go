package botset

import (
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

const maxAbsences = 1000

// absences lists the times that the server was away.
type absences struct {
	list    []result.Absence
	omitted int
	// out counts the bots that are away, and since is when it was last zero.
	out   int
	since time.Time
}

// gone reports whether this bot begins an absence. It does if no other is out, or if it has already come back from the
// latest: the server was there, then, although some bots had yet to try again. hungUp is why the bot itself ended the
// connection, if it did, and backFrom is what back last gave it.
func (a *absences) gone(from time.Time, hungUp reconcile.Kind, backFrom int) bool {
	begins := a.out == 0 || backFrom == a.omitted+len(a.list)
	if begins && len(a.list) > 0 {
		last := &a.list[len(a.list)-1]
		end := last.From.Add(last.Length())
		if a.out > 0 {
			last.To = &end
		}
		from = from.Add(max(0, end.Sub(from))) // one silence can outlast several connections
	}
	if a.out == 0 {
		a.since = from
	}
	if begins {
		if len(a.list) == maxAbsences {
			a.list, a.omitted = append(a.list[:0], a.list[1:]...), a.omitted+1
		}
		a.list = append(a.list, result.Absence{From: from.UTC(), Bots: a.out, HungUp: hungUp})
	}
	a.out++
	a.list[len(a.list)-1].Bots++
	return begins
}

// back returns the number of the absence that the bot is back from.
func (a *absences) back(now time.Time) int {
	a.giveUp(now)
	if a.out == 0 {
		a.list[len(a.list)-1].To = new(now.UTC())
	}
	return a.omitted + len(a.list)
}

func (a *absences) giveUp(now time.Time) {
	a.out--
	a.list[len(a.list)-1].LastedUntil(now)
}

// all returns a copy of the list, in which one that goes on has its length so far.
func (a *absences) all(now time.Time) []result.Absence {
	list := slices.Clone(a.list)
	if a.out > 0 {
		list[len(list)-1].LastedUntil(now)
	}
	return list
}

func (a *absences) latest() result.Absence { return a.list[len(a.list)-1] }

func (a *absences) setRecording(from time.Time, path string) {
	if at := slices.IndexFunc(a.list, func(one result.Absence) bool { return one.From.Equal(from) }); at >= 0 {
		a.list[at].Recording = path
	}
}
