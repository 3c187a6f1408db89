package live

import (
	"fmt"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/report"
)

func huntState(h *result.Hunt) string {
	state := "exploring"
	if h.Shrinking > 0 {
		state = "shrinking, at " + report.Plural(h.Shrinking, "step")
	}
	return state + "; " + report.Plural(len(h.Findings), "finding")
}

func huntRows(h *result.Hunt, row func(label, text string)) {
	reached := func(label string, rows []result.MapRow) {
		reached, cells := result.Reached(rows)
		row(label, fmt.Sprintf("%d of %d", reached, cells))
	}
	row("now", huntState(h))
	row("runs", report.Plural(h.Explored.Episodes, "episode")+", "+report.Plural(h.Explored.Trials, "trial"))
	reached("in a situation", h.Explored.Situations)
	reached("pairs in one tick", h.Explored.SameTick)
	reached("pairs in turn", h.Explored.Later)
}
