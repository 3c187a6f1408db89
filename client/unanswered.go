package client

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"example.com/trainbot/protocol"
)

var (
	// ErrBadReply is the result of a request whose reply did not decode. The error's text names the tag and the key.
	ErrBadReply = errors.New("bad reply")
	// ErrUnsupported is the result of a request that was not sent, because the bots of the group have tried its tag
	// several times and the server has never given a reply that they could read.
	ErrUnsupported = errors.New("the server does not seem to know this request")
)

// maxTries is how often a tag may fail, having never been answered, before it is left alone.
const maxTries = 3

// serverSupport is what a group has learnt of the messages that its server handles. The game changes without notice
// and ignores what it does not know, so this shows only in use.
type serverSupport struct {
	// hasWarnings spares the bots the lock on each tick.
	hasWarnings atomic.Bool

	mu       sync.Mutex
	tags     map[string]tagSupport
	warnings []string
}

type tagSupport struct {
	answered, undecodable bool
	failures              int
}

func (t tagSupport) leftAlone() bool { return !t.answered && t.failures >= maxTries }

func (s *serverSupport) of(tag string) tagSupport {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tags[tag]
}

func (s *serverSupport) update(tag string, change func(*tagSupport) (warning string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tags == nil {
		s.tags = map[string]tagSupport{}
	}
	t := s.tags[tag]
	if warning := change(&t); warning != "" {
		s.warnings = append(s.warnings, warning)
		s.hasWarnings.Store(true)
	}
	s.tags[tag] = t
}

// noteResult takes the end of a request that has a reply. A lost connection says nothing either way.
func (s *serverSupport) noteResult(call *Call) {
	tag := call.request.Tag()
	_, unknown := errors.AsType[*protocol.ErrorReply](call.err)
	failed := unknown || errors.Is(call.err, ErrTimeout) || errors.Is(call.err, ErrBadReply)
	s.update(tag, func(t *tagSupport) string {
		if !failed {
			t.answered = t.answered || call.replied
			return ""
		}
		t.failures++
		if t.answered || t.failures != maxTries || errors.Is(call.err, ErrBadReply) {
			return ""
		}
		const format = "%s is no longer sent: it has failed %d times and never worked, " +
			"so the server may not know it (%v)"
		return fmt.Sprintf(format, tag, maxTries, call.err)
	})
}

// noteLateReply shows a server to be slow, where it seemed not to know a request.
func (s *serverSupport) noteLateReply(tag string) {
	if t := s.of(tag); t.failures > 0 && !t.undecodable {
		s.update(tag, func(t *tagSupport) (warning string) {
			if t.leftAlone() {
				warning = tag + " is sent again: a reply has come after its time-out, " +
					"so the server is slow but knows it"
			}
			t.answered = true
			return warning
		})
	}
}

// noteUndecodable warns once for each tag.
func (s *serverSupport) noteUndecodable(tag string, warning string) {
	s.update(tag, func(t *tagSupport) string {
		if t.undecodable {
			return ""
		}
		t.undecodable = true
		return warning
	})
}

func (s *serverSupport) takeWarnings() []string {
	if !s.hasWarnings.Load() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	warnings := s.warnings
	s.warnings = nil
	s.hasWarnings.Store(false)
	return warnings
}
