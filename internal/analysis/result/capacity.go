package result

import "example.com/trainbot/internal/analysis/metrics"

// What can end a search for capacity.
const (
	EndedByThreshold   = "threshold"
	EndedByStall       = "stall"
	EndedByCoverage    = "coverage"
	EndedByCeiling     = "ceiling"
	EndedByTrainbot    = "trainbot"
	EndedByInterrupted = "interrupted"
)

// Capacity is the outcome of a search. Its JSON form is part of the summary.
type Capacity struct {
	// Bots is the highest count that held, or 0.
	Bots    int    `json:"bots"`
	EndedBy string `json:"ended_by"`
	Steps   []Step `json:"steps"`
}

// Step is one count of bots, judged on its own samples.
type Step struct {
	Bots int  `json:"bots"`
	Held bool `json:"held"`
	// Served is set if every bot was joined and getting checked ticks throughout. A step cannot hold without it.
	Served     bool              `json:"served"`
	Thresholds []metrics.Outcome `json:"thresholds"`
	// ShortOf is what trainbot lacked during the step.
	ShortOf string `json:"trainbot_short_of,omitempty"`
}
