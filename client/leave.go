package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/protocol"
)

const (
	// A bot waits this long for the server to close its side: longer if it may come back under the same identity.
	leaveWait, lastLeaveWait = time.Second, 200 * time.Millisecond
	// afterLeaving is one tick, at whose end a server deals with those who have gone.
	afterLeaving = time.Second / protocol.TicksPerSecond
)

// leave ends an open connection in good order: with a close frame, or by half-closing on the game's wire. For a bot
// that may come back it returns only once the server can have seen it go, or its own identity would be refused.
func (s *session) leave(mayReturn bool) {
	if !mayReturn {
		s.conn.Leave(lastLeaveWait)
		return
	}
	s.clock.Hold(true)
	defer s.clock.Hold(false)
	defer context.AfterFunc(s.bot.ctx, func() { _ = s.conn.Close() })()
	if s.conn.Leave(leaveWait) {
		clock.Sleep(s.bot.ctx, afterLeaving)
	}
}

func (a *absence) noteDrop(cause error) {
	if errors.Is(cause, ErrDropped) {
		a.droppedAt = time.Now()
	}
}

// blameDrop marks a refusal as the bot's own doing if the server took it for its own double just after a drop. A bot
// cannot tell when the server has seen a drop, so the server gets as long for that as it does to answer a close frame.
func (a *absence) blameDrop(failure error, attemptBegan time.Time) error {
	if errors.Is(failure, protocol.ErrIdentityInUse) && attemptBegan.Sub(a.droppedAt) < leaveWait {
		return fmt.Errorf("%w, just after %w", failure, ErrDropped)
	}
	return failure
}

// interrupt ends a session from outside, when the bot is closed.
func (s *session) interrupt() {
	if s.link.endCalls(context.Canceled) {
		s.leave(false)
	}
}
