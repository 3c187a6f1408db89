package swarm

import "time"

const maxAbsences = 1000

// Absence is one time that the server was away: from the first lost connection until all those bots were back.
type Absence struct {
	From time.Time `json:"from"`
	// To is nil if some never came back.
	To   *time.Time `json:"to"`
	Bots int        `json:"bots"`
}

type absences struct {
	list    []Absence
	omitted int
	out     int
}

func (a *absences) gone(now time.Time) {
	if a.out++; a.out == 1 {
		if len(a.list) == maxAbsences {
			a.list, a.omitted = append(a.list[:0], a.list[1:]...), a.omitted+1
		}
		a.list = append(a.list, Absence{From: now.UTC()})
	}
	a.list[len(a.list)-1].Bots++
}

func (a *absences) back(now time.Time) {
	if a.out--; a.out == 0 {
		a.list[len(a.list)-1].To = new(now.UTC())
	}
}

func (a *absences) giveUp() { a.out-- }
