package report

import (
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

// The plot's edges inside a chart's view box of 480 by 150.
const plotLeft, plotRight, plotTop, plotBottom = 46.0, 468.0, 16.0, 128.0

// chart is one line over time, laid out for SVG.
type chart struct {
	Title, Line   string
	Dots          []mark
	Levels, Times []mark
	Incidents     []mark
}

type mark struct {
	X, Y  float64
	Label string
}

func round1(v float64) float64 { return math.Round(v*10) / 10 }

// roundUp gives the next number that halves into a readable one.
func roundUp(v float64) float64 {
	if v <= 0 {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, step := range []float64{1, 2, 3, 4, 6, 8} {
		if v <= step*power {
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

// curves are what the charts show. A sparse one is zero where it has no samples.
var curves = []struct {
	title  string
	value  func(result.Point) float64
	sparse bool
}{
	{"Bots connected", func(p result.Point) float64 { return float64(p.Bots) }, false},
	{"Server ticks per second", func(p result.Point) float64 { return p.TPS }, false},
	{"tick_gap, p(99) in ms", func(p result.Point) float64 { return p.TickGap }, true},
	{"tick_spread, p(99) in ms", func(p result.Point) float64 { return p.TickSpread }, true},
	{"request_time, p(99) in ms", func(p result.Point) float64 { return p.RequestTime }, true},
	{"input_latency, p(99) in ms", func(p result.Point) float64 { return p.InputTime }, true},
	{"trainbot's own CPU, % of its cores", func(p result.Point) float64 { return 100 * p.CPU }, true},
}

func (s *Summary) chartsBlock() document.Block {
	b := document.Block{ID: "charts", Title: "Over time", Only: document.Page}
	if len(s.Series) > 0 {
		b.Draw = s.drawCharts
	}
	return b
}

func (s *Summary) drawCharts() (template.HTML, error) {
	var charts []chart
	for _, c := range curves {
		unsampled := func(p result.Point) bool { return c.sparse && c.value(p) == 0 }
		if points := slices.DeleteFunc(slices.Clone(s.Series), unsampled); len(points) > 0 {
			charts = append(charts, s.chart(c.title, points, c.value))
		}
	}
	return draw("charts", charts)
}

func (s *Summary) chart(title string, points []result.Point, value func(result.Point) float64) chart {
	top := 0.0
	for _, p := range points {
		top = max(top, value(p))
	}
	top = roundUp(top * 1.02)
	span := max(s.Elapsed, points[len(points)-1].At, time.Millisecond)
	x := func(at time.Duration) float64 {
		return round1(plotLeft + (plotRight-plotLeft)*min(1, max(0, float64(at)/float64(span))))
	}
	y := func(v float64) float64 { return round1(plotBottom - (plotBottom-plotTop)*v/top) }

	c, line := chart{Title: title}, []string{}
	for _, p := range points {
		line = append(line, fmt.Sprint(x(p.At), ",", y(value(p))))
		if len(points) <= 60 {
			label := fmt.Sprintf("%s at %s", text.Figure(value(p)), p.At.Round(time.Second))
			c.Dots = append(c.Dots, mark{x(p.At), y(value(p)), label})
		}
	}
	c.Line = strings.Join(line, " ")
	for _, level := range []float64{0, top / 2, top} {
		c.Levels = append(c.Levels, mark{Y: y(level), Label: fmt.Sprintf("%.6g", level)})
	}
	for at := time.Duration(0); at <= span; at += timeStep(span) {
		label := strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(at.String())
		c.Times = append(c.Times, mark{X: x(at), Label: label})
	}
	for n, incident := range s.Incidents {
		c.Incidents = append(c.Incidents, mark{X: x(incident.Time.Sub(s.Started)), Label: fmt.Sprint(n + 1)})
	}
	return c
}
