// Package attempt lets a bot tell its Dial function about one attempt to connect, through the context. Only
// trainbot's own dialler needs to know, so this stays out of client.Options.
package attempt

import "context"

// Attempt is one dial of a bot.
type Attempt struct {
	// Witness is the witness's name if the connection is to be the witness's, and otherwise empty.
	Witness string
	// Hold is told when the connection starts and stops holding data back on purpose. That time is the bot's own,
	// and no time-out runs during it. Any goroutine may call it.
	Hold func(begins bool)
	// Finishing is closed when the bot is asked to finish.
	Finishing <-chan struct{}
	// EndTurn lets the next bot dial, for a dial that is about to be slow on purpose.
	EndTurn func()
}

type key struct{}

// With returns a context that carries the attempt.
func With(ctx context.Context, a Attempt) context.Context { return context.WithValue(ctx, key{}, a) }

// From returns the attempt that a context carries, or one whose functions do nothing.
func From(ctx context.Context) Attempt {
	if a, ok := ctx.Value(key{}).(Attempt); ok {
		return a
	}
	return Attempt{Hold: func(bool) {}, EndTurn: func() {}}
}
