package botset

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestATicksSpreadIsMeasuredFromTheFirstBotThatGotIt(t *testing.T) {
	const wrap = (timeMask + 1) * time.Microsecond
	var a arrivals
	for _, step := range []struct {
		name     string
		tick     uint32
		at, want time.Duration
	}{
		{"the first", 7, second, -1},
		{"a later one", 7, 3 * second, 2 * second},
		{"one that read the clock earlier", 7, second / 2, 0},
		{"a tick that takes the slot", 7 + arrivalSlots, 4 * second, -1},
		{"a forgotten tick", 7, 5 * second, -1},
		{"which did not take the slot back", 7 + arrivalSlots, 5 * second, second},
		{"before the time wraps", 8, wrap - second, -1},
		{"after it", 8, wrap + second, 2 * second},
	} {
		assert.Equal(t, step.want, a.note(step.tick, step.at), step.name)
	}
	a.forget()
	assert.Negative(t, a.note(8, wrap+second))
}
