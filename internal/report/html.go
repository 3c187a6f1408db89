package report

import (
	"bytes"
	"embed"
	"html/template"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
)

//go:embed *.html.tmpl
var templates embed.FS

// The page has no script and loads nothing, so it works offline and text from a peer has nothing to run in.
var page = template.Must(template.New("report.html.tmpl").Funcs(incidentFuncs).Funcs(template.FuncMap{
	"figure": Figure, "grouped": Grouped[int64], "value": outcomeValue, "text": text.Line, "failure": FailureText,
}).ParseFS(templates, "*.html.tmpl"))

type pageData struct {
	*Summary
	Share            string
	States           []coverageState
	OtherWarnings    []string
	Facts            []fact
	Charts           []chart
	Cards            []card
	Trends, Counters []metricRow
}

type metricRow struct {
	Name string
	metrics.Stat
}

// HTML is the report as one self-contained page.
func (s *Summary) HTML() ([]byte, error) {
	data := pageData{Summary: s, Facts: s.facts(), Charts: s.charts(), OtherWarnings: s.Result.Warnings}
	if s.Coverage != nil {
		data.Share, data.States = percent(verdict.JudgedCoverage(&s.Result).Share()), coverageStates(*s.Coverage)
	}
	for n := range s.Incidents {
		card := newCard(n+1, &s.Incidents[n])
		card.Page = s.PageOf(card.Recording)
		data.Cards = append(data.Cards, card)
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
