package hunt

import (
	"context"
	"fmt"
	"slices"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/bots/action"
)

// followScenario plays the scenario of Config.From, and makes a plan of what its bots did. If the scenario
// fails, it is shrunk and the hunt is over. Otherwise all episodes go on from its end.
func (h *hunter) followScenario(ctx, shrinking context.Context) (over bool, err error) {
	logged := *h.From
	logged.Log = new(action.Log)
	played, err := h.run(ctx, &logged, nil)
	if err != nil {
		return true, err
	}
	outcome := played.result.Scenarios[0]
	if len(played.incidents) == 0 && len(outcome.Failures) > 0 {
		return true, h.shrinkFailedStep(ctx, shrinking, played)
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
