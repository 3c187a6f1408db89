package result

import "example.com/trainbot/internal/analysis/cause"

// Outcome is what became of one rule of trainbot check.
type Outcome string

// The outcomes of a rule.
const (
	RulePassed  Outcome = "passed"
	RuleFailed  Outcome = "failed"
	RuleSkipped Outcome = "skipped"
)

// Check is one rule and what was found for it.
type Check struct {
	Rule   string  `json:"rule"`
	Result Outcome `json:"result"`
	// Text is the evidence for a pass, the reason for a skip, or what is wrong.
	Text string `json:"-"`
	// Path, Expected and Received belong to a failure. Path is empty if no one field is at fault.
	Path     string       `json:"path,omitempty"`
	Expected string       `json:"expected,omitempty"`
	Received string       `json:"received,omitempty"`
	Cause    *cause.Cause `json:"cause,omitempty"`
	// Known is set if the rule is skipped because the user has accepted its cause.
	Known bool `json:"known,omitempty"`
	// Manual is the page and section that state the rule.
	Manual string `json:"manual"`
	// Detail is all of the above in one line. The summary fills it in.
	Detail string `json:"detail"`
}

// Checks is one examination of a server.
type Checks []Check

// Count returns how many rules had an outcome.
func (checks Checks) Count(outcome Outcome) (n int) {
	for _, c := range checks {
		if c.Result == outcome {
			n++
		}
	}
	return n
}
