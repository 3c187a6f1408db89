package report

import (
	"cmp"
	"html/template"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

type coverageState struct {
	Name, Meaning string
	Time          time.Duration
	// Excused is set if the server does not answer for it, so that it has no part in the share.
	Excused bool
	// Width is its percentage of the planned time, and X that of the states before it.
	X, Width float64
}

func coverageStates(c result.Coverage) []coverageState {
	states := []coverageState{
		{Name: "checked", Meaning: "applying ticks that a hash covered", Time: c.Checked},
		{Name: "unchecked", Meaning: "applying ticks that no hash covered", Time: c.Unchecked},
		{Name: "away", Meaning: "refused, cut off or backing off", Time: c.Away},
		{Name: "stuck", Meaning: "joined, and getting no ticks", Time: c.Stuck},
		{Name: "joining", Meaning: "in a join or resync that succeeded", Time: c.Joining, Excused: true},
		{Name: "own", Meaning: "held up by trainbot, the plan or a known bug", Time: c.Own, Excused: true},
	}
	for i := range states {
		if i > 0 {
			states[i].X = round1(states[i-1].X + states[i-1].Width)
		}
		states[i].Width = round1(100 * float64(states[i].Time) / float64(max(c.Total(), 1)))
	}
	return states
}

// judgedShare is the coverage that the verdict goes by. The summary must have one.
func (s *Summary) judgedShare() string { return percent(verdict.JudgedCoverage(&s.Result).Share()) }

func (s *Summary) coverageBlock() document.Block {
	if s.Coverage == nil {
		return document.Block{}
	}
	c := *verdict.JudgedCoverage(&s.Result)
	states := coverageStates(c)
	b := document.Block{ID: "coverage", Title: "Coverage: " + s.judgedShare() + " checked", Only: document.Page}
	if c != *s.Coverage {
		b.Title += ", of the unimpaired bots"
	}
	b.Draw = func() (template.HTML, error) { return draw("coverage", states) }
	b.Columns = append([]document.Column{{Head: "state", Kind: document.Status}},
		document.Figures("", "bot-seconds", "of the time that the server answers for")...)
	for _, state := range states {
		share := percent(float64(state.Time) / float64(max(c.Checked+c.Lost(), 1)))
		if state.Excused {
			share = "not counted"
		}
		if state.Time > 0 || state.Name == "checked" {
			b.AddRow(document.Tone(state.Name), state.Name, state.Meaning, text.Figure(state.Time.Seconds()), share)
		}
	}
	return b
}

// botSeconds lists the states that took any time.
func botSeconds(c result.Coverage) string {
	parts := map[bool][]string{}
	for _, state := range coverageStates(c) {
		if state.Time >= 5*time.Millisecond {
			parts[state.Excused] = append(parts[state.Excused], state.Name+" "+text.Figure(state.Time.Seconds()))
		}
	}
	return "bot-seconds: " + cmp.Or(strings.Join(parts[false], ", "), "none checked") +
		ifSet("; not counted: %s", strings.Join(parts[true], ", "))
}

func lostCoverage(r *result.Result) string {
	c := verdict.JudgedCoverage(r)
	var losses []string
	lost := func(spent time.Duration, how string) {
		if share := float64(spent) / float64(c.Checked+c.Lost()); share >= 0.001 {
			losses = append(losses, how+" for "+percent(share))
		}
	}
	lost(c.Away, "refused, cut off or backing off")
	lost(c.Stuck, "joined with no ticks")
	lost(c.Unchecked, "applying ticks with no real hash")
	return "only " + percent(c.Share()) + " of the " + r.Noun() + " time was checked: " +
		r.Noun() + "s were " + strings.Join(losses, ", and ")
}
