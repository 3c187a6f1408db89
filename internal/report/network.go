package report

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

const (
	// mostNetworkLines bounds each kind of line. The JSON has them all.
	mostNetworkLines = 8
	// notableOwnShare is the part of a group's time from which its line says that trainbot held it up.
	notableOwnShare = 0.05
)

// groupFacts gives a line for each group of bots, and says whose figures the rest of the report has.
func groupFacts(groups map[string]result.Group) (facts document.Facts) {
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		facts.Add("group", describeGroup(name, groups[name]))
	}
	if _, found := groups[result.Unimpaired]; found {
		facts.Add("judged", "the unimpaired bots, unless a threshold names a group; a desync counts for every bot")
	} else if len(groups) > 0 {
		facts.Add("judged", "all bots, since none is unimpaired; their timings include the links' latency and jitter")
	}
	return facts
}

func describeGroup(name string, g result.Group) string {
	line := fmt.Sprintf("%s: %s of %s joined, %s checked",
		name, text.Grouped(g.Bots.Joined), text.Grouped(g.Bots.Started), percent(g.Coverage.Share()))
	// The figures leave this time out, so without it a bot that is far behind would look as well off as any other.
	own := g.Coverage.Own.Seconds() / g.Coverage.Total().Seconds()
	if name != result.Unimpaired && own >= notableOwnShare {
		line += fmt.Sprintf(", held up by trainbot for %s of its time", percent(own))
	}
	if gap, tps := g.Metrics[metrics.TickGap], g.Metrics[metrics.TPS]; gap.Spread != nil && tps.Spread != nil {
		line += fmt.Sprintf(", %s ticks a second, tick_gap p(99) %s ms and max %s ms",
			text.Figure(tps.Avg), text.Figure(gap.P99), text.Figure(gap.Max))
	}
	for _, name := range []string{metrics.JoinTime, metrics.InputLatency} {
		if m := g.Metrics[name]; m.Spread != nil {
			line += fmt.Sprintf(", %s med %s ms", name, text.Figure(m.Med))
		}
	}
	line += ifAny(", %s", g.Metrics[metrics.Reconnects].Count, "reconnect")
	return line + ifAny(", %s", g.Metrics[metrics.Errors].Count, "error")
}

// networkFacts says where the connections went, and what the server said when it refused or closed them.
func networkFacts(c connections.Counts) (facts document.Facts) {
	for _, name := range slices.Sorted(maps.Keys(c.Links)) {
		facts.Add("link", name+": "+c.Links[name])
	}
	facts.Add("proxy", c.Proxy)
	if severalHosts(c.Addresses) {
		addSome(&facts, "address", c.Addresses, describeAddress)
	}
	addSome(&facts, "refused", c.Refusals, describeRefusal)
	addSome(&facts, "closed", c.Closes, describeClose)
	return facts
}

// severalHosts is false for addresses that differ only in their ports, as those of a server for each scenario do.
func severalHosts(addresses []connections.Address) bool {
	hosts := map[string]bool{}
	for _, a := range addresses {
		host, _, _ := net.SplitHostPort(a.Address)
		hosts[host] = true
	}
	return len(hosts) > 1
}

func addSome[T any](facts *document.Facts, label string, items []T, describe func(T) string) {
	for _, item := range items[:min(len(items), mostNetworkLines)] {
		facts.Add(label, describe(item))
	}
	facts.Add(label, ifAny("and %s more; --json or --out has them all", len(items)-mostNetworkLines, ""))
}

func describeAddress(a connections.Address) string {
	return a.Address + ": " + text.Plural(a.Bots, "bot") + " joined, " + text.Plural(a.Connections, "connection") +
		ifAny(", %s", a.FailedJoins, "failed join") +
		ifAny(", %s lost", a.Lost, "") +
		ifAny(", unreachable %s", a.Unreachable, "time")
}

func describeRefusal(r connections.Refusal) string {
	status := strings.TrimSpace(fmt.Sprint(r.Status, " ", http.StatusText(r.Status)))
	line := text.Plural(r.Count, "time") + " with HTTP " + status
	if r.ByProxy {
		line += ", by the proxy"
	}
	line += ifSet(", Location %s", r.Location)
	if r.RetryAfterSeconds > 0 {
		line += fmt.Sprintf(", Retry-After up to %ss", text.Figure(r.RetryAfterSeconds))
	}
	return line + said(r.Body, r.OtherTexts)
}

func describeClose(c connections.Close) string {
	return fmt.Sprintf("%s with code %d%s", text.Plural(c.Count, "time"), c.Code, said(c.Reason, c.OtherTexts))
}

func said(words string, others bool) string {
	if others {
		return ", and other texts"
	}
	return ifSet(": %s", words)
}
