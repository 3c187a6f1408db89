package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/observe"
)

func TestACheckPassesOnlyIfItReachedTheServerAndARulePassed(t *testing.T) {
	passed, failed, skipped := observe.Check{Result: observe.RulePassed}, observe.Check{Result: observe.RuleFailed}, observe.Check{Result: observe.RuleSkipped}
	for want, runs := range map[Verdict][]observe.CheckRun{
		Pass:   {{Reached: true, Checks: []observe.Check{passed, skipped}}},
		Failed: {{Reached: true, Checks: []observe.Check{passed, failed}}},
		Broken: {{Checks: []observe.Check{passed}}, {Reached: true, Checks: []observe.Check{skipped}}},
	} {
		for _, run := range runs {
			assert.Equal(t, want, Decide(&observe.Result{Check: &run}).Verdict, run)
		}
	}
}
