package report

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/connections"
)

// mostNetworkLines bounds each kind of line. The JSON has them all.
const mostNetworkLines = 8

// networkFacts says where the connections went, and what the server said when it refused or closed them.
func networkFacts(c connections.Counts) (facts []fact) {
	for _, name := range slices.Sorted(maps.Keys(c.Links)) {
		facts = append(facts, fact{"link", name + ": " + c.Links[name]})
	}
	if c.Proxy != "" {
		facts = append(facts, fact{"proxy", c.Proxy})
	}
	if severalHosts(c.Addresses) {
		facts = append(facts, someFacts("address", c.Addresses, describeAddress)...)
	}
	return slices.Concat(facts, someFacts("refused", c.Refusals, describeRefusal), someFacts("closed", c.Closes, describeClose))
}

// severalHosts is false for addresses that differ only in their ports, as those of a server for each scenario do.
func severalHosts(addresses []connections.Address) bool {
	host := func(a connections.Address) string {
		name, _, _ := net.SplitHostPort(a.Address)
		return name
	}
	return slices.ContainsFunc(addresses, func(a connections.Address) bool { return host(a) != host(addresses[0]) })
}

func someFacts[T any](label string, items []T, describe func(T) string) (facts []fact) {
	for i, item := range items {
		if i == mostNetworkLines {
			return append(facts, fact{label, fmt.Sprintf("and %d more; --json or --out has them all", len(items)-i)})
		}
		facts = append(facts, fact{label, describe(item)})
	}
	return facts
}

func describeAddress(a connections.Address) string {
	text := fmt.Sprintf("%s: %s joined, %s", a.Address, Plural(a.Bots, "bot"), Plural(a.Connections, "connection"))
	if a.FailedJoins > 0 {
		text += ", " + Plural(a.FailedJoins, "failed join")
	}
	if a.Lost > 0 {
		text += ", " + Grouped(a.Lost) + " lost"
	}
	if a.Unreachable > 0 {
		text += ", unreachable " + Plural(a.Unreachable, "time")
	}
	return text
}

func describeRefusal(r connections.Refusal) string {
	text := strings.TrimSpace(fmt.Sprintf("%s with HTTP %d %s", Plural(r.Count, "time"), r.Status, http.StatusText(r.Status)))
	if r.ByProxy {
		text += ", by the proxy"
	}
	if r.Location != "" {
		text += ", Location " + r.Location
	}
	if r.RetryAfterSeconds > 0 {
		text += fmt.Sprintf(", Retry-After up to %ss", Figure(r.RetryAfterSeconds))
	}
	return text + said(r.Body, r.OtherTexts)
}

func describeClose(c connections.Close) string {
	return fmt.Sprintf("%s with code %d%s", Plural(c.Count, "time"), c.Code, said(c.Reason, c.OtherTexts))
}

func said(text string, others bool) string {
	switch {
	case others:
		return ", and other texts"
	case text == "":
		return ""
	}
	return ": " + text
}
