package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
	"example.com/trainbot/reconcile"
)

// howAway says how an absence began, by why the first bot hung up.
var howAway = map[reconcile.Kind]string{
	"": "cut bots off", reconcile.KindStall: "stalled", reconcile.KindProtocol: "broke the protocol",
}

func (s *Summary) absencesBlock() document.Block {
	const mostUnfolded = 20
	b := document.Block{ID: "absences", Title: "The server was away", Noun: "absence", Most: 10}
	b.Folded = len(s.Away) > mostUnfolded
	b.Columns = document.Figures("away from", "into the run", "bots back after", "bots")
	b.Columns = append(b.Columns, document.Column{Head: "the server"}, document.Column{Kind: document.Name})
	if s.AwayOmitted > 0 {
		b.Lines = []string{"The list leaves out the first " + text.Plural(s.AwayOmitted, "absence") + "."}
	}
	for _, a := range s.Away {
		how := howAway[a.HungUp]
		if a.To == nil {
			how += "; not all bots came back"
		}
		from := a.From.Format(timeLayout)
		into := rounded(a.From.Sub(s.Started)).String()
		recording, _ := s.pathOf(a.Recording)
		b.AddRow("", from, into, absenceLength(a), text.Grouped(a.Bots), how, recording)
		b.Links = append(b.Links, s.pageLink(a.Recording, "", "Watch the last moments before "+from)...)
	}
	return b
}

func absenceLength(a result.Absence) string {
	if a.To == nil {
		return "at least " + rounded(a.Length()).String()
	}
	return rounded(a.Length()).String()
}

func describeAbsences(r *result.Result) string {
	counts, total := map[reconcile.Kind]int{}, time.Duration(0)
	for _, a := range r.Away {
		counts[a.HungUp]++
		total += a.Length()
	}
	var ways []string
	for _, hungUp := range slices.Sorted(maps.Keys(counts)) {
		ways = append(ways, howAway[hungUp]+" "+text.Plural(counts[hungUp], "time"))
	}
	words := fmt.Sprintf("the server %s, for %s in all", strings.Join(ways, " and "), rounded(total)) +
		ifAny(", after %s", r.AwayOmitted, "earlier absence")
	if n := len(r.Away); n > 0 && r.Away[n-1].To == nil {
		words += ", and some bots had not come back"
	}
	return words + lastFailure(r)
}
