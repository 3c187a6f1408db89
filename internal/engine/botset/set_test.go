package botset_test

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

func TestAHealthyServerHasAllItsTimeChecked(t *testing.T) {
	withRig(t, setup{}, func(t *testing.T, r *rig) {
		r.resize(3)
		r.run(4 * time.Second)
		waiting, newest := r.Progress()
		assert.Zero(t, waiting)
		assert.EqualValues(t, 80, newest)
		assert.False(t, r.IsOver(true))

		res := r.finish()
		assert.True(t, r.IsOver(true))
		assert.False(t, r.IsOver(false), "more bots are to come")
		assert.Equal(t, result.Coverage{Checked: 12 * time.Second}, *res.Coverage)
		assert.Equal(t, result.Bots{Started: 3, Joined: 3}, res.Bots)
		assert.InDelta(t, 20, res.Totals.Avg(metrics.TPS), 0.001)
		assert.InDelta(t, 50, res.Totals.Avg(metrics.TickGap), 0.5)
		assert.Empty(t, res.Incidents)
		assert.Empty(t, res.Away)
		assert.Empty(t, res.Groups)
		assert.NotNil(t, res.Data)
	})
}

func TestResizingPlansTimeOnlyForTheBotsThatAreWanted(t *testing.T) {
	withRig(t, setup{}, func(t *testing.T, r *rig) {
		r.resize(3)
		first, last := r.Bot(0), r.Bot(2)
		r.run(time.Second)
		r.resize(1)
		r.run(2 * time.Second)
		assert.Same(t, first, r.Bot(0))
		assert.Equal(t, client.StateJoined, first.State())
		assert.Equal(t, client.StateEnded, last.State())

		res := r.finish()
		assert.Equal(t, result.Coverage{Checked: 5 * time.Second}, *res.Coverage)
		assert.Equal(t, 3, res.Series[0].Bots)
		assert.Equal(t, 1, res.Series[2].Bots)
	})
}

func TestABotThatStartsLateIsOurOwnDoing(t *testing.T) {
	withRig(t, setup{}, func(t *testing.T, r *rig) {
		r.run(time.Second)
		require.NoError(t, r.Resize(1, 0))
		r.serve()
		r.run(time.Second)
		assert.Equal(t, result.Coverage{Own: time.Second, Checked: time.Second}, *r.finish().Coverage)
	})
}

func TestARunOfSomeTicksIsOverAtItsLastTick(t *testing.T) {
	withRig(t, setup{bot: client.Options{Ticks: 30}}, func(t *testing.T, r *rig) {
		r.resize(2)
		r.run(time.Second)
		assert.False(t, r.IsOver(false))
		r.run(2 * time.Second)
		assert.True(t, r.IsOver(false))
		assert.Zero(t, r.finish().Coverage.Lost())
	})
}

func TestAFrozenServerCostsCoverageAndRate(t *testing.T) {
	withRig(t, setup{bot: client.Options{StallAfter: time.Minute}}, func(t *testing.T, r *rig) {
		r.resize(1)
		r.run(time.Second)
		assert.True(t, r.EndStep(nil).Served)
		r.frozen = true
		r.run(2 * time.Second)
		assert.False(t, r.EndStep(nil).Served)
		r.frozen = false
		r.run(time.Second)

		res := r.finish()
		want := result.Coverage{Checked: 2*time.Second - tick, Stuck: 2*time.Second + tick}
		assert.Equal(t, want, *res.Coverage)
		assert.InDelta(t, 10, res.Totals.Avg(metrics.TPS), 0.2)
	})
}

func TestAServerThatNeverTicksAgainIsAStall(t *testing.T) {
	withRig(t, setup{bot: client.Options{StallAfter: 3 * time.Second}}, func(t *testing.T, r *rig) {
		r.resize(2)
		r.run(time.Second)
		r.frozen = true
		r.run(2 * time.Second)

		res := r.finish()
		assert.Equal(t, 2*time.Second, res.Unserved)
		assert.Equal(t, result.Coverage{Checked: 2 * time.Second, Stuck: 4 * time.Second}, *res.Coverage)
		require.Len(t, res.Incidents, 1, "the bots see out the stall that was open at the end")
		assert.Equal(t, reconcile.KindStall, res.Incidents[0].Kind)
	})
}

