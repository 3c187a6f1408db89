package report

import (
	"html/template"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/reconcile"
)

type card struct {
	*result.Incident
	Number        int
	Headline, Who string
	CauseLines    []causeLine
	Rows          []diffRow
	Notes         []string
	Maps          []trackMap
	// Page is the name of the recording's page in the viewer, if it has one.
	Page string
}

type diffRow struct {
	reconcile.Difference
	LocalText, ServerText, Remark string
	// First is set on the first row of each train or node.
	First bool
}

func newCard(number int, i *result.Incident) card {
	c := card{Incident: i, Number: number, Headline: Headline(i), Who: who(i), CauseLines: causeLines(i), Notes: notes(i), Maps: trackMaps(i)}
	diff, places := rootsFirst(i.Diff), names.PlacesOf(i.Rails)
	for n, d := range diff {
		local, server := places.Sides(d)
		c.Rows = append(c.Rows, diffRow{d, text.Clip(local, 1000), text.Clip(server, 1000), remark(i, d), n == 0 || d.Subject() != diff[n-1].Subject()})
	}
	return c
}

// incidentFuncs are for incident.html.tmpl.
var incidentFuncs = template.FuncMap{"touch": describeTouch, "bogies": describeBogies}
