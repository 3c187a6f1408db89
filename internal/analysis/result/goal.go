package result

import (
	"cmp"
	"slices"
)

// Goal is one kind of thing that a command set out to check, and how much of it was. The verdict holds every goal
// to one rule. Its JSON form is part of the summary.
type Goal struct {
	// What is a plural noun, such as "audits".
	What    string `json:"what"`
	Planned int    `json:"planned"`
	// Checked counts those that were judged, whether or not they held.
	Checked int `json:"checked"`
	// Withheld counts those that the server kept from being checked. The rest were missed through trainbot, the
	// user or a damaged file.
	Withheld int `json:"withheld"`
	// All is set if a pass needs every one, and not only the share of --min-coverage.
	All bool `json:"all,omitempty"`
	// Why is the reason for the first that was missed.
	Why string `json:"why,omitempty"`
}

// Goals has one entry for each kind of thing.
type Goals []Goal

// With returns the goals with more counted in. It leaves out what was never planned, and does not change the receiver.
func (goals Goals) With(more ...Goal) Goals {
	goals = slices.Clone(goals)
	for _, g := range more {
		if at := slices.IndexFunc(goals, func(have Goal) bool { return have.What == g.What }); at >= 0 {
			sum := &goals[at]
			sum.Planned, sum.Checked = sum.Planned+g.Planned, sum.Checked+g.Checked
			sum.Withheld, sum.Why = sum.Withheld+g.Withheld, cmp.Or(sum.Why, g.Why)
		} else if g.Planned > 0 {
			goals = append(goals, g)
		}
	}
	return goals
}
