package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/result"
)

func TestACheckPassesOnlyIfItReachedTheServerAndARulePassed(t *testing.T) {
	passed, failed, skipped := result.Check{Result: result.RulePassed}, result.Check{Result: result.RuleFailed},
		result.Check{Result: result.RuleSkipped}
	for want, runs := range map[Verdict][]result.Result{
		Pass:   {{Checks: []result.Check{passed, skipped}}},
		Failed: {{Checks: []result.Check{passed, failed}}},
		Broken: {{Unreachable: true, Checks: []result.Check{passed}}, {Checks: []result.Check{skipped}}},
	} {
		for _, run := range runs {
			assert.Equal(t, want, Decide(&run).Verdict, run)
		}
	}
}
