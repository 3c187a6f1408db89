package report

import (
	"fmt"
	"math"
	"strings"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

// Reach says how much of its map a hunt has reached.
func Reach(e *result.Explored) string {
	return fmt.Sprintf("%s; reached %s actions in a situation, and %s as deep as tick %d",
		text.Plural(e.Episodes, "episode"), Cells(e.Situations), text.Plural(e.States, "state"), e.Deepest)
}

// Cells says how many cells of a part of the map were reached, as in "3 of 12".
func Cells(rows []result.MapRow) string {
	reached, cells := result.Reached(rows)
	return fmt.Sprintf("%d of %d", reached, cells)
}

// FindingLine is a finding's file, its size and how well it reproduces.
func FindingLine(f *result.Finding) string {
	line := fmt.Sprintf("%s: %s, from %d", f.Scenario, text.Plural(f.Steps, "step"), f.StepsAtFirst)
	if f.Plays > 0 {
		times := math.Round(f.Reproduced * float64(f.Plays))
		line += fmt.Sprintf("; reproduced in %.0f of %s", times, text.Plural(f.Plays, "play"))
	} else {
		line += "; not played again"
	}
	if !f.Shrunk {
		line += "; the hunt ended before it was fully shrunk"
	}
	return line
}

func huntFacts(h *result.Hunt) (facts document.Facts) {
	if h == nil {
		return nil
	}
	facts.Add("explored", Reach(&h.Explored))
	for i := range h.Findings {
		facts.Add("finding", FindingLine(&h.Findings[i]))
	}
	return facts
}

// huntBlocks gives each finding's steps and files, and in the files the map and what it lacks.
func (s *Summary) huntBlocks() []document.Block {
	if s.Hunt == nil {
		return nil
	}
	findings := document.Block{ID: "findings", Title: "Findings", Noun: "finding"}
	for n, f := range s.Findings {
		card := s.findingCard(&f)
		card.ID = fmt.Sprint("finding-", n+1)
		findings.Cards = append(findings.Cards, card)
	}
	explored := document.Block{ID: "map", Title: "What the hunt reached", Only: document.Page, Folded: true}
	explored.Code = huntMap(&s.Explored)
	empty := document.Block{ID: "not-reached", Title: "What it did not reach", Only: files, Folded: true, Noun: "row"}
	empty.Columns = []document.Column{{Head: "situation or action"}, {Head: "why"}}
	for _, row := range s.Explored.NotReached {
		empty.AddRow("", row.Name, row.Why)
	}
	return []document.Block{findings, explored, empty}
}

func (s *Summary) findingCard(f *result.Finding) document.Card {
	var steps document.Block
	for line := range strings.SplitSeq(strings.TrimSpace(f.Text), "\n") {
		steps.Code = append(steps.Code, "  "+line)
	}
	path, _ := s.pathOf(f.Scenario)
	return document.Card{Title: path, Blocks: []document.Block{
		{Only: document.Page, Lines: []string{fmt.Sprintf("These steps bring about incident %d.", f.Incident+1)}},
		steps,
		s.commandBlock("to play it", "play", f.Scenario, f.PlayFlags),
		{Links: append(s.fileLink(f.Scenario, "The scenario"), s.fileLink(f.ServerOutput, "The server's output")...)},
	}}
}

func huntMap(e *result.Explored) (lines []string) {
	const nameWidth = 24
	head := strings.Repeat(" ", nameWidth)
	for _, row := range e.Situations {
		lines = append(lines, head+row.Name)
		head += "| "
	}
	lines = append(lines, head+"  pairs that it starts: in one tick, in turn")
	for a, action := range e.Actions {
		line := fmt.Sprintf("%-*s", nameWidth, action)
		for _, row := range e.Situations {
			line += mapMark(row, a) + " "
		}
		together, cells := result.Reached(e.SameTick[a : a+1])
		inTurn, _ := result.Reached(e.Later[a : a+1])
		lines = append(lines, fmt.Sprintf("%s  %2d/%d  %2d/%d", line, together, cells, inTurn, cells))
	}
	return append(lines, "# the server took it, r it only refused it, . not reached")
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
