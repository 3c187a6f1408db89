package report

import (
	"bytes"
	_ "embed"
	"html/template"

	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/internal/safe"
	"example.com/trainbot/internal/swarm"
	"example.com/trainbot/reconcile"
)

//go:embed report.html.tmpl
var pageSource string

// The page has no script and loads nothing, so it works offline and text from a peer has nothing to run in.
var page = template.Must(template.New("report").Funcs(template.FuncMap{
	"figure": figure, "grouped": grouped[int64], "value": outcomeValue, "text": safe.Line,
	"touch": describeTouch, "bogies": describeBogies,
}).Parse(pageSource))

type pageData struct {
	*Summary
	Facts            []fact
	Charts           []chart
	Cards            []card
	Trends, Counters []metricRow
}

type card struct {
	*swarm.Incident
	Number        int
	Headline, Who string
	Rows          []diffRow
	Notes         []string
	Maps          []trackMap
}

type diffRow struct {
	reconcile.Difference
	LocalText, ServerText string
	// First is set on the first row of each train or node.
	First bool
}

type metricRow struct {
	Name string
	metrics.Stat
}

// HTML is the report as one self-contained page.
func (s *Summary) HTML() ([]byte, error) {
	data := pageData{Summary: s, Facts: s.facts(), Charts: s.charts()}
	for n := range s.Incidents {
		i := &s.Incidents[n]
		c := card{Incident: i, Number: n + 1, Headline: Headline(i), Who: who(i), Notes: notes(i), Maps: trackMaps(i)}
		for n, d := range i.Diff {
			local, server := sides(d)
			c.Rows = append(c.Rows, diffRow{d, safe.Clip(local, 1000), safe.Clip(server, 1000), n == 0 || d.Subject() != i.Diff[n-1].Subject()})
		}
		data.Cards = append(data.Cards, c)
	}
	for _, name := range metrics.Ordered(s.Metrics) {
		if row := (metricRow{name, s.Metrics[name]}); row.Spread != nil {
			data.Trends = append(data.Trends, row)
		} else {
			data.Counters = append(data.Counters, row)
		}
	}
	var out bytes.Buffer
	err := page.Execute(&out, data)
	return out.Bytes(), err
}
