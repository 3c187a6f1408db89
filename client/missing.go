package client

import (
	"errors"

	"example.com/trainbot/reconcile"
)

// lateness is by how many ticks a server's ids have been late, over all of a bot's connections.
type lateness struct {
	// open is that of the id that is missing now, and longestHealed the most for one that came in the end.
	open, longestHealed uint32
}

func (l *lateness) update(r *reconcile.Replica) {
	if r.Waiting() {
		l.open = r.NewestTick() - min(r.NewestTick(), r.Applied().Tick())
		return
	}
	if !r.Halted() {
		l.longestHealed = max(l.longestHealed, l.open)
	}
	l.open = 0
}

// connectionEnded keeps a missing id from being forgotten with its connection. It is a gap, unless the bot cut the
// connection itself, or this server's ids have been about that late before and still came.
func (b *Bot) connectionEnded(r *reconcile.Replica, cause error) {
	late := b.lateness.open
	b.lateness.open = 0
	if late == 0 || !r.Waiting() {
		return
	}
	if late > 2*b.lateness.longestHealed && !errors.Is(cause, ErrDropped) && b.ctx.Err() == nil {
		r.End()
	} else {
		const text = "a connection ended while an id was late but within the gap window, " +
			"so it is not known whether that id would have come"
		b.emit(Warning{Unchecked: true, Text: text})
	}
}
