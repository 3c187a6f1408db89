package player

import (
	"context"
	"sync"
	"time"
)

// A query that is never answered must not keep everyone else from joining.
const longestTurn = 3 * time.Second

// turns spreads out the queries of bots that were started together. Real players do not all ask for the whole world
// in one tick, and doing so can stall a server that would carry them well. A nil turns lets everyone through.
type turns chan struct{}

// take waits for a turn, and returns what ends it. It returns nil if the connection was lost first.
func (t turns) take(connected context.Context) (end func()) {
	if t == nil {
		return func() {}
	}
	select {
	case t <- struct{}{}:
	case <-connected.Done():
		return nil
	}
	free := sync.OnceFunc(func() { <-t })
	overdue := time.AfterFunc(longestTurn, free)
	return func() {
		overdue.Stop()
		free()
	}
}
