package botset

import (
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/host"
)

// recentSamples is how far back a lack of CPU can explain a stall or a time-out.
const recentSamples = 5

// samples is the metrics so far, of the groups that the server answers for.
type samples struct {
	watcher   *host.Watcher
	last      time.Duration
	groups    []*group
	judged    map[*group]bool
	connected int

	interval       metrics.Window
	windows        windows
	variation      metrics.Intervals
	self, stepSelf host.Tally
	series         result.Series
}

func (p *samples) start() { p.watcher, p.judged = host.Start(), map[*group]bool{} }

// NoteTimerDelay tells the set how late the engine's timer fired, which is how it sees trainbot's own shortage.
func (s *Set) NoteTimerDelay(late time.Duration) {
	s.locked(func() { s.samples.watcher.NoteTimerDelay(late) })
}

// Sample closes an interval of the metrics, and shows it to read, if that is not nil. Call it about once a second.
func (s *Set) Sample(read func(interval *metrics.Window)) {
	s.sampling.Lock()
	defer s.sampling.Unlock()
	p, now := &s.samples, s.config.Clock.Now()
	tallies, w := s.tallies(), &p.interval
	w.Reset()
	for _, g := range p.groups {
		g.closeInterval(*tallies[g], now-p.last)
		if p.judged[g] {
			w.Add(&g.interval)
		}
	}
	w.Elapsed, p.last = now-p.last, now
	p.windows.add(w)

	self := s.sampleHost()
	p.self.Add(self)
	p.stepSelf.Add(self)
	p.variation.Add(w, self.Lateness)
	s.addPoint(w, self.CPU)
	if read != nil {
		read(w)
	}
}

// addPoint adds an interval to the charts.
func (s *Set) addPoint(w *metrics.Window, cpu float64) {
	p99 := func(name string) float64 { return w.Trend(name).Percentile(99) }
	point := result.Point{
		At: time.Since(s.config.Clock.Started()), HasTPS: w.Waited > 0, TPS: w.Avg(metrics.TPS),
		CPU: cpu, TickGap: p99(metrics.TickGap), TickSpread: p99(metrics.TickSpread),
		RequestTime: p99(metrics.RequestTime), InputTime: p99(metrics.InputLatency),
	}
	s.locked(func() {
		point.Bots = s.connected
		if s.finishing { // the bots have been told to go, and a short run has no other sample
			point.Bots = s.mostConnected
		}
		s.mostConnected = s.connected
	})
	s.samples.series.Add(point)
}

// tallies sums up each group as of now.
func (s *Set) tallies() map[*group]*tally {
	p, tallies := &s.samples, map[*group]*tally{}
	var running []*member
	s.locked(func() {
		p.groups, p.connected = slices.Collect(maps.Values(s.groups)), s.connected
		for _, g := range p.groups {
			tallies[g], p.judged[g] = new(g.ended), s.judges(g)
			g.ended.ticks, g.ended.waited = 0, 0
		}
		for m := range s.members {
			m.update(func(a *account) { tallies[m.group].add(m, a) })
			if !m.ended {
				running = append(running, m)
			}
		}
	})
	for _, m := range running {
		tallies[m.group].stats = tallies[m.group].stats.Add(m.stats())
	}
	return tallies
}

func (s *Set) sampleHost() host.Sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	self := s.samples.watcher.Sample(s.samples.connected)
	if s.config.Clock.Stepped() {
		self.Short = nil // a stepped run takes all the CPU that it can get, and waits for no timer
	}
	s.shortOfCPU = append(s.shortOfCPU[max(0, len(s.shortOfCPU)-recentSamples+1):], len(self.Short) > 0)
	self.Short = append(self.Short, slices.Sorted(maps.Keys(s.lacking))...)
	clear(s.lacking)
	return self
}

// shortageExplains reports whether trainbot's own shortage could be why a bot was not served. failure is that of its
// last join, if any. A lack of CPU can make a bot run out of time, but cannot make a server say no.
func (s *Set) shortageExplains(failure error) bool {
	if failure != nil && !errors.Is(failure, client.ErrTimeout) {
		return host.Lack(failure) != ""
	}
	short := 0
	for _, was := range s.shortOfCPU {
		if was {
			short++
		}
	}
	return 2*short > len(s.shortOfCPU)
}

func (s *Set) fillSamples(r *result.Result) {
	s.sampling.Lock()
	defer s.sampling.Unlock()
	p := &s.samples
	r.Metrics, r.Variation = p.windows.total.Stats(), p.variation.Variation()
	r.Series, r.Self = slices.Clone(p.series.Points), p.self
	r.Connected, r.Coverage = p.connected, new(result.Coverage)
	if !r.Running {
		r.Totals = &p.windows.total
	}
	impaired := slices.ContainsFunc(p.groups, func(g *group) bool { return g.name != result.Unimpaired })
	if impaired {
		r.Groups = map[string]result.Group{}
	}
	for _, g := range p.groups {
		coverage := g.sampled.coverage
		r.Stats = r.Stats.Add(g.sampled.stats)
		if impaired {
			s.locked(func() {
				r.Groups[g.name] = result.Group{Bots: g.bots, Coverage: coverage, Metrics: g.windows.total.Stats()}
			})
		}
		if p.judged[g] {
			r.Requests = r.Requests.Add(g.requests.soFar())
		}
		*r.Coverage = r.Coverage.Add(coverage)
	}
}

// Metrics shows read the metrics of the whole run, as of the last Sample: those of a group, or for "" those that
// the verdict judges.
func (s *Set) Metrics(read func(total func(group string) *metrics.Window)) {
	s.sampling.Lock()
	defer s.sampling.Unlock()
	read(func(group string) *metrics.Window { return &s.windowsOf(group).total })
}

func (s *Set) windowsOf(name string) *windows {
	if name == "" {
		return &s.samples.windows
	}
	if at := slices.IndexFunc(s.samples.groups, func(g *group) bool { return g.name == name }); at >= 0 {
		return &s.samples.groups[at].windows
	}
	return new(windows)
}

// EndStep judges the samples since the last call, as one step of a search for capacity.
func (s *Set) EndStep(thresholds []metrics.Threshold) (step result.Step) {
	s.sampling.Lock()
	defer s.sampling.Unlock()
	p := &s.samples
	window := func(group string) *metrics.Window { return &s.windowsOf(group).step }
	step.Thresholds, step.Held = metrics.JudgeAll(thresholds, window)
	step.Served, step.ShortOf = p.windows.step.Checked > 0 && p.windows.step.Lost <= 0, p.stepSelf.Short()
	p.windows.step.Reset()
	for _, g := range p.groups {
		g.windows.step.Reset()
	}
	p.stepSelf = host.Tally{}
	return step
}

// Progress returns how many of the bots that the verdict judges have yet to join for the first time, and the
// latest tick that any bot has received.
func (s *Set) Progress() (waiting int, newestTick uint32) {
	s.locked(func() {
		for _, g := range s.groups {
			if s.judges(g) {
				waiting += g.bots.Started - g.bots.Joined
			}
		}
	})
	return waiting, s.arrivals.newest.Load()
}
