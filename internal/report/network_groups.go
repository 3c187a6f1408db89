package report

import (
	"fmt"
	"maps"
	"slices"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
)

// notableOwnShare is the part of a group's time from which its line says that trainbot held it up.
const notableOwnShare = 0.05

// groupFacts gives a line for each group of bots, and says whose figures the rest of the report has.
func groupFacts(groups map[string]result.Group) (facts []fact) {
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		facts = append(facts, fact{"group", describeGroup(name, groups[name])})
	}
	if _, found := groups[result.Unimpaired]; found {
		facts = append(facts, fact{"judged", "the unimpaired bots, unless a threshold names a group; a desync counts for every bot"})
	} else if len(groups) > 0 {
		facts = append(facts, fact{"judged", "all bots, since none is unimpaired; their timings include the links' latency and jitter"})
	}
	return facts
}

func describeGroup(name string, g result.Group) string {
	text := fmt.Sprintf("%s: %s of %s joined, %s checked", name, Grouped(g.Bots.Joined), Grouped(g.Bots.Started), percent(g.Coverage.Share()))
	// The figures leave this time out, so without it a bot that is far behind would look as well off as any other.
	if own := g.Coverage.Own.Seconds() / g.Coverage.Total().Seconds(); name != result.Unimpaired && own >= notableOwnShare {
		text += fmt.Sprintf(", held up by trainbot for %s of its time", percent(own))
	}
	if gap, tps := g.Metrics[metrics.TickGap], g.Metrics[metrics.TPS]; gap.Spread != nil && tps.Spread != nil {
		text += fmt.Sprintf(", %s ticks a second, tick_gap p(99) %s ms and max %s ms", Figure(tps.Avg), Figure(gap.P99), Figure(gap.Max))
	}
	for _, name := range []string{metrics.JoinTime, metrics.InputLatency} {
		if m := g.Metrics[name]; m.Spread != nil {
			text += fmt.Sprintf(", %s med %s ms", name, Figure(m.Med))
		}
	}
	if reconnects := g.Metrics[metrics.Reconnects].Count; reconnects > 0 {
		text += ", " + Plural(reconnects, "reconnect")
	}
	if errors := g.Metrics[metrics.Errors].Count; errors > 0 {
		text += ", " + Plural(errors, "error")
	}
	return text
}

func describeUntestedGroups(r *result.Result) (texts []string) {
	for _, name := range verdict.UntestedGroups(r) {
		what := "applied no tick; on a slow link, the snapshot alone can take longer than the run"
		if r.Groups[name].Bots.Started == 0 {
			what = "got no bot: its share is too small for a run of this size"
		}
		texts = append(texts, fmt.Sprintf("the --net group %s %s", name, what))
	}
	return texts
}