func TestAStallIsAnAbsenceFromItsLastTick(t *testing.T) {
	withRig(t, setup{bot: client.Options{StallAfter: 3 * time.Second}}, func(t *testing.T, r *rig) {
		r.resize(2)
		r.run(time.Second)
		from := time.Now().UTC()
		r.frozen = true
		r.run(4 * time.Second)
		r.frozen = false
		r.run(2 * time.Second)

		away := r.finish().Away
		require.Len(t, away, 1)
		assert.Equal(t, reconcile.KindStall, away[0].HungUp)
		assert.WithinDuration(t, from, away[0].From, tick)
		assert.GreaterOrEqual(t, away[0].Length(), 3*time.Second)
	})
}

func TestTheSeriesHasNoRateWithoutBotsAndKeepsTheBotsOfAShortRun(t *testing.T) {
	withRig(t, setup{}, func(t *testing.T, r *rig) {
		r.run(time.Second)
		r.Sample(nil)
		r.resize(2)
		r.run(600 * time.Millisecond)

		series := r.finish().Series
		assert.False(t, series[0].HasTPS)
		assert.True(t, result.Latest(series).HasTPS)
		assert.Equal(t, 2, result.Latest(series).Bots)
	})
}

func TestAnAbsenceLastsUntilEveryBotIsBack(t *testing.T) {
	withRig(t, setup{}, func(t *testing.T, r *rig) {
		r.resize(2)
		r.run(time.Second)
		from := time.Now().UTC()
		r.failDials(syscall.ECONNREFUSED)
		r.cut(0)
		r.run(time.Second)
		r.cut(1)
		r.run(time.Second)
		r.failDials(nil)
		r.run(10 * time.Second)

		result := r.finish()
		require.Len(t, result.Away, 1)
		absence := result.Away[0]
		assert.Equal(t, from, absence.From)
		assert.Equal(t, 2, absence.Bots)
		require.NotNil(t, absence.To)
		assert.GreaterOrEqual(t, absence.To.Sub(from), 2*time.Second)
		assert.Greater(t, result.Coverage.Away, 3*time.Second)
		assert.Equal(t, 26*time.Second, result.Coverage.Total())
		assert.EqualValues(t, 2, errorsOf(result, metrics.ClassConnectionLost))
		assert.EqualValues(t, 2, result.Totals.Counter(metrics.Reconnects))
		assert.Zero(t, result.Restarts)
	})
}

func TestAServerThatComesBackAtAnEarlierTickHasRestartedOnce(t *testing.T) {
	withRig(t, setup{}, func(t *testing.T, r *rig) {
		r.resize(2)
		r.run(10 * time.Second)
		r.restartServer()
		r.run(3 * time.Second)
		assert.Equal(t, 1, r.finish().Restarts)
	})
}

func TestAStormIsNotTheServersAbsence(t *testing.T) {
	withRig(t, setup{}, func(t *testing.T, r *rig) {
		r.resize(2)
		r.run(time.Second)
		r.Storm()
		r.run(3 * time.Second)

		result := r.finish()
		assert.EqualValues(t, 4, result.Totals.Trend(metrics.JoinTime).Count())
		assert.Empty(t, result.Away)
		assert.Zero(t, result.Coverage.Lost())
		assert.Zero(t, result.Totals.Counter(metrics.Errors))
	})
}

