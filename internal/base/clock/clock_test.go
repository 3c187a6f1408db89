package clock_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/base/clock"
)

const second = time.Second

func hold(bot *clock.Bot, during func()) {
	bot.Hold(true)
	during()
	bot.Hold(false)
}

// pause stops the process for d, as far as the clock can tell.
func pause(run *clock.Run, d time.Duration) { run.Pause(func() { time.Sleep(d + clock.Slack) }) }

func TestOverlappingHoldsAndPausesCountOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bot := &clock.Bot{Run: clock.Start()}
		time.Sleep(second)
		hold(bot, func() {
			hold(bot, func() { time.Sleep(2 * second) })
			assert.True(t, bot.Held())
			pause(bot.Run, 4*second)
		})
		pause(bot.Run, 8*second)
		want := clock.Reading{Now: 15*second + 2*clock.Slack, Own: 14*second + clock.Slack, Paused: 12 * second}
		assert.Equal(t, want, bot.Read(time.Now()))
		assert.Equal(t, want.Now-want.Own, bot.ServerTime(), "time-outs and coverage agree")
		assert.False(t, bot.Held())
	})
}

func TestAMomentBeforeAPauseOrAHoldIsNotMadeOlderByIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bot := &clock.Bot{Run: clock.Start()}
		time.Sleep(second)
		arrival := time.Now()
		pause(bot.Run, time.Minute)
		assert.Equal(t, bot.ServerTime()-clock.Slack, bot.ServerTimeAt(arrival))
		hold(bot, func() { time.Sleep(time.Minute) })
		assert.Equal(t, bot.ServerTime(), bot.ServerTimeAt(arrival))
	})
}

func TestAMomentBeforeAPauseKeepsItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bot := &clock.Bot{Run: clock.Start()}
		pause(bot.Run, 4*second)
		bot.ReadThrough(time.Now())
		then := bot.Read(time.Now())
		time.Sleep(second)
		pause(bot.Run, 8*second)
		assert.Equal(t, then, bot.Present())
		bot.ReadThrough(time.Time{})
		assert.Equal(t, 12*second, bot.Present().Paused)
	})
}

func TestASteppedRunIsReadInStepsAndTimesOutByTheWall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bot := &clock.Bot{Run: clock.StartStepped(second)}
		bot.Run.Step()
		hold(bot, bot.Run.Step)
		pause(bot.Run, time.Minute)
		time.Sleep(time.Hour)
		assert.Equal(t, clock.Reading{Now: 2 * second, Own: second}, bot.Read(time.Now()))
		assert.Equal(t, time.Hour+clock.Slack, bot.ServerTime(), "a stall after a pause is the server's")
	})
}

func TestAWatchedPauseShowsWhileItLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := clock.Start()
		var latest time.Duration
		oversleep := func(ctx context.Context, d time.Duration) { clock.Sleep(ctx, d+time.Minute) }
		stop := run.Watch(second, oversleep, func(late time.Duration) { latest = max(latest, late) })
		time.Sleep(11 * second)
		assert.Equal(t, 10*second-clock.Slack, run.Paused())
		time.Sleep(51 * second)
		stop()
		time.Sleep(time.Hour)
		assert.Equal(t, time.Minute-clock.Slack, run.Paused(), "the end of the watch is no pause")
		assert.Equal(t, time.Minute, latest)
	})
}

func TestATimerStandsStillWhileTheBotIsHeldUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bot := &clock.Bot{Run: clock.Start()}
		fired := make(chan time.Duration, 1)
		repeating := bot.Repeat(second, func() time.Duration {
			fired <- bot.Run.Now()
			return 2 * second
		})
		stopped := bot.AfterFunc(second, func() { t.Error("a stopped timer fired") })
		hold(bot, func() { time.Sleep(time.Minute) })
		stopped.Stop()
		assert.Equal(t, time.Minute+second, <-fired)
		assert.Equal(t, time.Minute+3*second, <-fired)
		repeating.Stop()
		time.Sleep(time.Minute)
		assert.Empty(t, fired)
	})
}
