package player

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAJoinWaitsUntilAnEarlierOneEndsOrIsOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, start := make(turns, 1), time.Now()
		first := queue.take(t.Context())
		assert.Zero(t, time.Since(start))

		lost, hangUp := context.WithCancel(t.Context())
		hangUp()
		assert.Nil(t, queue.take(lost))

		time.AfterFunc(100*time.Millisecond, first)
		second := queue.take(t.Context())
		assert.Equal(t, 100*time.Millisecond, time.Since(start))
		third := queue.take(t.Context())
		assert.Equal(t, 100*time.Millisecond+longestTurn, time.Since(start))

		second()
		assert.Len(t, queue, 1, "an overdue turn is not freed twice")
		third()
		assert.Empty(t, queue)
	})
}
