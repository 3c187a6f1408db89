package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMemoryIsReleasedAfterEachWaveOfJoinsThatLeftEnough(t *testing.T) {
	var garbage joinGarbage
	assert.False(t, garbage.due(500, 100<<20), "the wave goes on")
	assert.True(t, garbage.due(0, 100<<20))
	assert.False(t, garbage.due(0, 200<<20), "nobody has joined since")
	assert.False(t, garbage.due(3, 200<<20))
	assert.True(t, garbage.due(0, 200<<20), "a few stragglers can leave much, in a large world")
	assert.False(t, garbage.due(3, 201<<20))
	assert.False(t, garbage.due(0, 201<<20), "churn leaves too little")
}
