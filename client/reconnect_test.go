package client

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

type fastClock struct{ now time.Time }

func (c *fastClock) Now() time.Time {
	c.now = c.now.Add(time.Hour)
	return c.now
}

func TestRetriesNeverStopAndAreJitteredFromTheFirst(t *testing.T) {
	r := newRetries(1, "bot", new(fastClock))
	for range 100 {
		delay := r.next()
		assert.True(t, delay > 0 && delay <= maxRetry, delay)
	}
	r.schedule.Reset()
	assert.LessOrEqual(t, r.next(), firstRetry)

	firsts := map[time.Duration]bool{}
	for bot := range 100 {
		firsts[newRetries(1, string(rune('a'+bot)), new(fastClock)).next()] = true
	}
	assert.Len(t, firsts, 100)
	assert.True(t, firsts[newRetries(1, "a", new(fastClock)).next()], "the seed decides")
}
