package result

import "time"

const (
	maxPoints = 600
	// A sample that follows another this soon, as at the end of a run, is too coarse to be a point of its own.
	sliver = time.Second / 2
)

// Point is the run at one moment. Times are 99th percentiles in milliseconds, and zero with no samples.
type Point struct {
	At   time.Duration
	Bots int
	// HasTPS is false if no bot was waiting for a tick. A TPS of zero then says nothing of the server.
	HasTPS                                      bool
	TPS, CPU                                    float64
	TickGap, TickSpread, RequestTime, InputTime float64
}

// merge keeps the worse of each value, so that thinning hides no spike and no dip.
func (p Point) merge(later Point) Point {
	if later.HasTPS && (!p.HasTPS || later.TPS < p.TPS) {
		p.TPS, p.HasTPS = later.TPS, true
	}
	return Point{
		later.At, min(p.Bots, later.Bots), p.HasTPS, p.TPS, max(p.CPU, later.CPU), max(p.TickGap, later.TickGap),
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
	last := len(s.Points) - 1
	if last >= 0 && point.At-s.Points[last].At < sliver {
		point.At, point.Bots, point.HasTPS = s.Points[last].At, s.Points[last].Bots, false // only its spikes stay
		s.Points[last] = s.Points[last].merge(point)
		return
	}
	if last >= 0 && s.filled < 1<<s.thinned {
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

// Latest is the last of some points, or the zero Point if there is none.
func Latest(points []Point) Point {
	if len(points) == 0 {
		return Point{}
	}
	return points[len(points)-1]
}
