package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

const (
	// startMargin is how many ticks later than a lone bot's the joins of an episode may be done.
	startMargin = 8
	// startSpread is the most by which the first ticks of two fresh servers differ, if they start at the same tick.
	startSpread = 200
)

// meetServer has one bot join a server or two before the episodes begin. That shows whether the command works, whether
// its servers can run side by side, where the stations are, and by which tick the bots can be sure to have joined.
func (h *hunter) meetServer(ctx context.Context) error {
	scenario, err := scenario.Parse("episode", h.settings()+"bots: {bot: []}")
	if err != nil {
		return err
	}
	spec, err := h.Spec(scenario)
	if err != nil {
		return err
	}
	if err := userfile.CheckFolder(h.OutDir); err != nil {
		return err
	}
	h.realTime = !spec.Target.Stepped()
	var timetables survey
	first, err := h.visit(ctx, timetables.ask)
	if err != nil {
		return err
	}
	h.stations = timetables.stations()
	if address, err := wire.ParseAddress(first.result.URL); err == nil && address.Encoding() == protocol.MessagePack {
		h.unknownVerbs = []string{actions[snapshot].verb}
	}
	if h.addEpisode(first); !h.realTime || first.result.Bots.Joined == 0 {
		h.Jobs = cmp.Or(h.Jobs, runtime.GOMAXPROCS(0))
		return nil
	}
	h.cost = newCost()
	second, err := h.visit(ctx)
	if err != nil {
		return err
	}
	if !spec.Target.Embedded() && first.result.URL == second.result.URL {
		if h.Jobs != 1 {
			h.Note(fmt.Sprintf("note: every server listens at %s, so episodes run one at a time; a command that picks a free port and prints its URL is hunted several times as fast", first.result.URL))
		}
		h.Jobs = 1
	}
	if visit := h.cost; h.Jobs == 0 {
		h.Jobs, h.cost = visit.firstJobs(h.Machine), newCost()
	} else {
		h.cost = nil
	}
	if a, b := first.performer, second.performer; a.began && b.began {
		if late, spread := max(a.start, b.start), max(a.start, b.start)-min(a.start, b.start); spread <= startSpread {
			h.startTick = late + spread + startMargin
		}
	}
	return nil
}

func (h *hunter) visit(ctx context.Context, behaviours ...behaviour.Behaviour) (*attempt, error) {
	a, err := h.perform(ctx, plan{watchers: 1}, 1, nil, behaviours...)
	if ctx.Err() != nil {
		return nil, errors.New("interrupted before the first episode")
	}
	return a, err
}
