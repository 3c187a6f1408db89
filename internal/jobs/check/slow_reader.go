package check

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

const (
	// socketBytes is the most that Linux lets a socket hold by default. Only a larger backlog is sure to have filled one.
	socketBytes = 4 << 20
	// A quiet world would take minutes to send that much, so the client asks for large replies, at this pace.
	fillBytes, fillBytesPerTick, fillRequestsPerTick = socketBytes + 512<<10, 72 << 10, 64
	fillUntil, readAgainAt                           = 170, 196
	// A server is held up by the client if it sends nothing for blockedAfter, and goes on within goesOnWithin of the
	// client's going.
	blockedAfter, goesOnWithin = 2500 * time.Millisecond, 250 * time.Millisecond
)

// slowReader is what became of the client that stops reading.
type slowReader struct {
	// connection is nil unless it joined and stopped.
	*connection
	// The ticks at which it stopped, last asked for a reply, and read again or was closed.
	stoppedAt, lastAskedAt, endAt uint32
	// heldUp is set if the server stopped, until the client was closed.
	heldUp, readAgain bool
	bytesBefore       int
}

// loads reports whether the server may have been busy with the client's requests, or waiting for it, in a tick.
func (s *slowReader) loads(tick uint32) bool {
	if s.connection == nil || tick < s.stoppedAt {
		return false
	}
	return (s.lastAskedAt != 0 && tick <= s.lastAskedAt+stayTicks) || (s.heldUp && tick <= s.endAt+1)
}

// explains reports whether the client's replay met a gap that may have come of its not reading. One right at the join
// cannot have, since a socket holds more than that.
func (s *slowReader) explains(r *replay) bool {
	return r.incident != nil && r.incident.Kind == reconcile.KindGap && r.incident.FirstBadTick >= s.stoppedAt && r.replica.Stats().Ticks > 0
}

func (v *visit) runSlowReader(ctx context.Context) {
	c, s := v.joinAt(ctx, slowAt, slowClient), &v.slow
	if c == nil {
		return
	}
	filler, size := v.chooseFiller(ctx, c)
	progress := func() (bundles int, tick uint32) {
		return locked(v.watcher, func() int { return v.watcher.bundles }), locked(v.watcher, func() uint32 { return v.watcher.newest })
	}
	c.paused <- struct{}{}
	readAgain := sync.OnceFunc(func() { <-c.paused })
	// A write waits if the server has stopped reading too, until the connection is closed.
	var writes sync.WaitGroup
	defer func() { c.close(); readAgain(); writes.Wait() }()
	first, tick := progress()
	s.connection, s.stoppedAt, s.bytesBefore = c, tick, locked(c, func() int { return c.bytes })
	// A late start, after a slow join, still gets its whole turn.
	late, asked := max(0, first-slowAt-stayTicks), 0
	for bundles := first; bundles < readAgainAt+late; bundles, s.endAt = progress() {
		if filler != nil && bundles < fillUntil+late && asked*size < fillBytes {
			due := min((bundles-first+1)*fillBytesPerTick/size+1-asked, fillRequestsPerTick)
			asked, s.lastAskedAt = asked+due, max(tick, s.endAt)
			writes.Go(func() {
				for range due {
					c.send(filler)
				}
			})
		}
		if !v.nextBundle(ctx, v.scaled(blockedAfter)) {
			hungUp := func() bool { return locked(v.watcher, v.watcher.lost) }
			stalled := ctx.Err() == nil && !hungUp()
			c.close()
			// A server that was waiting in a write may crash when that write fails.
			s.heldUp = stalled && (v.nextBundle(ctx, v.scaled(goesOnWithin)) || hungUp())
			return
		}
	}
	readAgain()
	s.readAgain = true
	c.awaitUntil(ctx, serverTime(v.clock)+blockedAfter, func() bool {
		return c.newest >= s.endAt && (asked == 0 || c.calls[len(c.calls)-1].reply != nil)
	})
	v.awaitMissingEvent(ctx, c)
}

// chooseFiller returns a request that changes nothing and has a large reply, with the size of that reply. It is nil
// unless the server answers promptly: one that saves up such requests would stall on their work, as if it were blocked.
func (v *visit) chooseFiller(ctx context.Context, c *connection) (protocol.Request, int) {
	filler := protocol.Request(new(protocol.GetWorldData))
	if v.native() {
		if filler = new(protocol.GetRailSnapshot); locked(c, func() bool { return c.first[tagTrains].size > c.first[tagRails].size }) {
			filler = new(protocol.GetTrainSnapshots)
		}
	}
	asked := c.send(filler)
	if !c.await(ctx, func() bool { return asked.reply != nil || c.bundles > stayTicks/2 }) {
		return nil, 0
	}
	reply := locked(c, func() *message { return asked.reply })
	if reply == nil || reply.DecodeReply(filler.NewReply()) != nil {
		return nil, 0
	}
	return filler, reply.size
}

func (j *judge) judgeSlowReader() {
	const mayBeWork = "the others went without a bundle for %s, which may only have been the work of filling the client's socket"
	s := &j.slow
	switch {
	case s.connection == nil:
		return
	case s.heldUp:
		j.fail(ruleSlowReader, failure{
			Text:     "one client that stopped reading held up the others; the server stood still until that client was gone",
			Expected: "a bundle every tick", Received: fmt.Sprintf("none for %s after tick %d", j.scaled(blockedAfter), s.endAt),
		})
		return
	case !s.readAgain:
		if pause := j.longestPause(s.loads); pause.length > j.pauseLimit() {
			j.skip(ruleSlowReader, mayBeWork, rounded(pause.length))
		}
		return
	}
	backlog := s.bytes - s.bytesBefore
	if r := j.replay(s.snapshot(), s.stream(), nil); s.explains(r) {
		if missed := j.missed(r.incident, s.connection); len(missed) > 0 {
			f := failure{
				Text:     "the server left out events for a client that was not reading, and kept its connection; it has to queue them or disconnect",
				Expected: describeMissed(missed), Received: "later events, without it",
			}
			j.fail(ruleSlowReader, f)
			j.fail(ruleBroadcasts, f) // it may have had nothing to do with the reading
		}
	}
	switch pause := j.longestPause(s.loads); {
	case pause.length > j.pauseLimit():
		j.skip(ruleSlowReader, mayBeWork, rounded(pause.length))
	case s.lost():
		j.pass(ruleSlowReader, "the server disconnected a client that had stopped reading, and the others kept their bundles")
	case backlog > socketBytes:
		j.pass(ruleSlowReader, "a client fell %.1f MiB behind, and the others kept their bundles", float64(backlog)/(1<<20))
	default:
		j.skip(ruleSlowReader, "the others kept their bundles, but the client fell only %d KiB behind, which a socket may hold", backlog>>10)
	}
}
