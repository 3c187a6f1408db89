package swarm

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/observe/host"
	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Result is what a swarm has seen so far.
type Result struct {
	URL       string
	Started   time.Time
	Elapsed   time.Duration
	Bots      Bots
	Connected int
	Stats     client.Stats
	OrderOnly bool
	Data      *sim.TrainData
	Scheme    *sim.Scheme
	// Skipped lists the tags that were stepped over, and so not verified.
	Skipped  []string
	Warnings []string

	Incidents []Incident
	// Omitted counts, by kind, the reports that came after the list of incidents was full.
	Omitted     map[reconcile.Kind]int
	Away        []Absence
	AwayOmitted int

	Metrics map[string]metrics.Stat
	Series  []Point
	Self    host.Tally

	// Thresholds and Capacity are filled in by Run.
	Thresholds []metrics.Outcome
	Capacity   *Capacity

	total *metrics.Window
}

// Result returns a copy of what the swarm has seen. Its metrics are as of the last Sample.
func (s *Swarm) Result() Result {
	r := Result{URL: s.address.String(), Started: s.started.UTC(), Elapsed: time.Since(s.started), OrderOnly: s.config.Bot.OrderOnly}
	r.Stats, r.Connected = s.stats()
	r.Scheme = s.scheme()
	s.sampling.Lock()
	r.Metrics, r.Series, r.Self = s.samples.total.Stats(), slices.Clone(s.samples.series.points), s.samples.self
	r.total = &s.samples.total
	s.sampling.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	r.Bots, r.Data, r.Skipped, r.Warnings = s.counts, s.data, slices.Sorted(maps.Keys(s.skipped)), slices.Clone(s.notes.list)
	r.Incidents, r.Omitted = s.incidents(), maps.Clone(s.ledger.omitted)
	r.Away, r.AwayOmitted = slices.Clone(s.away.list), s.away.omitted
	return r
}

// Add takes in the result of a later swarm. Both must have been closed.
func (r *Result) Add(later Result) {
	if r.total == nil {
		*r = later
		return
	}
	for _, point := range later.Series {
		point.At += later.Started.Sub(r.Started)
		r.Series = append(r.Series, point)
	}
	r.total.Add(later.total)
	r.Elapsed, r.Metrics = later.Started.Add(later.Elapsed).Sub(r.Started), r.total.Stats()
	r.Bots, r.Stats = Bots{r.Bots.Started + later.Bots.Started, r.Bots.Joined + later.Bots.Joined}, addStats(r.Stats, later.Stats)
	r.Data, r.Scheme = cmp.Or(r.Data, later.Data), cmp.Or(r.Scheme, later.Scheme)
	r.Skipped = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Skipped, later.Skipped))))
	r.Warnings, r.Incidents = append(r.Warnings, later.Warnings...), append(r.Incidents, later.Incidents...)
	r.Away, r.AwayOmitted = append(r.Away, later.Away...), r.AwayOmitted+later.AwayOmitted
	r.Self.Merge(later.Self)
	for kind, n := range later.Omitted {
		if r.Omitted == nil {
			r.Omitted = map[reconcile.Kind]int{}
		}
		r.Omitted[kind] += n
	}
}

// Incidents returns the incidents so far.
func (s *Swarm) Incidents() []Incident {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.incidents()
}

func (s *Swarm) incidents() []Incident {
	incidents := make([]Incident, len(s.ledger.entries))
	for i, e := range s.ledger.entries {
		incidents[i] = e.Incident
		incidents[i].Scope = e.scope()
	}
	return incidents
}
