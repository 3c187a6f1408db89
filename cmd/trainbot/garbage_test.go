package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMemoryIsReleasedAfterEachWaveOfJoinsThatLeftEnough(t *testing.T) {
	var garbage joinGarbage
	assert.False(t, garbage.releaseIsDue(500, 100<<20), "the wave goes on")
	assert.True(t, garbage.releaseIsDue(0, 100<<20))
	assert.False(t, garbage.releaseIsDue(0, 200<<20), "nobody has joined since")
	assert.False(t, garbage.releaseIsDue(3, 200<<20))
	assert.True(t, garbage.releaseIsDue(0, 200<<20), "a few stragglers can leave much, in a large world")
	assert.False(t, garbage.releaseIsDue(3, 201<<20))
	assert.False(t, garbage.releaseIsDue(0, 201<<20), "churn leaves too little")
}

func TestCollectionsComeSoonerOnlyWhileThereIsLittleGarbage(t *testing.T) {
	var garbage joinGarbage
	for _, second := range []struct {
		allocated uint64
		percent   int
		changed   bool
	}{{90 << 20, 100, false}, {92 << 20, 25, true}, {93 << 20, 25, false}, {96 << 20, 100, true}} {
		percent, changed := garbage.gcPercent(second.allocated, 16<<20)
		assert.Equal(t, second.percent, percent)
		assert.Equal(t, second.changed, changed)
	}
}
