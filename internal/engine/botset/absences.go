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
	out     int
}

// gone reports whether this bot is the first of an absence. hungUp is why the bot itself ended the connection, if it
// did. counted is the bot's note of its last absence, by which it counts once however often it is cut off.
func (a *absences) gone(from time.Time, hungUp reconcile.Kind, counted *int) bool {
	a.out++
	if a.out == 1 {
		if len(a.list) > 0 { // one silence can outlast several connections
			last := a.latest()
			from = from.Add(max(0, last.From.Add(last.Length()).Sub(from)))
		}
		if len(a.list) == maxAbsences {
			a.list, a.omitted = append(a.list[:0], a.list[1:]...), a.omitted+1
		}
		a.list = append(a.list, result.Absence{From: from.UTC(), HungUp: hungUp})
	}
	if number := a.omitted + len(a.list); *counted != number {
		*counted = number
		a.list[len(a.list)-1].Bots++
	}
	return a.out == 1
}

func (a *absences) back(now time.Time) {
	a.giveUp(now)
	if a.out == 0 {
		a.list[len(a.list)-1].To = new(now.UTC())
	}
}

func (a *absences) giveUp(now time.Time) {
	a.out--
	a.list[len(a.list)-1].LastedUntil(now)
}

// all returns a copy of the list, in which one that goes on has its length so far.
func (a *absences) all(now time.Time) []result.Absence {
	if a.out > 0 {
		a.list[len(a.list)-1].LastedUntil(now)
	}
	return slices.Clone(a.list)
}

func (a *absences) latest() result.Absence { return a.list[len(a.list)-1] }

func (a *absences) setRecording(from time.Time, path string) {
	if at := slices.IndexFunc(a.list, func(one result.Absence) bool { return one.From.Equal(from) }); at >= 0 {
		a.list[at].Recording = path
	}
}
