package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestShapes(t *testing.T) {
	shape := Shape{{10 * time.Second, 100}, {5 * time.Second, 100}, {5 * time.Second, 0}}
	for at, want := range map[int]int{0: 0, 5: 50, 12: 100, 19: 20, 99: 0} {
		assert.Equal(t, want, shape.At(time.Duration(at)*time.Second), at)
	}
	assert.InDelta(t, 2600*time.Millisecond, shape.reached(25, 0, 9*time.Second), float64(time.Millisecond))
	ramp := Ramp(10, 21, 5)
	assert.Equal(t, []int{11, 16, 21}, []int{ramp.At(0), ramp.At(time.Second), ramp.At(2 * time.Second)})
}
