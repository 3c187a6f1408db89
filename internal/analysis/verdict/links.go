package verdict

import (
	"maps"
	"slices"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
)

// failedThreshold decides a run whose first failed threshold is at an index. Where every bot is impaired, the timings
// hold delay that trainbot added, so they fail the run only if their threshold names the group.
func failedThreshold(r *result.Result, first int) Decision {
	at := slices.IndexFunc(r.Thresholds, func(o metrics.Outcome) bool { return !o.Passed && (!allImpaired(r) || !timesTheServer(o)) })
	if at < 0 {
		return Decision{Verdict: Inconclusive, Rule: Threshold, Index: first, Doubt: AllImpaired}
	}
	return unlessShort(r, Decision{Rule: Threshold, Index: at})
}

func timesTheServer(o metrics.Outcome) bool {
	t, err := metrics.ParseThreshold(o.Threshold)
	return err == nil && t.Group() == "" && t.IsTiming()
}

// UntestedGroups names the impaired groups that got no bot, or whose bots applied no tick, so that nobody takes the
// run for a test of them.
func UntestedGroups(r *result.Result) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Network.Links)), func(name string) bool {
		coverage := r.Groups[name].Coverage
		return coverage.Checked+coverage.Unchecked > 0
	})
}
