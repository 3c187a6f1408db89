package result

import "example.com/trainbot/internal/analysis/cause"

// Hunt is what a hunt found and what it tried. Its JSON form is part of the summary.
type Hunt struct {
	Findings []Finding `json:"findings"`
	Explored Explored  `json:"explored"`
	// Shrinking is how many steps the repro in hand has, or zero while the hunt explores.
	Shrinking int `json:"-"`
}

// Finding is one cause, with the shortest scenario that brought it about.
type Finding struct {
	// Scenario, Recording and ServerOutput are paths.
	Scenario     string `json:"scenario"`
	Recording    string `json:"recording,omitempty"`
	ServerOutput string `json:"server_output,omitempty"`
	// PlayFlags are what trainbot play needs beside the scenario.
	PlayFlags string `json:"-"`
	// Cause is never nil: an incident that has none, such as a crash, is described by an unknown one.
	Cause *cause.Cause `json:"cause"`
	// Text is the scenario's bots and their steps.
	Text string `json:"-"`

	Steps int `json:"steps"`
	// StepsAtFirst is how many steps the episode had taken by the time of the incident.
	StepsAtFirst int `json:"steps_at_first"`
	// Reproduced is the share of Plays in which the scenario gave the same cause.
	Reproduced float64 `json:"reproduced"`
	Plays      int     `json:"plays"`
	// Shrunk is false if the hunt ended while there were still shorter scenarios to try.
	Shrunk bool `json:"shrunk"`
	// FoundAfter and DoneAfter are seconds from the start of the hunt.
	FoundAfter float64 `json:"found_after"`
	DoneAfter  float64 `json:"done_after"`

	// Incident is an index into the result's.
	Incident int `json:"incident"`
}

// Explored is the map of what a hunt's bots have done.
type Explored struct {
	Episodes int `json:"episodes"`
	// Trials counts the further runs that shrank and replayed the findings.
	Trials int `json:"trials"`
	// States counts the situations, and pairs of them, that a train has been in. Deepest is the latest tick at which
	// an episode came upon one.
	States  int `json:"states"`
	Deepest int `json:"deepest_tick"`
	// Situations has a row for each situation of a train. SameTick and Later have one for each first action of a pair.
	// All have a column for each action.
	Actions    []string   `json:"actions"`
	Situations []MapRow   `json:"situations"`
	SameTick   []MapRow   `json:"same_tick"`
	Later      []MapRow   `json:"later"`
	NotReached []EmptyRow `json:"not_reached"`
}

// EmptyRow is a situation or an action of which the map has nothing.
type EmptyRow struct {
	Name string `json:"name"`
	Why  string `json:"why"`
}

// MapRow counts, for each action, how often the server took it and how often it refused it.
type MapRow struct {
	Name    string `json:"name"`
	Taken   []int  `json:"taken"`
	Refused []int  `json:"refused"`
}

// Reached counts the cells of some rows in which an action was sent, and all their cells.
func Reached(rows []MapRow) (reached, cells int) {
	for _, row := range rows {
		for i := range row.Taken {
			cells++
			if row.Taken[i]+row.Refused[i] > 0 {
				reached++
			}
		}
	}
	return reached, cells
}
