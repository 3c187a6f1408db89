package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/result"
)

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

func (s *Summary) charts() (charts []chart) {
	for _, c := range []struct {
		title  string
		value  func(result.Point) float64
		sparse bool // zero means no samples
	}{
		{"Bots connected", func(p result.Point) float64 { return float64(p.Bots) }, false},
		{"Server ticks per second", func(p result.Point) float64 { return p.TPS }, false},
		{"tick_gap, p(99) in ms", func(p result.Point) float64 { return p.TickGap }, true},
		{"tick_spread, p(99) in ms", func(p result.Point) float64 { return p.TickSpread }, true},
		{"request_time, p(99) in ms", func(p result.Point) float64 { return p.RequestTime }, true},
		{"input_latency, p(99) in ms", func(p result.Point) float64 { return p.InputTime }, true},
		{"trainbot's own CPU, % of its cores", func(p result.Point) float64 { return 100 * p.CPU }, true},
	} {
		points := slices.DeleteFunc(slices.Clone(s.Result.Series), func(p result.Point) bool { return c.sparse && c.value(p) == 0 })
		if len(points) > 0 {
			charts = append(charts, s.chart(c.title, points, c.value))
		}
	}
	return charts
}

func (s *Summary) chart(title string, points []result.Point, value func(result.Point) float64) chart {
	top := 0.0
	for _, p := range points {
		top = max(top, value(p))
	}
	top = roundUp(top * 1.02)
	span := max(time.Duration(s.Seconds*float64(time.Second)), points[len(points)-1].At, time.Millisecond)
	x := func(at time.Duration) float64 {
		return round1(plotLeft + (plotRight-plotLeft)*min(1, max(0, float64(at)/float64(span))))
	}
	y := func(v float64) float64 { return round1(plotBottom - (plotBottom-plotTop)*v/top) }

	c, line := chart{Title: title}, []string{}
	for _, p := range points {
		line = append(line, fmt.Sprint(x(p.At), ",", y(value(p))))
		if len(points) <= 60 {
			c.Dots = append(c.Dots, mark{x(p.At), y(value(p)), fmt.Sprintf("%s at %s", Figure(value(p)), p.At.Round(time.Second))})
		}
	}
	c.Line = strings.Join(line, " ")
	for _, level := range []float64{0, top / 2, top} {
		c.Levels = append(c.Levels, mark{Y: y(level), Label: fmt.Sprintf("%.6g", level)})
	}
	step := time.Second
	for _, seconds := range []int{1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 604800} {
		if step = time.Duration(seconds) * time.Second; span/step <= 6 {
			break
		}
	}
	for at := time.Duration(0); at <= span; at += step {
		label := strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(at.String())
		c.Times = append(c.Times, mark{X: x(at), Label: label})
	}
	for n, incident := range s.Incidents {
		c.Incidents = append(c.Incidents, mark{X: x(incident.Time.Sub(s.Started)), Label: fmt.Sprint(n + 1)})
	}
	return c
}
