package result

import (
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// The scopes of a desync: who differed from the server.
const (
	ScopeAll         = "all_bots"
	ScopeLateJoiners = "late_joiners"
	ScopeOne         = "one_bot"
	ScopeSome        = "some_bots"
)

// Incident is one fault, however many bots met it. Its JSON form is part of the summary.
type Incident struct {
	reconcile.Incident
	// Cause is nil for an incident that is no disagreement, and while the search is still going on.
	Cause *cause.Cause `json:"cause,omitempty"`

	Time time.Time `json:"time"`
	Bots int       `json:"bots"`
	// Bot is the one that the diff and the recording come from.
	Bot   string `json:"bot,omitempty"`
	Scope string `json:"scope,omitempty"`
	// Count is how often it happened, and Ticks has the first bad tick of the first and the latest times.
	Count int      `json:"count,omitempty"`
	Ticks []uint32 `json:"ticks,omitempty"`
	// Repeats counts how often a bot met it again.
	Repeats int `json:"repeats,omitempty"`
	// Physics is set if the cause is in the motion step.
	Physics   bool   `json:"physics,omitempty"`
	Expected  bool   `json:"expected,omitempty"`
	Recording string `json:"recording,omitempty"`
	// Known is set if the user has accepted the rule of its cause.
	Known bool `json:"known,omitempty"`
	// Against is set if a states file differed, to its name. What is called the server's is then that file's.
	Against string `json:"against,omitempty"`
	// Starved is set if a shortage of trainbot's own could explain it.
	Starved bool `json:"trainbot_starved,omitempty"`

	// Rails is the server's track when the diff was taken, for the first few incidents.
	Rails *protocol.RailGraph `json:"-"`
}

// Counts reports whether the incident is held against the server.
func (i *Incident) Counts() bool { return !i.Expected && !i.Known }

// KnownRules are those of bugs that have been filed.
type KnownRules []string

// Accept reports whether a cause, which may be nil, has one of the rules or a narrower one.
func (known KnownRules) Accept(c *cause.Cause) bool { return slices.ContainsFunc(known, c.Matches) }

// HasKnown reports whether any incident is of a known bug.
func (r *Result) HasKnown() bool {
	return slices.ContainsFunc(r.Incidents, func(i Incident) bool { return i.Known })
}

// ExcuseKnown takes the time that known bugs cost out of the coverage. Any other desync fails the run anyway.
func (r *Result) ExcuseKnown() {
	if !r.HasKnown() || r.Coverage == nil {
		return
	}
	r.Coverage = new(r.Coverage.withoutDesyncs())
	for name, group := range r.Groups {
		group.Coverage = group.Coverage.withoutDesyncs()
		r.Groups[name] = group
	}
}

func (c Coverage) withoutDesyncs() Coverage {
	excused := c.Resyncing + c.InGaps
	c.Joining, c.Stuck = c.Joining-c.Resyncing, c.Stuck-c.InGaps
	c.Own, c.Left = c.Own+excused, c.Left+excused
	c.Resyncing, c.InGaps = 0, 0
	return c
}

// AcceptInChecks turns each rule of trainbot check that failed for a known bug into one that was skipped.
func (r *Result) AcceptInChecks(known KnownRules) {
	r.Plan.Known = known
	for i := range r.Checks {
		if check := &r.Checks[i]; check.Result == RuleFailed && known.Accept(check.Cause) {
			check.Result, check.Known = RuleSkipped, true
			check.Text = "it fails for the known bug " + check.Cause.Rule + ": " + check.Cause.Text
		}
	}
}
