package report

import (
	"strings"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

// describeCapacity tells a search that found the server's limit from one that ended before it.
func describeCapacity(c *result.Capacity) string {
	const notFound = ", so the server's limit was not found"
	held := text.Plural(c.Bots, "bot") + " held"
	if c.EndedBy == result.EndedByCeiling {
		return held + ", which is --max-bots" + notFound
	} else if c.EndedBy == result.EndedByInterrupted || len(c.Steps) == 0 {
		return held + " before the search was stopped" + notFound
	}
	last := c.Steps[len(c.Steps)-1]
	bots := text.Grouped(last.Bots)
	switch c.EndedBy {
	case result.EndedByTrainbot:
		return held + "; with " + bots + " trainbot itself was short of " + last.ShortOf + notFound
	case result.EndedByStall:
		return held + ", and with " + bots + " the server stalled or went away"
	}
	_, failed := stepOutcomes(last)
	return held + ", and " + bots + " did not (" + strings.Join(failed, "; ") + ")"
}

func stepOutcomes(step result.Step) (held, failed []string) {
	for _, t := range step.Thresholds {
		if t.Passed {
			held = append(held, describeOutcome(t))
		} else {
			failed = append(failed, describeOutcome(t))
		}
	}
	if !step.Served {
		failed = append(failed, "its bots were not served throughout")
	}
	return held, failed
}

func (s *Summary) capacityBlock() document.Block {
	if s.Capacity == nil {
		return document.Block{}
	}
	b := document.Block{ID: "capacity", Title: "Capacity search", Only: files}
	b.Columns = []document.Column{{Head: "bots", Kind: document.Number}, {Kind: document.Status}, {}}
	for _, step := range s.Capacity.Steps {
		held, failed := stepOutcomes(step)
		bots := text.Grouped(step.Bots)
		if step.Held {
			b.AddRow(document.Good, bots, "held", strings.Join(held, "; "))
		} else {
			b.AddRow(document.Bad, bots, "FAILED", strings.Join(failed, "; "))
		}
		if !step.Held && len(held) > 0 {
			b.AddRow(document.Soft, "", "not these", strings.Join(held, "; "))
		}
		if step.ShortOf != "" {
			b.AddRow(document.Soft, "", "in doubt", "trainbot was short of "+step.ShortOf)
		}
	}
	return b
}
