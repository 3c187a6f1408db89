package playback

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
)

// Moment is a tick of a file. A server that restarts counts its ticks again, which begins a new part. Parts are
// numbered from 1.
type Moment struct {
	Part int    `json:"part"`
	Tick uint32 `json:"tick"`
}

// Range is some ticks of one part, both ends included.
type Range struct {
	Part  int    `json:"part"`
	First uint32 `json:"first"`
	Last  uint32 `json:"last"`
}

// Has reports whether a moment lies in the range.
func (r Range) Has(m Moment) bool { return m.Part == r.Part && r.First <= m.Tick && m.Tick <= r.Last }

func (r Range) String() string { return fmt.Sprintf("%d to %d", r.First, r.Last) }

// ParseTicks reads FIRST:LAST, FIRST:, :LAST or one tick. "-" and ".." may stand for the colon. The range is of every
// part.
func ParseTicks(text string) (Range, error) {
	match := tickRange.FindStringSubmatch(text)
	if match == nil || match[1]+match[3] == "" {
		return Range{}, fmt.Errorf("%q is not a range of ticks, such as 100:140", text)
	}
	if match[2] == "" {
		match[3] = match[1]
	}
	first, firstErr := strconv.ParseUint(cmp.Or(match[1], "0"), 10, 32)
	last, lastErr := strconv.ParseUint(cmp.Or(match[3], fmt.Sprint(uint32(math.MaxUint32))), 10, 32)
	if firstErr != nil || lastErr != nil {
		return Range{}, fmt.Errorf("%q goes past the largest tick, %d", text, uint32(math.MaxUint32))
	} else if first > last {
		return Range{}, fmt.Errorf("%q ends before it starts", text)
	}
	return Range{First: uint32(first), Last: uint32(last)}, nil
}

var tickRange = regexp.MustCompile(`^\s*(\d*)\s*(?:(:|-|\.\.)\s*(\d*)\s*)?$`)

// Within returns the ticks of some ranges that have a state, in order. A range whose Part is 0 is of every part.
func (t *Timeline) Within(wanted ...Range) (found []Range) {
	wanted = slices.SortedFunc(slices.Values(wanted), func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	for _, have := range t.Ranges {
		for _, want := range wanted {
			both := Range{have.Part, max(have.First, want.First), min(have.Last, want.Last)}
			if cmp.Or(want.Part, have.Part) == have.Part && both.First <= both.Last {
				found = appendRange(found, both)
			}
		}
	}
	return found
}

// Pick is Within for the ticks that a user asked for. It fails if none of them has a state.
func (t *Timeline) Pick(wanted ...Range) ([]Range, error) {
	found := t.Within(wanted...)
	if len(found) == 0 {
		return nil, fmt.Errorf("none of those ticks has a state; the file covers %s", Ticks(t.Ranges))
	}
	return found, nil
}

// appendRange joins a range to the last one if they touch.
func appendRange(ranges []Range, r Range) []Range {
	if n := len(ranges); n > 0 && ranges[n-1].Part == r.Part && uint64(r.First) <= uint64(ranges[n-1].Last)+1 {
		ranges[n-1].Last = max(ranges[n-1].Last, r.Last)
		return ranges
	}
	return append(ranges, r)
}

// Ticks lists ranges in words.
func Ticks(ranges []Range) string {
	if len(ranges) == 0 {
		return "no tick"
	}
	return "ticks " + listed(ranges)
}
