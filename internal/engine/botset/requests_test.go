package botset

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/client"
)

func TestAnswersThatFellIntoOurOwnPauseDoNotMakeAnOpenRequestLate(t *testing.T) {
	var r requests
	r.note("tag", 400*time.Millisecond, nil)
	for range 9 {
		r.note("tag", 0, nil)
	}
	r.note("tag", 450*time.Millisecond, client.ErrNotJoined)
	assert.Zero(t, r.soFar().Open)
	r.note("tag", 900*time.Millisecond, client.ErrNotJoined)
	assert.EqualValues(t, 1, r.soFar().Open)
}
