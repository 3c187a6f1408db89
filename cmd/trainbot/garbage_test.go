package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMemoryIsReleasedAfterEachBurstAndCollectedSoonerWhileSteady(t *testing.T) {
	var garbage joinGarbage
	var allocated uint64
	for _, second := range []struct {
		what      string
		joins     int64
		mebibytes uint64
		release   bool
		gcPercent int
	}{
		{"a wave of joins", 500, 100, false, 100},
		{"the wave is over", 0, 1, true, 10},
		{"steady ticks", 0, 2, false, 25},
		{"larger ticks", 0, 3, false, 50},
		{"churn", 3, 1, false, 10},
		{"churn has left too little", 0, 1, false, 10},
		{"a backlog", 0, 30, false, 100},
		{"the backlog is over", 0, 3, true, 50},
	} {
		allocated += second.mebibytes << 20
		assert.Equal(t, second.release, garbage.next(second.joins, allocated, 32<<20), second.what)
		assert.Equal(t, second.gcPercent, garbage.gcPercent, second.what)
	}
}
