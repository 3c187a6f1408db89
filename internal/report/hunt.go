package report

import (
	"fmt"
	"math"
	"strings"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
)

// Reach says how much of its map a hunt has reached.
func Reach(e *result.Explored) string {
	part := func(rows []result.MapRow) string {
		reached, cells := result.Reached(rows)
		return fmt.Sprintf("%d of %d", reached, cells)
	}
	return fmt.Sprintf("%s; reached %s actions in a situation, %s pairs in one tick, %s pairs in turn",
		Plural(e.Episodes, "episode"), part(e.Situations), part(e.SameTick), part(e.Later))
}

// FindingLine is a finding's file, its size and how well it reproduces.
func FindingLine(f *result.Finding) string {
	text := fmt.Sprintf("%s: %s, from %d", f.Scenario, Plural(f.Steps, "step"), f.StepsAtFirst)
	if f.Plays > 0 {
		text += fmt.Sprintf("; reproduced in %.0f of %s", math.Round(f.Reproduced*float64(f.Plays)), Plural(f.Plays, "play"))
	} else {
		text += "; not played again"
	}
	if !f.Shrunk {
		text += "; the hunt ended before it was fully shrunk"
	}
	return text
}

func (s *Summary) huntFacts() (facts []fact) {
	if s.Hunt == nil {
		return nil
	}
	facts = append(facts, fact{"explored", Reach(&s.Explored)})
	for i := range s.Findings {
		facts = append(facts, fact{"finding", FindingLine(&s.Findings[i])})
	}
	return facts
}

// writeHunt draws the map of actions and situations, and then each finding's steps.
func (s *Summary) writeHunt(out *strings.Builder) {
	if s.Hunt == nil || s.Explored.Episodes == 0 {
		return
	}
	const nameWidth = 24
	e := &s.Explored
	for i, row := range e.Situations {
		fmt.Fprintf(out, "%*s%s%s\n", nameWidth, "", strings.Repeat("| ", i), row.Name)
	}
	fmt.Fprintf(out, "%*s%s  pairs that it starts: in one tick, in turn\n", nameWidth, "", strings.Repeat("| ", len(e.Situations)))
	for a, action := range e.Actions {
		fmt.Fprintf(out, "%-*s", nameWidth, action)
		for _, row := range e.Situations {
			out.WriteString(mapMark(row, a) + " ")
		}
		together, cells := result.Reached(e.SameTick[a : a+1])
		inTurn, _ := result.Reached(e.Later[a : a+1])
		fmt.Fprintf(out, "  %2d/%d  %2d/%d\n", together, cells, inTurn, cells)
	}
	out.WriteString("# the server took it, r it only refused it, . not reached\n\n")
	for _, f := range s.Findings {
		fmt.Fprintf(out, "%s\n  %s\n\n", text.Line(f.Scenario), strings.ReplaceAll(text.Lines(strings.TrimSpace(f.Text)), "\n", "\n  "))
	}
}

func mapMark(row result.MapRow, action int) string {
	switch {
	case row.Taken[action] > 0:
		return "#"
	case row.Refused[action] > 0:
		return "r"
	}
	return "."
}
