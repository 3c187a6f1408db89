package botset

import (
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/result"
)

const maxAbsences = 1000

// absences lists the times that the server was away.
type absences struct {
	list    []result.Absence
	omitted int
	out     int
}

// gone reports whether this bot is the first of an absence.
func (a *absences) gone(now time.Time) bool {
	a.out++
	if a.out == 1 {
		if len(a.list) == maxAbsences {
			a.list, a.omitted = append(a.list[:0], a.list[1:]...), a.omitted+1
		}
		a.list = append(a.list, result.Absence{From: now.UTC()})
	}
	a.list[len(a.list)-1].Bots++
	return a.out == 1
}

func (a *absences) back(now time.Time) {
	a.out--
	if a.out == 0 {
		a.list[len(a.list)-1].To = new(now.UTC())
	}
}

func (a *absences) giveUp() { a.out-- }

func (a *absences) latest() result.Absence { return a.list[len(a.list)-1] }

func (a *absences) setRecording(from time.Time, path string) {
	if at := slices.IndexFunc(a.list, func(one result.Absence) bool { return one.From.Equal(from) }); at >= 0 {
		a.list[at].Recording = path
	}
}
