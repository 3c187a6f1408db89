package verdict

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/observe/metrics"
)

func TestAddedDelayFailsOnlyAThresholdThatNamesItsGroup(t *testing.T) {
	decide := func(groups map[string]observe.Group, failed ...string) Verdict {
		r := observe.Result{Groups: groups}
		r.Stats.Verified = 1
		for _, text := range failed {
			r.Thresholds = append(r.Thresholds, metrics.Outcome{Threshold: text})
		}
		return Decide(&r).Verdict
	}
	all, some := map[string]observe.Group{"3g": {}}, map[string]observe.Group{"3g": {}, observe.Unimpaired: {}}
	assert.Equal(t, Failed, decide(some, "tick_gap:max<1s"))
	assert.Equal(t, Inconclusive, decide(all, "tick_gap:max<1s", "tps:avg>19"))
	assert.Equal(t, Failed, decide(all, "tick_gap{group=3g}:max<1s"))
	assert.Equal(t, Failed, decide(all, "tick_gap:max<1s", "errors:count==0"))
}

func TestAGroupWithoutBotsOrTicksIsUntested(t *testing.T) {
	r := observe.Result{Groups: map[string]observe.Group{"stuck": {}, "fine": {Coverage: observe.Coverage{Checked: time.Second}}}}
	r.Network.Links = map[string]string{"empty": "", "stuck": "", "fine": ""}
	assert.Equal(t, []string{"empty", "stuck"}, UntestedGroups(&r))
	assert.Contains(t, Shortfalls(&r), GroupUntested)
}
