package result

import (
	"slices"

	"example.com/trainbot/internal/analysis/cause"
)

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

// Causes lists the known causes of the incidents and the checks.
func (r *Result) Causes() []*cause.Cause {
	var causes []*cause.Cause
	for i := range r.Incidents {
		causes = append(causes, r.Incidents[i].Cause)
	}
	for _, check := range r.Checks {
		causes = append(causes, check.Cause)
	}
	return slices.DeleteFunc(causes, func(c *cause.Cause) bool { return !c.Known() })
}
