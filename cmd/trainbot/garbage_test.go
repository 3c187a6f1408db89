package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMemoryIsReleasedAfterEachBurstAndCollectedSoonerWhileSteady(t *testing.T) {
	var garbage joinGarbage
	var allocated uint64
	for _, second := range []struct {
		what            string
		joins           int64
		mebibytes       uint64
		release, steady bool
	}{
		{"a wave of joins", 500, 100, false, false},
		{"the wave is over", 0, 1, true, true},
		{"steady ticks", 0, 2, false, true},
		{"larger ticks", 0, 3, false, false},
		{"churn", 3, 1, false, true},
		{"churn has left too little", 0, 1, false, true},
		{"a backlog", 0, 30, false, false},
		{"the backlog is over", 0, 3, true, false},
	} {
		allocated += second.mebibytes << 20
		assert.Equal(t, second.release, garbage.next(second.joins, allocated, 16<<20), second.what)
		assert.Equal(t, second.steady, garbage.steady, second.what)
	}
}
