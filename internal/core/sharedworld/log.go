package sharedworld

import (
	"slices"
	"sync/atomic"

	"example.com/trainbot/protocol"
)

// Log is a list of messages that never changes. Replicas that start at the same Log and append the same messages get
// the same Logs, so the list is kept once between them.
type Log struct {
	last   protocol.Message
	before *Log
	after  atomic.Pointer[Log]
}

// EmptyLog returns the Log for the replicas that begin one at a tick.
func (p *Pool) EmptyLog(tick uint32) *Log {
	p.mu.Lock()
	defer p.mu.Unlock()
	recent := p.at(tick)
	if recent.log == nil {
		recent.log = new(Log)
	}
	return recent.log
}

// Append returns l with one more message.
func (l *Log) Append(message protocol.Message) *Log {
	for {
		known := l.after.Load()
		if known != nil && known.last == message {
			return known
		}
		if longer := (&Log{last: message, before: l}); l.after.CompareAndSwap(known, longer) {
			return longer
		}
	}
}

// Messages returns a copy of the list. A nil Log is empty.
func (l *Log) Messages() (messages []protocol.Message) {
	for ; l != nil && l.before != nil; l = l.before {
		messages = append(messages, l.last)
	}
	slices.Reverse(messages)
	return messages
}
