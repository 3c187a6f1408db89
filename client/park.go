package client

import (
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// parkAfter is how many ticks a bot follows on its own goroutine before it parks, since each move has its cost.
const parkAfter = protocol.TicksPerSecond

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

// readAll deals with each frame until the session is over.
func (s *session) readAll() ending {
	parker, parks := s.conn.(wire.Parker)
	parks = parks && !s.audits && s.bot.options.onlyWatches()
	end := s.review(false)
	for parkAt := s.ticks + parkAfter; end == goOn; {
		if parks && s.ticks >= parkAt && !s.replica.Halted() {
			end = s.park(parker)
			parkAt = s.ticks + parkAfter
		} else {
			end = s.next()
		}
	}
	return end
}

// park follows the server on a reader that many bots share, until there is something to wait for.
func (s *session) park(conn wire.Parker) ending {
	var failure error
	end := goOn
	conn.Park(func(frame []byte) bool {
		var advanced bool
		advanced, failure = s.step(frame)
		if failure != nil || s.replica.Halted() {
			return false
		}
		end = s.review(advanced)
		return end == goOn
	})
	switch {
	case failure != nil:
		return s.broken(failure)
	case s.replica.Halted():
		return s.recover()
	}
	return end
}
