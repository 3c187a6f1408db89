package engine

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Stage moves the number of bots steadily to a target, over a time.
type Stage struct {
	Over time.Duration
	Bots int
}

// ParseStage reads DURATION:BOTS.
func ParseStage(text string) (Stage, error) {
	over, bots, _ := strings.Cut(text, ":")
	d, timeErr := time.ParseDuration(strings.TrimSpace(over))
	n, countErr := strconv.ParseUint(strings.TrimSpace(bots), 10, 24)
	if timeErr != nil || countErr != nil || d < 0 {
		return Stage{}, fmt.Errorf("the stage %q is not DURATION:BOTS, as in 30s:500", text)
	}
	return Stage{d, int(n)}, nil
}

// Shape is how many bots there are over time, starting from none. The last count holds after the last stage.
type Shape []Stage

// Ramp is the shape that starts bots at a rate per second, or all at once for a rate of zero.
func Ramp(from, to int, perSecond float64) Shape {
	if perSecond <= 0 || to <= from {
		return Shape{{0, to}}
	}
	const longest = 1000 * time.Hour
	over := min(float64(to-from-1)/perSecond*float64(time.Second), float64(longest))
	return Shape{{0, from + 1}, {time.Duration(over), to}}
}

// Length is the time that the stages take together.
func (s Shape) Length() (total time.Duration) {
	for _, stage := range s {
		total += stage.Over
	}
	return total
}

// Peak is the highest count.
func (s Shape) Peak() (bots int) {
	for _, stage := range s {
		bots = max(bots, stage.Bots)
	}
	return bots
}

// risen is the time from which the count rises no more.
func (s Shape) risen() (at time.Duration) {
	from := 0
	for i, stage := range s {
		if stage.Bots > from {
			at = s[:i+1].Length()
		}
		from = stage.Bots
	}
	return at
}

// At returns the count at a time. It is a pure function, so a late caller catches up and does not drift.
func (s Shape) At(elapsed time.Duration) int {
	from := 0
	for _, stage := range s {
		if elapsed < stage.Over {
			return from + int(float64(stage.Bots-from)*float64(elapsed)/float64(stage.Over))
		}
		from, elapsed = stage.Bots, elapsed-stage.Over
	}
	return from
}

// reached returns the time, between two others, at which the count rose past a number.
func (s Shape) reached(past int, after, by time.Duration) time.Duration {
	for by-after > time.Microsecond && s.At(after) <= past {
		if middle := (after + by) / 2; s.At(middle) > past {
			by = middle
		} else {
			after = middle
		}
	}
	return after
}
