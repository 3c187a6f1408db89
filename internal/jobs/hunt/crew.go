package hunt

import (
	"math/rand/v2"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	// replyTicks is how long a bot is given for a step that another of its steps depends on.
	replyTicks = 2
	// longestAway is how many ticks a bot stays disconnected, unless a burst needs it to join sooner.
	longestAway = 40
)

// crew finds the bots for the explorer's actions, and first gets them into the seats that those need.
type crew struct {
	random    *rand.Rand
	members   []member
	performer *performer
	tick      int
	moves     int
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
func (c *crew) catchUp(p *performer, world *sim.World, tick int) (ended []*step) {
	if c.performer, c.tick = p, tick; c.taken == nil {
		c.taken = map[int]bool{}
	}
	for i := c.read; i < len(p.steps); i++ {
		s := &p.steps[i]
		if s.ended == 0 || s.ended >= tick || c.taken[i] {
			continue
		}
		m := &c.members[s.bot]
		c.taken[i], m.open, m.seat, ended = true, m.open-1, s.seat, append(ended, s)
		if s.action == disconnect || s.action == rejoin {
			m.away, m.awaySince = s.action == disconnect, s.ended
		}
	}
	for ; c.taken[c.read]; c.read++ {
		delete(c.taken, c.read)
	}
	for i := range c.members {
		m := &c.members[i]
		if m.train = (protocol.GUID{}); m.seat != nil {
			if train, _ := world.FindCar(m.seat.Car); train != nil {
				m.train = train.ID
			}
		}
	}
	slices.SortFunc(ended, func(a, b *step) int { return a.id - b.id })
	return ended
}

func (c *crew) riders(train protocol.GUID) (count int) {
	for _, m := range c.members {
		if m.train == train && !m.away {
			count++
		}
	}
	return count
}

// add queues a move, and returns its id.
func (c *crew) add(bot, tick int, a action, train trainRef, pick int) int {
	c.moves++
	c.members[bot].open++
	c.performer.queues[bot] = append(c.performer.queues[bot], move{id: c.moves, bot: bot, tick: tick, action: a, train: train, pick: pick})
	return c.moves
}

func (c *crew) anyPick() int { return c.random.IntN(1 << 30) }

// preparation returns what a bot must do before it can take an action at a train.
func (c *crew) preparation(m *member, a action, train *followed) (first []action) {
	if m.away && actions[a].needs != away {
		first = append(first, rejoin)
	}
	riding := !m.train.IsZero()
	switch needs := actions[a].needs; {
	case needs == away && !m.away:
		return []action{disconnect}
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
	first []action
}

// cast gives each action to the free bot that is nearest to being ready for it. One that finds no bot is left out.
func (c *crew) cast(burst []timed, train *followed) (parts []part) {
	order := c.random.Perm(len(c.members))
	for _, t := range burst {
		best := part{bot: -1}
		for _, bot := range order {
			m := &c.members[bot]
			if m.open > 0 || slices.ContainsFunc(parts, func(p part) bool { return p.bot == bot }) {
				continue
			}
			if first := c.preparation(m, t.action, train); best.bot < 0 || len(first) < len(best.first) {
				best = part{t, bot, first}
			}
		}
		// A rider may also go on, since its input waits for no reply: it turns the lever twice, or leaves with it held.
		if at := slices.IndexFunc(parts, func(p part) bool { return isInput(p.action) }); at >= 0 && (best.bot < 0 || c.random.IntN(2) == 0) {
			if needs := actions[t.action].needs; needs == seated || needs == anyBot {
				best = part{timed: t, bot: parts[at].bot}
			}
		}
		if best.bot >= 0 {
			parts = append(parts, best)
		}
	}
	return parts
}

func isInput(a action) bool { return actions[a].needs == seated && a != dismount }

// assign queues a burst, to start as soon as all its bots can be ready.
func (c *crew) assign(burst []timed, ref trainRef, train *followed) {
	parts, lead := c.cast(burst, train), 0
	// A lever does nothing on auto-run, which is worth trying too, but seldom.
	if at := slices.IndexFunc(parts, func(p part) bool { return isInput(p.action) }); at >= 0 && train.auto && c.random.IntN(4) > 0 {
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
		train.latest, train.busyUntil = p.action, c.tick+1+lead+p.after
		c.add(p.bot, train.busyUntil, p.action, ref, c.anyPick())
	}
}

// driveNew has a free bot place a car and drive off in it.
func (c *crew) driveNew(place action) {
	if bot := slices.IndexFunc(c.members, func(m member) bool { return m.open == 0 }); bot >= 0 {
		placed := trainRef{placedBy, c.add(bot, c.tick+1, place, trainRef{}, c.anyPick())}
		c.add(bot, c.tick+1+replyTicks, ride, placed, 0)
		c.add(bot, c.tick+1+2*replyTicks, driveForward, placed, 0)
	}
}

// shareNew has two free bots board a new car, and work its controls in the same tick.
func (c *crew) shareNew(place action) {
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
		c.add(bot, c.tick+2+2*replyTicks, []action{driveForward, driveBackward, branch}[c.random.IntN(3)], placed, c.anyPick())
	}
}

func (c *crew) fetchBack() {
	for bot, m := range c.members {
		if m.away && m.open == 0 && c.tick-m.awaySince > longestAway {
			c.add(bot, c.tick+1, rejoin, trainRef{}, 0)
		}
	}
}
