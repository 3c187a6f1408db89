package client

import (
	"errors"

	"example.com/trainbot/protocol"
)

// Refused says that the server turned down a request whose reply nobody waits for, as newer builds may a RemoveCar.
type Refused struct {
	Request protocol.Request
	Err     error
}

func (Refused) isEvent() {}

// handleReply ends a reply's call. Whatever is wrong with a reply fails only its request.
func (s *session) handleReply(envelope protocol.Envelope) {
	support := s.bot.support()
	switch call := s.link.answer(envelope, s.arrival); {
	case call == nil:
		support.noteLateReply(envelope.Tag())
	case errors.Is(call.err, ErrBadReply):
		support.noteUndecodable(call.request.Tag(), call.err.Error()+"; such requests fail"+layoutHint)
	case call.optional && call.err != nil:
		s.bot.emit(Refused{call.request, call.err})
	}
	s.warnOfSupport()
}

// handleSideEvent deals with an event that is no part of the tick stream. It returns false for any other, which is
// for the replica.
func (s *session) handleSideEvent(event protocol.Message) bool {
	switch e := event.(type) {
	case *protocol.Unread:
	case *protocol.RidingState:
		s.bot.driver.ridingChanged(e)
		s.bot.emit(RidingChanged{*e})
		return false // the replica keeps it as evidence
	case *protocol.Notification:
		s.bot.emit(Notified{*e})
	case *protocol.BadEvent:
		s.bot.support().noteUndecodable(e.Name, e.Err.Error()+"; such events are ignored"+layoutHint)
		s.warnOfSupport()
	case *protocol.TrainSnapshot:
		s.link.lastTrain = e.Subject()
		return false
	case *protocol.TickDiffBundle:
		// A time-out is noticed on a timer's goroutine, which may not emit events.
		if e.ServerTick%warningTicks == 0 {
			s.warnOfSupport()
		}
		return false
	default:
		return false
	}
	return true
}

const (
	warningTicks = 8
	layoutHint   = ", and the game may have changed their layout"
)

func (s *session) warnOfSupport() {
	for _, text := range s.bot.support().takeWarnings() {
		s.bot.emit(Warning{Text: text})
	}
}

func (b *Bot) support() *serverSupport { return &b.options.Group.support }
