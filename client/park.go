package client

import (
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// parkAfter is how many ticks pass before a bot parks, or parks again, since each move has its cost.
const parkAfter = protocol.TicksPerSecond

// parking lets a bot that only watches take its frames in batches. Its state then comes into the CPU's cache once for
// each batch, and not for each tick.
type parking struct {
	conn wire.Parker // nil for a bot that does not park
	due  uint32      // in ticks of the session
	// more is set while frames of the batch in hand are still to be read, and advanced if one has brought a new tick.
	more, advanced bool
}

func (p *parking) arrival() (at time.Time) {
	if p.conn == nil {
		return time.Now()
	}
	at, p.more = p.conn.Arrival()
	return at
}

// endsOnNewTick is told whether a frame brought a new tick. It holds that back until the batch has been read, so that
// a bot never leaves with frames that it has not checked.
func (p *parking) endsOnNewTick(advanced bool) bool {
	advanced = advanced || p.advanced
	p.advanced = advanced && p.more
	return advanced && !p.more
}

// onlyWatches reports whether an observer lets the bot park, and nothing else has work for it on each tick.
func (o *Options) onlyWatches() (allowed bool) {
	for _, observer := range o.observers {
		if !observer.MayPark && (observer.Tick != nil || observer.Fed != nil) {
			return false
		}
		allowed = allowed || observer.MayPark
	}
	return allowed && o.OnTick == nil && o.Resume == nil && o.Group.shared.ShareWorlds
}

func (s *session) allowParking() {
	// The watchdog must not take the wait for a batch for a silence of the server's.
	if o := &s.bot.options; o.onlyWatches() && !s.audits && o.StallAfter >= 3*wire.ParkDelay {
		s.parking.conn, _ = s.conn.(wire.Parker)
		s.parking.due = parkAfter
	}
}

func (s *session) parkIfDue() {
	b, p := s.bot, &s.parking
	if p.conn == nil || s.ticks < p.due {
		return
	}
	p.due = s.ticks + parkAfter
	if !b.replica.Halted() && !b.replica.Waiting() && !b.finishWanted.Load() {
		p.conn.Park(s.clock.ReadThrough)
	}
}
