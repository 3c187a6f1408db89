package botset

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAWaitOfASteppedRunStopsTimeOutsAndCostsNoGameTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := NewClock(true)
		clock.Step()
		clock.Pause(func() {
			time.Sleep(time.Minute)
			assert.Equal(t, time.Minute-timerSlack, clock.PausedByTheWall(), "while the wait lasts")
		})
		time.Sleep(time.Hour)
		assert.Equal(t, time.Minute-timerSlack, clock.PausedByTheWall(), "a stall after it is the server's")
		assert.Equal(t, TickTime, clock.Now())
		assert.Zero(t, clock.Paused())
	})
}
