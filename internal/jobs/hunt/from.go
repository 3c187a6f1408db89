package hunt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/bots/action"
)

// followScenario plays the scenario of Config.From, and makes a plan of what its bots did. If the scenario has an
// incident, the plan is shrunk and the hunt is over. Otherwise all episodes go on from its end.
func (h *hunter) followScenario(ctx, shrinking context.Context) (over bool, err error) {
	logged := *h.From
	logged.Log = new(action.Log)
	played, err := h.run(ctx, &logged, nil)
	if err != nil {
		return true, err
	}
	outcome := played.result.Scenarios[0]
	if len(played.incidents) == 0 && len(outcome.Failures) > 0 {
		failure := outcome.Failures[0]
		return true, fmt.Errorf("%s: %s; %w", failure.At, failure.Message, errOwnFailure)
	}
	h.addEpisode(played)

	done := logged.Log.Plan(outcome.EndTick)
	p := plan{watchers: h.From.Bots()}
	for i, s := range done.Steps {
		s.Text = secret.Hide(s.Text) // a command may hold a variable, and the steps are saved
		p.moves = append(p.moves, move{Step: s, id: i + 1})
	}
	p.watchers -= len(p.players())
	p.end = p.lastTick() + done.Wait
	again, err := h.perform(ctx, p, 1, nil)
	if err != nil {
		return true, err
	}
	h.addEpisode(again)
	if len(again.incidents) > 0 {
		return true, h.examine(ctx, shrinking, []*attempt{again})
	}
	if len(played.incidents) > 0 {
		h.warn("the scenario's actions alone did not bring its incident back, so the hunt explores on from them")
	} else {
		h.Note(fmt.Sprintf("%s passes, so the hunt explores on from its end", h.From.Path))
	}
	h.corpus.root = way{moves: slices.Clip(movesOf(again.runner.sent())), tick: p.end}
	return false, nil
}

var errOwnFailure = errors.New(
	"that is no desync, crash or stall, so there is nothing to shrink, and no end to go on from")
