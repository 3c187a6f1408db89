package botset

import (
	"cmp"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
)

// group is the bots that share one kind of link. Most runs have only the unimpaired one.
type group struct {
	name      string
	collector *metrics.Collector
	requests  requests

	// These belong to the set's lock.
	bots  result.Bots
	ended tally

	// These belong to the set's sampling lock.
	sampled  tally
	interval metrics.Window
	windows  windows
}

// tally is the sums of some bots.
type tally struct {
	stats    result.Stats
	coverage result.Coverage
	// ticks and waited are only those since the last sample.
	ticks  int64
	waited time.Duration
}

// add takes in a bot's account. The caller holds the bot's lock.
func (t *tally) add(m *member, a *account) {
	ticks, waited := m.wait.take(a)
	t.coverage, t.ticks, t.waited = t.coverage.Add(a.soFar()), t.ticks+ticks, t.waited+waited
}

// windows is the metrics of the whole run, and of the step that a search is in.
type windows struct{ total, step metrics.Window }

func (w *windows) add(interval *metrics.Window) {
	w.total.Add(interval)
	w.step.Add(interval)
}

func (s *Set) groupOf(index int) *group {
	name := result.Unimpaired
	if s.config.GroupOf != nil {
		name = cmp.Or(s.config.GroupOf(index), name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.groups[name] == nil {
		s.groups[name] = &group{name: name, collector: metrics.NewCollector()}
	}
	return s.groups[name]
}

// judges reports whether a group's timings are the run's. Those of the unimpaired bots are, and those of the others
// only in a run that has no unimpaired one.
func (s *Set) judges(g *group) bool {
	return g.name == result.Unimpaired || s.groups[result.Unimpaired] == nil
}

func (s *Set) counts() (all result.Bots) {
	for _, g := range s.groups {
		all.Started, all.Joined = all.Started+g.bots.Started, all.Joined+g.bots.Joined
	}
	return all
}

// closeInterval moves what the group has collected since the last sample into its windows.
func (g *group) closeInterval(now tally, elapsed time.Duration) {
	w, before := &g.interval, g.sampled
	now.stats.Reconnects = max(now.stats.Reconnects, before.stats.Reconnects)
	w.Reset()
	g.collector.Drain(w)
	w.Count(metrics.Reconnects, int64(now.stats.Reconnects-before.stats.Reconnects))
	w.Elapsed, w.Ticks, w.Waited = elapsed, now.ticks, now.waited
	w.Checked, w.Lost = now.coverage.Checked-before.coverage.Checked, now.coverage.Lost()-before.coverage.Lost()
	// A sliver of an interval, as at the end of a run, is too coarse to be a sample of the rate.
	if w.Waited > 0 && (elapsed >= time.Second/4 || g.windows.total.Trend(metrics.TPS).Count() == 0) {
		w.Value(metrics.TPS, w.Avg(metrics.TPS))
	}
	g.sampled = now
	g.windows.add(w)
}
