package swarm

import (
	"maps"
	"slices"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/observe/host"
	"example.com/trainbot/internal/observe/metrics"
)

const (
	maxPoints = 600
	// An incident counts as starved if trainbot was short this close to it.
	starvedWithin = 2 * time.Second
)

// Point is the run at one moment. Times are 99th percentiles in milliseconds, and zero with no samples.
type Point struct {
	At                                          time.Duration
	Bots                                        int
	TPS, CPU                                    float64
	TickGap, TickSpread, RequestTime, InputTime float64
}

// samples is the metrics so far.
type samples struct {
	watcher               *host.Watcher
	last                  time.Time
	interval, total, step metrics.Window
	self, stepSelf        host.Tally
	lastShort             time.Time

	ticks, latest int64
	reconnects    uint64
	series        series
	joins         joinGarbage
}

func (p *samples) start() { p.watcher, p.last = host.Start(), time.Now() }

// Woke tells the swarm how late its owner's timer fired, which is how it sees its own scheduling delay.
func (s *Swarm) Woke(late time.Duration) {
	s.sampling.Lock()
	defer s.sampling.Unlock()
	s.samples.watcher.Woke(late)
}

// Sample closes an interval of the metrics, and shows it to read, if that is not nil. Call it about once a second.
func (s *Swarm) Sample(read func(interval *metrics.Window)) Point {
	stats, joined := s.stats()
	s.sampling.Lock()
	defer s.sampling.Unlock()
	p, now := &s.samples, time.Now()
	w := &p.interval
	w.Reset()
	s.collector.Drain(w)
	w.Elapsed, p.last = now.Sub(p.last), now
	w.Count(metrics.Reconnects, int64(stats.Reconnects-min(stats.Reconnects, p.reconnects)))
	p.reconnects = max(p.reconnects, stats.Reconnects)
	s.sampleTPS(w, joined)
	p.total.Add(w)
	p.step.Add(w)

	self := p.watcher.Sample(joined)
	s.noteShortage(&self, now)
	p.self.Add(self)
	p.stepSelf.Add(self)
	p99 := func(name string) float64 { return w.Trend(name).Percentile(99) }
	point := Point{
		At: now.Sub(s.started), Bots: joined, TPS: w.Trend(metrics.TPS).Avg(), CPU: self.CPU,
		TickGap: p99(metrics.TickGap), TickSpread: p99(metrics.TickSpread), RequestTime: p99(metrics.RequestTime), InputTime: p99(metrics.InputLatency),
	}
	if joined > 0 || w.Elapsed > time.Second/2 {
		p.series.add(point)
	}
	if read != nil {
		read(w)
	}
	if p.joins.due(w.Trend(metrics.JoinTime).Count(), allocatedBytes()) {
		go releaseMemory()
	}
	return point
}

// sampleTPS measures from one first arrival to another, so a tick that falls either side of the sample costs nothing.
func (s *Swarm) sampleTPS(w *metrics.Window, joined int) {
	p := &s.samples
	ticks, latest := s.arrivals.ticks.Load(), s.arrivals.latest.Load()
	switch took := time.Duration(latest - p.latest); {
	case p.ticks == 0:
		if took = time.Duration(latest - s.arrivals.first.Load()); ticks > 1 && took > 0 {
			w.Value(metrics.TPS, float64(ticks-1)/took.Seconds())
		}
	case ticks > p.ticks && took > time.Second/4:
		w.Value(metrics.TPS, float64(ticks-p.ticks)/took.Seconds())
	case ticks == p.ticks && joined > 0 && w.Elapsed > time.Second/2:
		w.Value(metrics.TPS, 0)
	}
	if p.ticks, p.latest = ticks, latest; joined == 0 && ticks > 0 {
		p.latest = int64(time.Since(s.started)) // with nobody listening, the ticks in between went uncounted
	}
}

func (s *Swarm) noteShortage(self *host.Sample, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	self.Short = append(self.Short, slices.Sorted(maps.Keys(s.lacking))...)
	clear(s.lacking)
	if len(self.Short) > 0 {
		s.samples.lastShort = now
	}
	for _, e := range s.ledger.entries {
		if !e.Kind.IsDesync() && s.samples.lastShort.Sub(e.Time).Abs() <= starvedWithin {
			e.Starved = true
		}
	}
	for m := range s.alive {
		s.ledger.notePasses(m)
	}
}

func (s *Swarm) stats() (total client.Stats, joined int) {
	s.mu.Lock()
	total = s.ended
	members := slices.Collect(maps.Keys(s.alive))
	for _, m := range members {
		if m.joined {
			joined++
		}
	}
	s.mu.Unlock()
	for _, m := range members {
		total = addStats(total, m.bot.Stats())
	}
	return total, joined
}

// Metrics shows read the metrics of the whole run, as of the last Sample.
func (s *Swarm) Metrics(read func(total *metrics.Window)) {
	s.sampling.Lock()
	defer s.sampling.Unlock()
	read(&s.samples.total)
}

// series keeps a bounded number of points, by merging neighbours whenever it fills.
type series struct {
	points []Point
	// Each point stands for 1<<thinned samples, and the last has taken in filled of them.
	thinned, filled int
}

// merge keeps the worse of each value, so that thinning hides no spike.
func (p Point) merge(later Point) Point {
	return Point{
		later.At, max(p.Bots, later.Bots), min(p.TPS, later.TPS), max(p.CPU, later.CPU), max(p.TickGap, later.TickGap),
		max(p.TickSpread, later.TickSpread), max(p.RequestTime, later.RequestTime), max(p.InputTime, later.InputTime),
	}
}

func (s *series) add(point Point) {
	if last := len(s.points) - 1; last >= 0 && s.filled < 1<<s.thinned {
		s.points[last], s.filled = s.points[last].merge(point), s.filled+1
		return
	}
	if len(s.points) == maxPoints {
		for i := range maxPoints / 2 {
			s.points[i] = s.points[2*i].merge(s.points[2*i+1])
		}
		s.points, s.thinned = s.points[:maxPoints/2], s.thinned+1
	}
	s.points, s.filled = append(s.points, point), 1
}
