package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

//go:embed pictures.html.tmpl
var picturesSource string

var pictures = template.Must(template.New("pictures").Parse(picturesSource))

// draw fills in one of the pictures. The template escapes what it is given.
func draw(picture string, data any) (template.HTML, error) {
	var out strings.Builder
	err := pictures.ExecuteTemplate(&out, picture, data)
	return template.HTML(out.String()), err
}

// The plot's edges inside a chart's view box of 500 by 150.
const plotLeft, plotRight, plotTop, plotBottom = 46.0, 468.0, 16.0, 128.0

const (
	// labelRoom is the width of the longest label of incidents, and leastBand keeps a short absence in sight.
	labelRoom, leastBand = 50.0, 2.0
	mostDots             = 60
)

// chart is one line over time, laid out for SVG.
type chart struct {
	timeline
	Title, Line  string
	Dots, Levels []mark
}

// timeline is what all the charts of a run share.
type timeline struct {
	span            time.Duration
	Times, Absences []mark
	Incidents       []incidentMark
}

type mark struct {
	X, Y, Width float64
	Label       string
}

// incidentMark has no Label if that of an earlier one, close by, stands for it.
type incidentMark struct {
	X            float64
	Number       int
	Title, Label string
	Tone         document.Tone
}

func round1(v float64) float64 { return math.Round(v*10) / 10 }

// roundUp gives the next number that halves into a readable one.
func roundUp(v float64) float64 {
	if v <= 0 {
		return 2
	}
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, step := range []float64{1, 2, 3, 4, 6, 8} {
		if v <= step*power && step*power != 3 { // half of that is no count
			return step * power
		}
	}
	return 10 * power
}

// timeStep is a round time that divides a span into a few parts.
func timeStep(span time.Duration) (step time.Duration) {
	for _, seconds := range []int{1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 604800} {
		step = time.Duration(seconds) * time.Second
		if span/step <= 6 {
			break
		}
	}
	return step
}

// curve is what a chart shows. Its value is not ok where nothing was measured.
type curve struct {
	title string
	value func(result.Point) (value float64, ok bool)
}

func sampled(value float64) (float64, bool) { return value, value > 0 }

func (s *Summary) curves() []curve {
	curves := []curve{
		{"Connected " + s.Noun() + "s", func(p result.Point) (float64, bool) { return float64(p.Bots), true }},
		{"trainbot's own CPU, % of its cores", func(p result.Point) (float64, bool) { return sampled(100 * p.CPU) }},
	}
	if s.Stepped {
		return curves // the server ran by no clock, so its timings are not measurements
	}
	return slices.Insert(curves, 1, []curve{
		{"Server ticks per second", func(p result.Point) (float64, bool) { return p.TPS, p.HasTPS }},
		{"tick_gap, p(99) in ms", func(p result.Point) (float64, bool) { return sampled(p.TickGap) }},
		{"tick_spread, p(99) in ms", func(p result.Point) (float64, bool) { return sampled(p.TickSpread) }},
		{"request_time, p(99) in ms", func(p result.Point) (float64, bool) { return sampled(p.RequestTime) }},
		{"input_latency, p(99) in ms", func(p result.Point) (float64, bool) { return sampled(p.InputTime) }},
	}...)
}

func (s *Summary) chartsBlock() document.Block {
	b := document.Block{ID: "charts", Title: "Over time", Only: document.Page}
	if len(s.Series) < 2 {
		return b // one sample shows no course
	}
	b.Draw = s.drawCharts
	legend := "A line breaks off where nothing was measured."
	if len(s.Away) > 0 {
		legend += " A red band is a time that the server was away."
	}
	if len(s.Incidents) > 0 {
		legend += " A dashed line is an incident, when it first happened."
	}
	b.Lines = []string{legend}
	return b
}

func (s *Summary) drawCharts() (template.HTML, error) {
	var charts []chart
	shared := s.timeline()
	for _, curve := range s.curves() {
		if c := shared.chart(curve, s.Series); c.Line != "" {
			charts = append(charts, c)
		}
	}
	return draw("charts", charts)
}

func (s *Summary) timeline() timeline {
	t := timeline{span: max(s.Elapsed, result.Latest(s.Series).At, time.Millisecond)}
	for at := time.Duration(0); at <= t.span; at += timeStep(t.span) {
		label := strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(at.String())
		t.Times = append(t.Times, mark{X: t.x(at), Label: label})
	}
	for _, a := range s.Away {
		from := a.From.Sub(s.Started)
		label := fmt.Sprintf("at %s, for %s: %s", rounded(from), absenceLength(a), text.Plural(a.Bots, "bot"))
		width := max(round1(t.x(from+a.Length())-t.x(from)), leastBand)
		t.Absences = append(t.Absences, mark{X: t.x(from), Width: width, Label: label})
	}
	for n := range s.Incidents {
		i := &s.Incidents[n]
		m := incidentMark{X: t.x(i.Time.Sub(s.Started)), Number: n + 1, Tone: document.Soft}
		m.Title = fmt.Sprintf("%d. %s", m.Number, text.Line(text.Clip(Headline(i), 100)))
		if i.Counts() {
			m.Tone = document.Bad
		}
		t.Incidents = append(t.Incidents, m)
	}
	labelIncidents(t.Incidents)
	return t
}

// labelIncidents gives those that are close together one label, such as "#3 +2".
func labelIncidents(marks []incidentMark) {
	slices.SortStableFunc(marks, func(a, b incidentMark) int { return cmp.Compare(a.X, b.X) })
	first := 0
	for n, m := range marks {
		if m.X-marks[first].X >= labelRoom {
			first = n
		}
		marks[first].Label = fmt.Sprint("#", marks[first].Number, ifAny(" +%s", n-first, ""))
	}
}

func (t timeline) x(at time.Duration) float64 {
	return round1(plotLeft + (plotRight-plotLeft)*min(1, max(0, float64(at)/float64(t.span))))
}

func (t timeline) chart(curve curve, points []result.Point) chart {
	top := 0.0
	for _, p := range points {
		if value, ok := curve.value(p); ok {
			top = max(top, value)
		}
	}
	top = roundUp(top * 1.02)
	y := func(v float64) float64 { return round1(plotBottom - (plotBottom-plotTop)*v/top) }

	c, drawing := chart{timeline: t, Title: curve.title}, false
	for _, p := range points {
		value, ok := curve.value(p)
		if ok && !drawing {
			c.Line += fmt.Sprint("M", t.x(p.At), ",", y(value)) // a point that stands alone is a line of no length
		}
		if drawing = ok; !ok {
			continue
		}
		c.Line += fmt.Sprint("L", t.x(p.At), ",", y(value))
		if len(points) <= mostDots {
			label := fmt.Sprintf("%s at %s", text.Figure(value), rounded(p.At))
			c.Dots = append(c.Dots, mark{X: t.x(p.At), Y: y(value), Label: label})
		}
	}
	for _, level := range []float64{0, top / 2, top} {
		c.Levels = append(c.Levels, mark{Y: y(level), Label: fmt.Sprintf("%.6g", level)})
	}
	return c
}
