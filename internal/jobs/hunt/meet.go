package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/action"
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
	spec, err := h.Spec(scenario.Scripted("episode", 1, nil))
	if err != nil {
		return err
	}
	if err := userfile.CheckFolder(h.OutDir); err != nil {
		return err
	}
	if spec.Target.Embedded() {
		h.world = &spec.Target.Server.World
	}
	if h.From != nil {
		h.startTick = h.From.StartTick
	}
	var timetables survey
	first, err := h.visit(ctx, timetables.ask)
	if err != nil {
		return err
	}
	h.realTime, h.stations = !first.result.Stepped, timetables.stations()
	if address, err := wire.ParseAddress(first.result.URL); err == nil && address.Encoding() == protocol.MessagePack {
		h.unknownVerbs = []action.Verb{action.Snapshot}
	}
	h.addEpisode(first)
	if spec.Target.Stepped() || first.result.Bots.Joined == 0 {
		h.Jobs = cmp.Or(h.Jobs, runtime.GOMAXPROCS(0))
		return nil
	}
	return h.meetSecondServer(ctx, first)
}

func (h *hunter) meetSecondServer(ctx context.Context, first *attempt) error {
	second, err := h.visit(ctx)
	if err != nil {
		return err
	}
	h.addEpisode(second)
	if h.world == nil && first.result.URL == second.result.URL {
		if h.Jobs != 1 {
			h.Note(fmt.Sprintf("note: every server listens at %s, so episodes run one at a time; a command that "+
				"picks a free port and prints its URL is hunted several times as fast", first.result.URL))
		}
		h.Jobs = 1
	}
	if !h.realTime {
		h.Jobs = cmp.Or(h.Jobs, runtime.GOMAXPROCS(0))
		return h.checkRepeats(ctx)
	}
	h.Jobs = cmp.Or(h.Jobs, RealTimeJobs)
	a, b := first.runner, second.runner
	late, spread := max(a.start, b.start), max(a.start, b.start)-min(a.start, b.start)
	if h.startTick == 0 && a.began && b.began && spread <= startSpread {
		h.startTick = late + spread + startMargin
	}
	return nil
}

// checkRepeats warns if two stepped servers end one plan differently, since a finding may then not fail every time.
func (h *hunter) checkRepeats(ctx context.Context) error {
	var ends []result.Scenario
	play := func(ctx context.Context, _ int) (*attempt, error) {
		return h.play(ctx, "bots: {watcher: [wait: 400 ticks]}")
	}
	err := h.each(ctx, 2, play, func(_ int, a *attempt) bool {
		ends = append(ends, a.result.Scenarios[0])
		return true
	})
	if err != nil || ctx.Err() != nil {
		return err
	}
	if differ := result.TwoResults(ends[0], ends[1]); differ != "" {
		h.warn(differ)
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
