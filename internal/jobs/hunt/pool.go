package hunt

import (
	"math/rand/v2"
	"slices"

	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	// replyTicks is how long a bot is given for a step that another of its steps depends on.
	replyTicks = 2
	// longestAway is how many ticks a bot stays disconnected, unless a burst needs it to join sooner.
	longestAway = 40
)

// botPool finds the bots for the explorer's actions, and first gets them into the seats that those need.
type botPool struct {
	random  *rand.Rand
	members []member
	runner  *planRunner
	tick    int
	moves   int
	// read counts the steps that have all been taken in, and taken marks the later ones that have.
	read  int
	taken map[int]bool
}

// member is what is known of a bot.
type member struct {
	// open counts its moves whose outcome is not yet known. It is free for more when there is none.
	open int
	seat *protocol.Ridable
	// train is the one that has its seat, or the zero id.
	train     protocol.GUID
	away      bool
	awaySince int
	supplied  bool
}

// catchUp takes in the steps that ended before this tick, and returns them in order.
func (c *botPool) catchUp(p *planRunner, world *sim.World, tick int) (ended []*step) {
	c.runner, c.tick = p, tick
	for i := c.read; i < len(p.steps); i++ {
		s := &p.steps[i]
		if s.ended == 0 || s.ended >= tick || c.taken[i] {
			continue
		}
		m := &c.members[s.Bot]
		c.taken[i], m.open, m.seat, ended = true, m.open-1, s.seat, append(ended, s)
		if s.kind == disconnect || s.kind == rejoin {
			m.away, m.awaySince = s.kind == disconnect, s.ended
		}
	}
	for ; c.taken[c.read]; c.read++ {
		delete(c.taken, c.read)
	}
	for i := range c.members {
		m := &c.members[i]
		m.train = (protocol.GUID{})
		if m.seat != nil {
			if train, _ := world.FindCar(m.seat.Car); train != nil {
				m.train = train.ID
			}
		}
	}
	slices.SortFunc(ended, func(a, b *step) int { return a.id - b.id })
	return ended
}

func (c *botPool) riders(train protocol.GUID) (count int) {
	for _, m := range c.members {
		if m.train == train && !m.away {
			count++
		}
	}
	return count
}

// add queues a move, and returns its id.
func (c *botPool) add(bot, tick int, a kind, train trainRef, pick int) int {
	c.moves++
	c.members[bot].open++
	m := move{id: c.moves, kind: a, train: train, pick: pick}
	m.Step = action.Step{Bot: bot, Tick: tick, Action: kinds[a].act}
	c.runner.queues[bot] = append(c.runner.queues[bot], m)
	return c.moves
}

func (c *botPool) anyPick() int { return c.random.IntN(1 << 30) }

// preparation returns what a bot must do before it can take an action at a train.
func (c *botPool) preparation(m *member, a kind, train *followed) (first []kind) {
	if m.away && a.needs() != away {
		first = append(first, rejoin)
	}
	riding := !m.train.IsZero()
	switch needs := a.needs(); {
	case needs == away && !m.away:
		return []kind{disconnect}
	case needs == onFoot && riding:
		return append(first, dismount)
	case needs == seated && riding && m.train != train.id:
		return append(first, dismount, ride)
	case needs == seated && !riding:
		return append(first, ride)
	case needs == supplied && !m.supplied:
		return append(first, unlock, give, give)
	}
	return first
}

// part is one action of a burst, with the bot that takes it.
type part struct {
	timed
	bot   int
	first []kind
}

func (p part) isInput() bool { return isInput(p.kind.verb()) }

// assignBots gives each action to the free bot that is nearest to being ready for it, or else leaves it out.
func (c *botPool) assignBots(burst []timed, train *followed) (parts []part) {
	order := c.random.Perm(len(c.members))
	for _, t := range burst {
		best := part{bot: -1}
		for _, bot := range order {
			m := &c.members[bot]
			if m.open > 0 || slices.ContainsFunc(parts, func(p part) bool { return p.bot == bot }) {
				continue
			}
			if first := c.preparation(m, t.kind, train); best.bot < 0 || len(first) < len(best.first) {
				best = part{t, bot, first}
			}
		}
		// A rider's input waits for no reply, so it may also go on: it turns the lever twice, or leaves with it held.
		at, needs := slices.IndexFunc(parts, part.isInput), t.kind.needs()
		if at >= 0 && (best.bot < 0 || c.random.IntN(2) == 0) && (needs == seated || needs == anyBot) {
			best = part{timed: t, bot: parts[at].bot}
		}
		if best.bot >= 0 {
			parts = append(parts, best)
		}
	}
	return parts
}

// assign queues a burst, to start as soon as all its bots can be ready.
func (c *botPool) assign(burst []timed, ref trainRef, train *followed) {
	parts, lead := c.assignBots(burst, train), 0
	// A lever does nothing on auto-run, which is worth trying too, but seldom.
	if at := slices.IndexFunc(parts, part.isInput); at >= 0 && train.auto && c.random.IntN(4) > 0 {
		parts[at].first = append(parts[at].first, autoRunOff)
	}
	for _, p := range parts {
		lead = max(lead, replyTicks*len(p.first)-p.after)
		if slices.Contains(p.first, disconnect) || slices.Contains(p.first, rejoin) {
			lead = max(lead, replyTicks*(len(p.first)+1)-p.after)
		}
	}
	for _, p := range parts {
		for i, a := range p.first {
			pick := c.anyPick()
			if a == give {
				pick, c.members[p.bot].supplied = len(p.first)-1-i, true // the station and the pier
			}
			c.add(p.bot, c.tick+1+replyTicks*i, a, ref, pick)
		}
		train.latest, train.busyUntil = p.kind, c.tick+1+lead+p.after
		c.add(p.bot, train.busyUntil, p.kind, ref, c.anyPick())
	}
}

// driveNew has a free bot place a car and drive off in it.
func (c *botPool) driveNew(place kind) {
	if bot := slices.IndexFunc(c.members, func(m member) bool { return m.open == 0 }); bot >= 0 {
		placed := trainRef{placedBy, c.add(bot, c.tick+1, place, trainRef{}, c.anyPick())}
		c.add(bot, c.tick+1+replyTicks, ride, placed, 0)
		c.add(bot, c.tick+1+2*replyTicks, driveForward, placed, 0)
	}
}

// shareNew has two free bots board a new car, and work its controls in the same tick.
func (c *botPool) shareNew(place kind) {
	var free []int
	for bot, m := range c.members {
		if m.open == 0 {
			free = append(free, bot)
		}
	}
	if len(free) < 2 {
		return
	}
	placed := trainRef{placedBy, c.add(free[0], c.tick+1, place, trainRef{}, c.anyPick())}
	for _, bot := range free[:2] {
		c.add(bot, c.tick+2+replyTicks, ride, placed, 0)
		input := []kind{driveForward, driveBackward, branch}[c.random.IntN(3)]
		c.add(bot, c.tick+2+2*replyTicks, input, placed, c.anyPick())
	}
}

func (c *botPool) fetchBack() {
	for bot, m := range c.members {
		if m.away && m.open == 0 && c.tick-m.awaySince > longestAway {
			c.add(bot, c.tick+1, rejoin, trainRef{}, 0)
		}
	}
}
