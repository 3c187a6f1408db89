package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
)

func TestAddedDelayFailsOnlyAThresholdThatNamesItsGroup(t *testing.T) {
	decide := func(groups map[string]result.Group, failed ...string) Verdict {
		r := result.Result{Groups: groups}
		r.Verified = 1
		for _, text := range failed {
			threshold, err := metrics.ParseThreshold(text)
			require.NoError(t, err)
			outcome := threshold.Judge(new(metrics.Window))
			outcome.Passed = false
			r.Thresholds = append(r.Thresholds, outcome)
		}
		return Decide(&r).Verdict
	}
	all, some := map[string]result.Group{"3g": {}}, map[string]result.Group{"3g": {}, result.Unimpaired: {}}
	assert.Equal(t, Failed, decide(some, "tick_gap:max<1s"))
	assert.Equal(t, Inconclusive, decide(all, "tick_gap:max<1s", "tps:avg>19"))
	assert.Equal(t, Failed, decide(all, "tick_gap{group=3g}:max<1s"))
	assert.Equal(t, Failed, decide(all, "tick_gap:max<1s", "errors:count==0"))
}
