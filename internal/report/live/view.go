package live

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report"
)

const barWidth = 40

func liveView(p Progress, width int, color bool) string {
	plain := lipgloss.NewStyle()
	soft, strong, good, bad := plain, plain, plain, plain
	if color {
		soft, strong = plain.Faint(true), plain.Bold(true)
		good, bad = plain.Foreground(lipgloss.Green), plain.Foreground(lipgloss.Red).Bold(true)
	}
	lines := []string{"", strong.Render("trainbot "+p.Command) + " " + text.Line(p.URL)}
	row := func(label, text string) { lines = append(lines, soft.Render(fmt.Sprintf("  %-20s", label))+text) }

	elapsed := p.Elapsed.Round(time.Second).String()
	if p.Done >= 0 {
		filled := int(min(p.Done, 1) * barWidth)
		bar := good.Render(strings.Repeat("█", filled)) + soft.Render(strings.Repeat("░", barWidth-filled))
		row("progress", fmt.Sprintf("%-11s %s %.0f%%", elapsed, bar, 100*min(p.Done, 1)))
	} else {
		row("running", fmt.Sprintf("%-11s %s", elapsed, soft.Render("Ctrl-C ends the run and gives the verdict")))
	}
	if p.Hunt != nil {
		huntRows(p.Hunt, row)
	} else {
		trendRows(p, row)
	}
	if p.OrderOnly {
		row("ticks in order", text.Grouped(p.Ticks))
	} else {
		row("hashes verified", text.Grouped(p.Verified))
	}
	if count := len(p.Incidents); count == 0 {
		row("incidents", good.Render("none"))
	} else {
		row("incidents", bad.Render(fmt.Sprint(count))+"  latest: "+text.Line(report.Headline(&p.Incidents[count-1])))
	}
	// A line that wrapped would throw off the count of lines to erase.
	if width > 1 {
		for i, line := range lines {
			lines[i] = plain.MaxWidth(width - 1).Render(line)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func huntState(h *result.Hunt) string {
	state := "exploring"
	if h.Shrinking > 0 {
		state = "shrinking, at " + text.Plural(h.Shrinking, "step")
	}
	return state + "; " + text.Plural(len(h.Findings), "finding")
}

func huntRows(h *result.Hunt, row func(label, value string)) {
	row("now", huntState(h))
	row("runs", text.Plural(h.Explored.Episodes, "episode")+", "+text.Plural(h.Explored.Trials, "trial"))
	row("in a situation", report.Cells(h.Explored.Situations))
	row("pairs in one tick", report.Cells(h.Explored.SameTick))
	row("pairs in turn", report.Cells(h.Explored.Later))
}

func trendRows(p Progress, row func(label, value string)) {
	recent := p.Series[max(0, len(p.Series)-barWidth):]
	trend := func(label, unit string, always bool, value func(result.Point) float64) {
		if always || slices.ContainsFunc(recent, func(p result.Point) bool { return value(p) > 0 }) {
			now := strings.TrimSuffix(text.Figure(value(result.Latest(p.Series))), ".00") + unit
			row(label, fmt.Sprintf("%-11s %s", now, sparkline(recent, value)))
		}
	}
	bots := sparkline(recent, func(p result.Point) float64 { return float64(p.Bots) })
	row(p.Noun()+"s", fmt.Sprintf("%-11s %s", text.Grouped(p.Connected), bots))
	trend("server tps", "", true, func(p result.Point) float64 { return p.TPS })
	trend("tick_gap p(99)", " ms", true, func(p result.Point) float64 { return p.TickGap })
	trend("tick_spread p(99)", " ms", true, func(p result.Point) float64 { return p.TickSpread })
	trend("request_time p(99)", " ms", false, func(p result.Point) float64 { return p.RequestTime })
	trend("input_latency p(99)", " ms", false, func(p result.Point) float64 { return p.InputTime })
	trend("trainbot CPU", " %", true, func(p result.Point) float64 { return 100 * p.CPU })
}

// sparkline is scaled from zero, so that a steady value looks steady.
func sparkline(points []result.Point, value func(result.Point) float64) string {
	levels, top := []rune("▁▂▃▄▅▆▇"), 0.0
	for _, p := range points {
		top = max(top, value(p))
	}
	line := make([]rune, len(points))
	for i, p := range points {
		line[i] = ' '
		if value(p) > 0 {
			line[i] = levels[int(value(p)/top*float64(len(levels)-1)+0.5)]
		}
	}
	return string(line)
}
