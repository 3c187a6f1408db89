package result

import (
	"cmp"
	"slices"

	"example.com/trainbot/reconcile"
)

// Add takes in the result of a later run. Both must have ended.
func (r *Result) Add(later Result) {
	if r.Totals == nil {
		*r = later
		return
	}
	offset := later.Started.Sub(r.Started)
	for _, point := range later.Series {
		point.At += offset
		r.Series = append(r.Series, point)
	}
	r.Elapsed = offset + later.Elapsed
	r.CutShort, r.Stepped = r.CutShort || later.CutShort, r.Stepped || later.Stepped
	r.Totals.Add(later.Totals)
	r.Metrics, r.Variation = r.Totals.Stats(), nil
	r.Self.Merge(later.Self)

	r.Plan.Bots += later.Plan.Bots
	r.Bots, r.Stats = r.Bots.add(later.Bots), r.Stats.Add(later.Stats)
	r.Coverage = new(r.Coverage.Add(*later.Coverage))
	r.Requests, r.Network = r.Requests.Add(later.Requests), r.Network.Plus(later.Network)
	r.Goals = r.Goals.With(later.Goals...)
	r.Restarts += later.Restarts
	r.Replicas, r.Unserved = max(r.Replicas, later.Replicas), max(r.Unserved, later.Unserved)
	r.Data, r.Scheme = cmp.Or(r.Data, later.Data), cmp.Or(r.Scheme, later.Scheme)
	r.LastFailure = cmp.Or(later.LastFailure, r.LastFailure)

	r.Skipped = slices.Sorted(slices.Values(appendNew(r.Skipped, later.Skipped)))
	r.Warnings, r.Unchecked = appendNew(r.Warnings, later.Warnings), appendNew(r.Unchecked, later.Unchecked)
	r.Incidents, r.Scenarios = append(r.Incidents, later.Incidents...), append(r.Scenarios, later.Scenarios...)
	r.Faults, r.UnfiredFaults = append(r.Faults, later.Faults...), append(r.UnfiredFaults, later.UnfiredFaults...)
	r.Away, r.AwayOmitted = append(r.Away, later.Away...), r.AwayOmitted+later.AwayOmitted
	for kind, n := range later.Omitted {
		if r.Omitted == nil {
			r.Omitted = map[reconcile.Kind]int{}
		}
		r.Omitted[kind] += n
	}
	for name, group := range later.Groups {
		if r.Groups == nil {
			r.Groups = map[string]Group{}
		}
		// Distributions cannot be merged from their figures, so a group keeps only its counts.
		earlier := r.Groups[name]
		r.Groups[name] = Group{Bots: earlier.Bots.add(group.Bots), Coverage: earlier.Coverage.Add(group.Coverage)}
	}
}

func appendNew(texts, more []string) []string {
	for _, text := range more {
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

func (b Bots) add(o Bots) Bots { return Bots{b.Started + o.Started, b.Joined + o.Joined} }
