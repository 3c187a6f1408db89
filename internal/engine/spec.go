// Package engine carries out runs. Load tests, soak runs, scenarios and the Locust worker are all one run, and differ
// only in the target, in who sets the number of bots, and in when to stop.
package engine

import (
	"context"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/dial"
	"example.com/trainbot/internal/bots/scenario"
)

// Spec describes a run.
//
// The number of bots is set by the first of these that is there: Search, Shape, Steered, and the roles of Scenario.
// The run ends after Duration, when its bots have all ended, when the search or the scenario is done, or on Stop.
type Spec struct {
	Target Target

	// Bot is the options that every bot starts from. Its Name is the prefix of their names. Its hooks and its Dial
	// are kept, and so are those that a behaviour sets.
	Bot        client.Options
	Group      client.GroupOptions
	Behaviours []behaviour.Behaviour
	// Scenario gives the bots their roles. Where something else sets their number, the roles are mixed by weight.
	Scenario *scenario.Scenario
	// MasterFolder is the server's mods/<mod>/master, from which a scenario's building steps take their ids.
	MasterFolder string

	// Groups names the groups of bots whose links are impaired, and GroupOf gives a bot's group or "".
	Groups  []string
	GroupOf func(index int) string
	// SourceAddresses is how many local addresses the bots' Dial spreads them over, for the limit on ports.
	SourceAddresses int
	// ConnectProbe, if set, does for the probe what a behaviour does to the Dial of each bot.
	ConnectProbe func(firstBot string, options *client.Options)
	// Admit, if set, may refuse a number of bots before they are started.
	Admit func(bots int) error

	Search *Search
	Shape  Shape
	// Steered leaves the number of bots to Run.Resize.
	Steered bool

	// Duration is zero for a run with no set length.
	Duration time.Duration
	// Storms are the times at which every connection is cut.
	Storms     []time.Duration
	Thresholds []metrics.Threshold
	// AbortOnFail ends the run at the first threshold that fails.
	AbortOnFail bool
	// MinCoverage is nil for the default.
	MinCoverage *float64

	// Known are the rules of bugs that have been filed. Their incidents do not decide the verdict.
	Known result.KnownRules

	// OutDir takes a recording for each incident. With "", none is written.
	OutDir string
	// RecordExpected also saves the incidents that a scenario expects.
	RecordExpected bool
	// RecordTo names a file for all that the first bot receives.
	RecordTo string

	// Warnings are known before the run starts.
	Warnings []string
	// Observers add to each result what a behaviour has counted.
	Observers []func(*result.Result)
	Hooks     Hooks

	// Sleep waits for the timer by which the engine sees its own pauses. Nil means the wall clock.
	Sleep func(context.Context, time.Duration)
	// NoTurns keeps scripted bots from waiting for their turn within a tick, which virtual time cannot do.
	NoTurns bool
	// LeapsPastFaults lets a stepped server run several ticks at once although a fault is planted in it.
	LeapsPastFaults bool
}

// Connect makes the bots connect by a plan, and takes the target's URL from it, which has no secrets.
func (s *Spec) Connect(plan *dial.Plan) {
	run := plan.NewRun()
	s.Target.URL, s.Groups = plan.URL(), plan.Groups()
	s.Admit, s.GroupOf, s.ConnectProbe = run.Admit, run.GroupOf, run.AttachProbe
	s.Behaviours, s.Observers = append(s.Behaviours, run.Attach), append(s.Observers, run.Observe)
}

// Hooks tell the owner of a run what is happening. Any may be nil, and none may block.
type Hooks struct {
	// Incident and Warning run once for each new one, and Note for each line worth logging, on any goroutine.
	Incident func(result.Incident)
	Warning  func(string)
	Note     func(string)

	// The rest run on the engine's goroutine. Interval sees the metrics of each second, and may not keep them.
	Interval func(*metrics.Window)
	// Progress sees the run so far, once a second and after each new incident.
	Progress func(result.Result)
	// Step runs as each step of a search is judged.
	Step func(result.Step)
}

func call[T any](hook func(T), value T) {
	if hook != nil {
		hook(value)
	}
}
