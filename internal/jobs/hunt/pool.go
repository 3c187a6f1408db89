package hunt

import (
	"slices"

	"example.com/trainbot/internal/bots/action"
)

// This file finds the bots for the explorer's actions, and first gets them into the seats that those need.

const (
	// replyTicks is how long a bot is given for a step that another of its steps depends on.
	replyTicks = 2
	// longestAway is how many ticks a bot stays disconnected, unless a burst needs it to join sooner.
	longestAway = 40
)

func (e *explorer) freeBots() (free []int) {
	for i, bot := range e.runner.bots[:len(e.runner.bots)-1] {
		drives := bot.lever && e.style.rest > 0 && e.rests(e.historyOf(bot.train(e.world)))
		if len(bot.queue) == 0 && bot.inHand == nil && !drives {
			free = append(free, i)
		}
	}
	return free
}

// add makes up an action at a train and queues it, unless the world has no place for it.
func (e *explorer) add(bot, tick int, k kind, h *history) {
	at := site{Action: kinds[k].act, explorer: e, train: e.world.Train(h.id)}
	at.Supply = k.verb().Has("supply")
	if fill := kinds[k].fill; fill != nil && !fill(&at) {
		return
	}
	m := move{Step: action.Step{Bot: bot, Tick: tick, Action: at.Action}, kind: k, in: h.in, id: 1}
	for _, earlier := range e.moves {
		m.id = max(m.id, earlier.id+1)
	}
	if at.train != nil {
		m.train = e.runner.refTo(h.id, e.world)
	}
	e.moves = append(e.moves, m)
	e.runner.bots[bot].queue = append(e.runner.bots[bot].queue, m)
}

// preparation returns what a bot must do before it can take an action at a train.
func (e *explorer) preparation(bot *botState, k kind, h *history) (first []kind) {
	if bot.awaySince > 0 && k.needs() != away {
		first = append(first, rejoin)
	}
	ridden := bot.train(e.world)
	switch needs := k.needs(); {
	case needs == away && bot.awaySince == 0:
		return []kind{disconnect}
	case needs == onFoot && !ridden.IsZero():
		return append(first, dismount)
	case needs == seated && ridden.IsZero():
		return append(first, ride)
	case needs == seated && ridden != h.id:
		return append(first, dismount, ride)
	case needs == unlocked && e.latest(action.Unlock) == nil:
		return append(first, unlock)
	}
	return first
}

// latest returns the last action so far that has one of some verbs, or nil.
func (e *explorer) latest(verbs ...action.Verb) *action.Action {
	for _, m := range slices.Backward(e.moves) {
		if slices.Contains(verbs, m.Verb) {
			return &m.Action
		}
	}
	return nil
}

// part is one action of a burst, with the bot that takes it.
type part struct {
	timed
	bot   int
	first []kind
}

func (p part) isInput() bool { return isInput(p.kind.verb()) }

// assignBots gives each action to the free bot that is nearest to being ready for it, or else leaves it out.
func (e *explorer) assignBots(burst []timed, h *history) (parts []part) {
	free := e.freeBots()
	e.random.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
	for _, t := range burst {
		best := part{bot: -1}
		for _, bot := range free {
			if first := e.preparation(e.runner.bots[bot], t.kind, h); best.bot < 0 || len(first) < len(best.first) {
				best = part{t, bot, first}
			}
		}
		// A rider's input waits for no reply, so it may also go on: it turns the lever twice, or leaves with it held.
		at, needs := slices.IndexFunc(parts, part.isInput), t.kind.needs()
		if at >= 0 && (best.bot < 0 || e.random.IntN(2) == 0) && (needs == seated || needs == anyBot) {
			best = part{timed: t, bot: parts[at].bot}
		}
		if best.bot >= 0 {
			parts = append(parts, best)
			free = slices.DeleteFunc(free, func(bot int) bool { return bot == best.bot })
		}
	}
	return parts
}

// assign queues a burst, to start as soon as all its bots can be ready.
func (e *explorer) assign(burst []timed, h *history) {
	parts, lead := e.assignBots(burst, h), 0
	// A lever does nothing on auto-run, which is worth trying too, but alone.
	if at := slices.IndexFunc(parts, part.isInput); at >= 0 && h.auto && len(parts) > 1 {
		parts[at].first = append(parts[at].first, autoRunOff)
	}
	for _, p := range parts {
		lead = max(lead, replyTicks*len(p.first)-p.after)
		if slices.Contains(p.first, disconnect) || slices.Contains(p.first, rejoin) {
			lead = max(lead, replyTicks*(len(p.first)+1)-p.after)
		}
	}
	for _, p := range parts {
		for i, k := range p.first {
			e.add(p.bot, e.tick+1+replyTicks*i, k, h)
		}
		h.latest, h.busyUntil = p.kind, e.tick+1+lead+p.after
		e.add(p.bot, h.busyUntil, p.kind, h)
	}
}

func (e *explorer) fetchBack() {
	for _, bot := range e.freeBots() {
		if since := e.runner.bots[bot].awaySince; since > 0 && e.tick-since > longestAway {
			e.add(bot, e.tick+1, rejoin, new(history))
		}
	}
}
