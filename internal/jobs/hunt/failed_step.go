package hunt

import (
	"context"
	"fmt"
	"math"
	"slices"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/scenario"
)

// This file shrinks a scenario that fails at a step of its own, such as an expect, and has no incident. Its actions
// alone would show nothing, so the cuts are made in its text.

const failedStepTop = `# Shrunk by trainbot hunt. This fails at the same step, and with the same values:
#   trainbot play THIS_FILE %s
# Check that the step should still hold without those that were left out.
`

// cuttable leaves out the failed step, its role's last action before it, and all that holds either. Without that action
// most checks would fail on any server.
func cuttable(parts []scenario.Part, failed result.Failure) []scenario.Part {
	var kept []scenario.Part
	depth, hasAction := math.MaxInt, false
	at := slices.IndexFunc(parts, func(p scenario.Part) bool { return p.At == failed.At })
	for ; at >= 0 && depth > 0; at-- {
		if p := parts[at]; p.Depth < depth || (p.IsAction && !hasAction) {
			kept, depth, hasAction = append(kept, p), p.Depth, hasAction || p.IsAction
		}
	}
	return without(parts, kept)
}

func without(parts, some []scenario.Part) []scenario.Part {
	return slices.DeleteFunc(slices.Clone(parts), func(p scenario.Part) bool { return slices.Contains(some, p) })
}

// shrinkFailedStep leaves out all that it can, from halves down to single steps, and saves what is left.
func (h *hunter) shrinkFailedStep(ctx, shrinking context.Context, played *attempt) error {
	outline, failed := &h.From.Outline, played.result.Scenarios[0].Failures[0]
	h.Note(fmt.Sprintf("%s: %s; shrinking the scenario", failed.At, failed.Message))
	rest := cuttable(outline.Parts, failed)
	var left []scenario.Part
	for size := len(rest); size > 0 && shrinking.Err() == nil; {
		cuts := slices.Collect(slices.Chunk(rest, size))
		cut, err := h.firstSpareCut(shrinking, cuts, left, failed)
		if err != nil {
			return err
		}
		if cut == nil {
			size /= 2
			continue
		}
		left, rest = append(left, cut...), without(rest, cut)
	}
	return h.saveFailedStep(ctx, outline.Without(left, h.Seed), played)
}

// firstSpareCut returns the first without which the scenario still fails as before, or nil.
func (h *hunter) firstSpareCut(
	ctx context.Context, cuts [][]scenario.Part, left []scenario.Part, failed result.Failure,
) (spare []scenario.Part, err error) {
	err = h.each(ctx, len(cuts), func(ctx context.Context, i int) (*attempt, error) {
		shorter, err := scenario.Parse("repro", h.From.Outline.Without(slices.Concat(left, cuts[i]), h.Seed))
		if err != nil {
			return new(attempt), nil //nolint:nilerr // a step needs one that was cut, such as a capture
		}
		h.countTrial()
		return h.run(ctx, shorter, nil)
	}, func(i int, a *attempt) bool {
		if a.failsAs(failed) {
			spare = cuts[i]
		}
		return spare == nil
	})
	return spare, err
}

func (a *attempt) failsAs(failed result.Failure) bool {
	same := func(f result.Failure) bool { return f.Message == failed.Message && slices.Equal(f.Seen, failed.Seen) }
	played := a.result.Scenarios
	return len(a.incidents) == 0 && len(played) > 0 && slices.ContainsFunc(played[0].Failures, same)
}

// saveFailedStep plays the saved file, whose failure is then the hunt's.
func (h *hunter) saveFailedStep(ctx context.Context, steps string, played *attempt) error {
	content := fmt.Sprintf(failedStepTop, text.Line(h.PlayFlags)) + steps
	path, err := userfile.WriteNumbered(h.OutDir, "repro-", ".yaml", []byte(content))
	if err != nil {
		return err
	}
	saved, err := scenario.Parse(path, content)
	if err != nil {
		return err
	}
	again, err := h.run(ctx, saved, nil)
	if err != nil {
		return err
	}
	if again.failsAs(played.result.Scenarios[0].Failures[0]) {
		played = again
		before, after := len(h.From.Outline.Parts), len(saved.Outline.Parts)
		h.Note(fmt.Sprintf("shrunk from %d roles and steps to %d: %s", before, after, path))
	} else {
		h.warn(path + " did not fail again; the failure may be rare, or need a secret variable")
	}
	h.addEpisode(played)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.total.Scenarios = played.result.Scenarios
	return nil
}
