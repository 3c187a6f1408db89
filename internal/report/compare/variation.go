package compare

import (
	"math"
	"slices"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/protocol"
)

const (
	// timerGrain is how closely, in milliseconds, a quiet machine keeps time.
	timerGrain = 1.0
	// fewSamples is how many of a bot's samples one scheduling delay is taken to spoil.
	fewSamples = 3
)

// withinVariation reports whether the run with the better figure could as well have given the other's. It goes by
// the better run's range alone, since the fault that is looked for widens the other's.
func withinVariation(before, after *Run, name, statistic string) bool {
	whole, _ := metrics.Split(name)
	if whole == metrics.Errors || whole == metrics.Reconnects {
		return false // one more of these is no accident of measuring
	}
	sign := 1.0
	if worseSign(name, statistic) < 0 {
		sign = -1
	}
	good, bad := before.side(name, statistic, sign), after.side(name, statistic, sign)
	if good.value > bad.value {
		good, bad = bad, good
	}
	usualDelay, delay := max(good.usualDelay, bad.usualDelay), max(good.delay, bad.delay)
	// A figure that is worse throughout has changed, whatever one bad moment of the better run reached.
	if bad.Low > 2*good.Median-good.Low+usualDelay && bad.value > good.value+delay {
		return false
	}
	return bad.value <= max(good.High+usualDelay, good.value+delay)
}

// side is one run's figure with its range, turned round if need be so that more is worse.
type side struct {
	value float64
	metrics.Range
	// usualDelay and delay are how far trainbot's own scheduling usually moves the figure, and how far at most.
	usualDelay, delay float64
}

func (r *Run) side(name, statistic string, sign float64) side {
	var s side
	var measured bool
	s.value, _ = r.figure(name, statistic)
	if r.Variation != nil {
		s.Range, measured = r.Variation.Metrics[name][statistic]
	}
	s.usualDelay, s.delay = r.ownDelays(name, statistic)
	if !measured {
		s.Range = r.estimate(name, statistic, s.value)
	}
	if unitOf(name, statistic) != "ms" { // a rate is off by the delay's share of the second that it was taken over
		s.usualDelay, s.delay = s.value*s.usualDelay/1000, s.value*s.delay/1000
	}
	if sign < 0 {
		s.value, s.Range = -s.value, metrics.Range{Low: -s.High, Median: -s.Median, High: -s.Low}
	}
	return s
}

// ownDelays gives, in milliseconds, trainbot's usual scheduling delay and the worst that can have reached a figure.
func (r *Run) ownDelays(name, statistic string) (usual, worst float64) {
	own := metrics.Range{Median: timerGrain}
	if r.Variation != nil {
		own = r.Variation.OwnDelay
	}
	usual, peak := max(timerGrain, own.Median), max(timerGrain, r.Self.MaxLatenessMS)
	switch rank, isRank := ranks[statistic]; {
	case name == metrics.JoinTime && r.samplesPerBot(name) < fewSamples:
		return usual, fewSamples * peak // all joins may lie in one bad moment, and each waits several times
	case isRank && r.samplesPerBot(name)*min(rank, 1-rank) <= fewSamples:
		return usual, peak
	case isRank && statistic != "med":
		return usual, max(usual, own.High)
	}
	return usual, usual
}

var ranks = map[string]float64{"min": 0, "med": 0.5, "p90": 0.9, "p95": 0.95, "p99": 0.99, "max": 1}

// samplesPerBot is how many samples are independent: all bots see the same ticks, and join at much the same time.
func (r *Run) samplesPerBot(name string) float64 {
	count := float64(r.Metrics[name].Count)
	if name != metrics.TPS {
		count /= float64(max(r.Bots.Joined, 1))
	}
	return max(count, 1)
}

// estimate moves a percentile's rank by two standard errors each way, along the percentiles that the summary has.
// It serves summaries without intervals, and metrics with samples in too few of them.
func (r *Run) estimate(name, statistic string, value float64) metrics.Range {
	if metrics.IsCount(statistic) { // a run may hold a few ticks more or fewer
		by := value * fewSamples / max(1, r.Seconds*protocol.TicksPerSecond)
		return metrics.Range{Low: value - by, Median: value, High: value + by}
	}
	rank, isRank := ranks[statistic]
	if !isRank {
		rank = ranks["med"]
	}
	inner := min(max(rank, 0.01), 0.99)
	by, centre := 2*math.Sqrt(inner*(1-inner)/r.samplesPerBot(name)), r.atRank(name, rank)
	below, above := centre-r.atRank(name, rank-by), r.atRank(name, rank+by)-centre
	if rank == 1 {
		above = below // the next run's extreme may lie as far beyond this one's
	}
	return metrics.Range{Low: value - below, Median: value, High: value + above}
}

func (r *Run) atRank(name string, rank float64) float64 {
	order := []string{"min", "med", "p90", "p95", "p99", "max"}
	rank = min(max(rank, 0), 1)
	upper := max(1, slices.IndexFunc(order, func(statistic string) bool { return ranks[statistic] >= rank }))
	low, _ := r.figure(name, order[upper-1])
	high, _ := r.figure(name, order[upper])
	return low + (high-low)*(rank-ranks[order[upper-1]])/(ranks[order[upper]]-ranks[order[upper-1]])
}
