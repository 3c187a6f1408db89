package client

import "context"

// Attempt is one dial of a bot. Options.Dial finds it in its context.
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

type attemptKey struct{}

// AttemptFrom returns the attempt that the context of a Dial carries, or one whose functions do nothing.
func AttemptFrom(ctx context.Context) Attempt {
	if attempt, ok := ctx.Value(attemptKey{}).(Attempt); ok {
		return attempt
	}
	return Attempt{Hold: func(bool) {}, EndTurn: func() {}}
}
