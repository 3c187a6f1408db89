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

// groupsBlock has a row for each group of bots, and says whose figures the rest of the report has.
func (s *Summary) groupsBlock() document.Block {
	b := document.Block{ID: "groups", Title: "Groups by link (times in ms)", Place: document.Overview}
	// The timings leave out the time that trainbot held a bot up, so without that column a bot that is far behind
	// would look as well off as any other.
	b.Columns = document.Figures("group", "joined", "checked", "held up", "tps", "gap p(99)", "gap max", "join med",
		"input med", "reconnects", "errors")
	for _, name := range slices.Sorted(maps.Keys(s.Groups)) {
		g := s.Groups[name]
		figure := func(metric, statistic string) string {
			if value, present := g.Metrics[metric].Figure(statistic); present {
				return text.Figure(value)
			}
			return "-"
		}
		b.AddRow("", name, text.Grouped(g.Bots.Joined)+" of "+text.Grouped(g.Bots.Started), percent(g.Coverage.Share()),
			percent(float64(g.Coverage.Own)/float64(max(g.Coverage.Total(), 1))), figure(metrics.TPS, "avg"),
			figure(metrics.TickGap, "p99"), figure(metrics.TickGap, "max"), figure(metrics.JoinTime, "med"),
			figure(metrics.InputLatency, "med"), text.Grouped(g.Metrics[metrics.Reconnects].Count),
			text.Grouped(g.Metrics[metrics.Errors].Count))
	}
	if _, found := s.Groups[result.Unimpaired]; found {
		b.Facts.Add("judged", "the unimpaired bots, unless a threshold names a group; a desync counts for every bot")
	} else if len(s.Groups) > 0 {
		b.Facts.Add("judged", "all bots, since none is unimpaired; their timings include the links' latency and jitter")
	}
	return b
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
