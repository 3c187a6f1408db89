package report

import (
	"fmt"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

// ScenarioNames gives each scenario a name that stays the same from one run to the next. Two checkouts seldom have
// the same path, so the file is added only where names repeat.
func (s *Summary) ScenarioNames() (names []string) {
	uses := map[string]int{}
	for _, scenario := range s.Scenarios {
		uses[scenario.Name]++
	}
	for _, scenario := range s.Scenarios {
		if uses[scenario.Name] > 1 {
			scenario.Name += " (" + scenario.File + ")"
		}
		names = append(names, scenario.Name)
	}
	return names
}

// FailureText gives a scenario's failure over several lines, safe for a terminal.
func FailureText(f result.Failure) string { return failureCard(f).Text() }

func failureCard(f result.Failure) document.Card {
	who := ""
	if f.Bots > 1 {
		who = fmt.Sprintf("%s and %d more, at tick %d: ", f.Bot, f.Bots-1, f.Tick)
	} else if f.Bot != "" {
		who = fmt.Sprintf("%s, at tick %d: ", f.Bot, f.Tick)
	}
	code := []string{"  " + text.Clip(f.Source, 200)}
	for _, seen := range f.Seen {
		code = append(code, "  saw "+seen.Expression+" = "+seen.Value)
	}
	return document.Card{Title: f.At + ": " + who + f.Message, Blocks: []document.Block{{Code: code}}}
}

func (s *Summary) failuresBlock() document.Block {
	b := document.Block{Title: "Failed checks", Noun: "failed check"}
	for _, scenario := range s.Scenarios {
		for _, failure := range scenario.Failures {
			b.Cards = append(b.Cards, failureCard(failure))
		}
	}
	return b
}

// scenariosBlock has those that passed last, since Markdown cuts a long table.
func (s *Summary) scenariosBlock() document.Block {
	b := document.Block{ID: "scenarios", Title: "Scenarios", Only: files}
	b.Columns = []document.Column{{Head: "scenario"}, {Head: "result", Kind: document.Status}}
	var passed document.Block
	for _, scenario := range s.Scenarios {
		switch {
		case scenario.Passed:
			passed.AddRow(document.Good, scenario.Name, "passed")
		case len(scenario.Failures) > 0:
			b.AddRow(document.Bad, scenario.Name, "failed")
		default:
			b.AddRow(document.Bad, scenario.Name, "not passed")
		}
	}
	b.Rows = append(b.Rows, passed.Rows...)
	return b
}

// driverFacts is for a scenario that a crowd plays, in which there may be more drivers than trains.
func (s *Summary) driverFacts() (facts document.Facts) {
	for _, scenario := range s.Scenarios {
		if d := scenario.Drivers; d != nil && s.Command != "play" {
			facts.Addf("drivers", "%s wanted, %s seated", text.Grouped(d.Wanted), text.Grouped(d.Seated))
		}
	}
	return facts
}