func TestAServerThatLetsNobodyInEndsTheRun(t *testing.T) {
	for class, cause := range map[string]error{
		metrics.ClassRefused:     syscall.ECONNREFUSED,
		metrics.ClassHTTP:        new(wire.RefusedError),
		metrics.ClassRejected:    protocol.ErrIdentityInUse,
		metrics.ClassJoinTimeout: client.ErrTimeout,
		metrics.ClassOther:       errors.New("no route"),
	} {
		withRig(t, setup{bot: client.Options{JoinTimeout: 2 * time.Second}}, func(t *testing.T, r *rig) {
			r.failDials(cause)
			r.resize(1)
			r.run(time.Second)
			waiting, _ := r.Progress()
			assert.Equal(t, 1, waiting)
			assert.False(t, r.IsOver(true))
			r.run(3 * time.Second)
			assert.True(t, r.IsOver(false))

			res := r.finish()
			assert.Equal(t, result.Coverage{Away: 4 * time.Second}, *res.Coverage, class)
			assert.Contains(t, res.LastFailure, cause.Error())
			assert.Positive(t, errorsOf(res, class), class)
			assert.Equal(t, res.Totals.Counter(metrics.Errors), errorsOf(res, class), class)
		})
	}
}

func TestALackOfDescriptorsIsNotTheServersFault(t *testing.T) {
	withRig(t, setup{}, func(t *testing.T, r *rig) {
		r.failDials(syscall.EMFILE)
		r.resize(1)
		r.run(2 * time.Second)
		result := r.finish()
		assert.Equal(t, 2*time.Second, result.Coverage.Own)
		assert.Zero(t, result.Coverage.Lost())
	})
}

func TestADesyncIsReportedAndTheBotGoesOn(t *testing.T) {
	withRig(t, setup{fault: "speed@30"}, func(t *testing.T, r *rig) {
		r.resize(1)
		r.run(4 * time.Second)
		result := r.finish()
		require.Len(t, result.Incidents, 1)
		assert.True(t, result.Incidents[0].Kind.IsDesync())
		assert.EqualValues(t, 1, result.Resyncs)
		assert.Equal(t, 4*time.Second, result.Coverage.Total())
		assert.Greater(t, result.Coverage.Checked, 3*time.Second)
	})
}

func TestTheWaitForAMissingIDIsNotChecked(t *testing.T) {
	withRig(t, setup{fault: "skip-id@20", bot: client.Options{GapWindow: 10}}, func(t *testing.T, r *rig) {
		r.resize(1)
		r.run(3 * time.Second)
		assert.InDelta(t, 10*tick, r.finish().Coverage.Stuck, float64(2*tick))
	})
}

func TestARequestThatTimesOutIsCountedAndTimed(t *testing.T) {
	withRig(t, setup{bot: client.Options{RequestTimeout: time.Second}}, func(t *testing.T, r *rig) {
		r.resize(1)
		ask := func() { _, _ = r.Bot(0).Timetable(t.Context(), protocol.GUID{}) }
		go ask()
		r.run(time.Second)
		r.deaf = true
		go ask()
		r.run(2 * time.Second)

		res := r.finish()
		assert.Equal(t, result.Requests{Answered: 1, Unanswered: 1, UnansweredTimetables: 1}, res.Requests)
		assert.EqualValues(t, 1, errorsOf(res, metrics.ClassRequestTimeout))
		assert.EqualValues(t, 2, res.Totals.Trend(metrics.RequestTime).Count())
	})
}

func TestNoLinkExcusesARefusal(t *testing.T) {
	for size, givesMetrics := range map[int]bool{1: true, 2: false} {
		firstIsImpaired := func(index int) string { return []string{"lossy", ""}[index] }
		withRig(t, setup{groupOf: firstIsImpaired}, func(t *testing.T, r *rig) {
			r.resize(size)
			r.run(time.Second)
			r.failDials(syscall.ECONNREFUSED)
			r.cut(0)
			r.run(2 * time.Second)

			res := r.finish()
			lossy := res.Groups["lossy"]
			assert.Equal(t, result.Coverage{Checked: time.Second, Away: 2 * time.Second}, lossy.Coverage)
			assert.Equal(t, time.Duration(size)*3*time.Second, res.Coverage.Total())
			assert.Equal(t, 2*time.Second, res.Coverage.Lost())
			assert.Len(t, res.Away, 1)
			r.Metrics(func(total func(group string) *metrics.Window) {
				assert.Positive(t, total("lossy").Counter(metrics.Errors))
				assert.Equal(t, givesMetrics, total("").Counter(metrics.Errors) > 0)
				assert.Zero(t, total("no such group").Counter(metrics.Errors))
			})
		})
	}
}
