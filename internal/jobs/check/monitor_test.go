package check

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestATaskRunsWhileAnotherWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, stop := newMonitor()
		defer stop()
		ready := false
		m.locked(func() {
			m.together(
				func() { assert.True(t, m.wait(t.Context(), func() bool { return ready })) },
				func() { ready = true },
			)
			assert.Zero(t, m.now(), "a change wakes those who wait at once")

			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			assert.False(t, m.wait(ctx, func() bool { return false }))
			assert.InDelta(t, time.Second, m.now(), float64(pollEvery))
		})
	})
}
