package result

import "time"

const maxPoints = 600

// Point is the run at one moment. Times are 99th percentiles in milliseconds, and zero with no samples.
type Point struct {
	At                                          time.Duration
	Bots                                        int
	TPS, CPU                                    float64
	TickGap, TickSpread, RequestTime, InputTime float64
}

// merge keeps the worse of each value, so that thinning hides no spike.
func (p Point) merge(later Point) Point {
	return Point{
		later.At, max(p.Bots, later.Bots), min(p.TPS, later.TPS), max(p.CPU, later.CPU), max(p.TickGap, later.TickGap),
		max(p.TickSpread, later.TickSpread), max(p.RequestTime, later.RequestTime), max(p.InputTime, later.InputTime),
	}
}

// Series keeps a bounded number of points, by merging neighbours whenever it fills. The zero value is empty.
type Series struct {
	Points []Point
	// Each point stands for 1<<thinned samples, and the last has taken in filled of them.
	thinned, filled int
}

// Add takes in the next sample.
func (s *Series) Add(point Point) {
	if last := len(s.Points) - 1; last >= 0 && s.filled < 1<<s.thinned {
		s.Points[last], s.filled = s.Points[last].merge(point), s.filled+1
		return
	}
	if len(s.Points) == maxPoints {
		for i := range maxPoints / 2 {
			s.Points[i] = s.Points[2*i].merge(s.Points[2*i+1])
		}
		s.Points, s.thinned = s.Points[:maxPoints/2], s.thinned+1
	}
	s.Points, s.filled = append(s.Points, point), 1
}
