package live

import (
	"fmt"

	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/report"
)

func huntState(h *observe.Hunt) string {
	state := "exploring"
	if h.Shrinking > 0 {
		state = "shrinking, at " + report.Plural(h.Shrinking, "step")
	}
	return state + "; " + report.Plural(len(h.Findings), "finding")
}

func huntRows(h *observe.Hunt, row func(label, text string)) {
	reached := func(label string, rows []observe.MapRow) {
		reached, cells := observe.Reached(rows)
		row(label, fmt.Sprintf("%d of %d", reached, cells))
	}
	row("now", huntState(h))
	row("runs", report.Plural(h.Explored.Episodes, "episode")+", "+report.Plural(h.Explored.Trials, "trial"))
	reached("in a situation", h.Explored.Situations)
	reached("pairs in one tick", h.Explored.SameTick)
	reached("pairs in turn", h.Explored.Later)
}
