package result

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/reconcile"
)

func TestALaterRunAddsToTheEarlier(t *testing.T) {
	run := func(startsAt int64, tag string) Result {
		r := Result{
			Started: time.Unix(startsAt, 0), Elapsed: 2 * time.Second, Series: []Point{{At: time.Second}},
			Bots: Bots{3, 2}, Coverage: &Coverage{Checked: time.Second}, Totals: new(metrics.Window),
			Skipped: []string{tag, "z"}, Warnings: []string{"slow"}, Incidents: []Incident{{Bot: tag}},
		}
		r.Totals.Count(metrics.Errors, 1)
		return r
	}
	later := run(10, "a")
	later.CutShort, later.Omitted = true, map[reconcile.Kind]int{reconcile.KindGap: 4}
	later.Groups = map[string]Group{"3g": {Bots: Bots{1, 1}}}

	var sum Result
	sum.Add(run(0, "b"))
	sum.Add(later)
	assert.Equal(t, 12*time.Second, sum.Elapsed)
	assert.Equal(t, []Point{{At: time.Second}, {At: 11 * time.Second}}, sum.Series)
	assert.Equal(t, Bots{6, 4}, sum.Bots)
	assert.Equal(t, 2*time.Second, sum.Coverage.Checked)
	assert.EqualValues(t, 2, sum.Metrics[metrics.Errors].Count)
	assert.Equal(t, []string{"a", "b", "z"}, sum.Skipped)
	assert.Equal(t, []string{"slow"}, sum.Warnings)
	assert.Equal(t, []Incident{{Bot: "b"}, {Bot: "a"}}, sum.Incidents)
	assert.Equal(t, later.Omitted, sum.Omitted)
	assert.Equal(t, later.Groups, sum.Groups)
	assert.True(t, sum.CutShort)
}
