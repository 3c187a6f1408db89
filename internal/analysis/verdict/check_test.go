package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/result"
)

func TestACheckPassesOnlyIfItReachedTheServerAndARulePassed(t *testing.T) {
	passed, failed, skipped := result.Check{Result: result.RulePassed}, result.Check{Result: result.RuleFailed},
		result.Check{Result: result.RuleSkipped}
	for want, runs := range map[Verdict][]result.CheckRun{
		Pass:   {{Reached: true, Checks: []result.Check{passed, skipped}}},
		Failed: {{Reached: true, Checks: []result.Check{passed, failed}}},
		Broken: {{Checks: []result.Check{passed}}, {Reached: true, Checks: []result.Check{skipped}}},
	} {
		for _, run := range runs {
			assert.Equal(t, want, Decide(&result.Result{Check: &run}).Verdict, run)
		}
	}
}
