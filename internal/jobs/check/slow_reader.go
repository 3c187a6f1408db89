package check

import (
	"context"
	"fmt"
	"time"

	"example.com/trainbot/protocol"
)

const (
	// socketBytes is the most that Linux lets a socket hold by default. Only more is sure to have filled one.
	socketBytes = 4 << 20
	// slowReaderBytes is what the client's own end is given, so that it fills up soon.
	slowReaderBytes = 32 << 10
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
	return r.metGap() && r.incident.FirstBadTick >= s.stoppedAt && r.Stats().Ticks > 0
}

func (v *visit) runSlowReader(ctx context.Context) {
	c, w, s := v.joinAt(ctx, slowAt, slowClient), v.watcher, &v.slow
	if c == nil {
		return
	}
	defer c.close(errWeLeft)
	filler, size := v.chooseFiller(ctx, c)
	c.paused = true
	s.connection, s.stoppedAt, s.bytesBefore = c, w.newest, c.bytes
	// A late start, after a slow join, still gets its whole turn.
	first, late := len(w.bundles), max(0, len(w.bundles)-slowAt-stayTicks)
	asked := 0
	for len(w.bundles) < readAgainAt+late {
		if filler != nil && len(w.bundles) < fillUntil+late && asked*size < fillBytes {
			s.lastAskedAt = w.newest
			for range min((len(w.bundles)-first+1)*fillBytesPerTick/size+1-asked, fillRequestsPerTick) {
				c.send(filler)
				asked++
			}
		}
		if !v.nextBundle(ctx, blockedAfter) {
			stalled, seen := ctx.Err() == nil && !w.lost(), len(w.bundles)
			c.close(errWeLeft)
			// A server that was waiting in a write may crash when that write fails.
			s.heldUp = stalled && (len(w.bundles) > seen || v.nextBundle(ctx, goesOnWithin) || w.lost())
			return
		}
		s.endAt = w.newest
	}
	c.paused, s.readAgain = false, true
	c.awaitUntil(ctx, v.now()+blockedAfter, func() bool {
		return c.newest >= s.endAt && (asked == 0 || c.calls[len(c.calls)-1].answered())
	})
	v.awaitMissingEvent(ctx, c)
}

// chooseFiller returns a request that changes nothing and has a large reply, with the size of that reply. It is nil
// unless the server answers promptly: one that saves up such requests would stall on their work, as if it were blocked.
func (v *visit) chooseFiller(ctx context.Context, c *connection) (filler protocol.Request, size int) {
	switch {
	case !v.native():
		filler = new(protocol.GetWorldData)
	case c.first[tagTrains].size > c.first[tagRails].size:
		filler = new(protocol.GetTrainSnapshots)
	default:
		filler = new(protocol.GetRailSnapshot)
	}
	asked := c.send(filler)
	c.await(ctx, func() bool { return asked.answered() || len(c.bundles) > stayTicks/2 })
	if !asked.read(filler.NewReply()) {
		return nil, 0
	}
	return filler, asked.reply.size
}

func (j *judge) judgeSlowReader() {
	s := &j.slow
	if s.heldUp {
		f := problem("one client that stopped reading held up the others; " +
			"the server stood still until that client was gone")
		received := fmt.Sprintf("none for %s after tick %d", j.scaled(blockedAfter), s.endAt)
		j.fail(ruleSlowReader, f.want(everyTick, received))
	}
	var longest time.Duration
	for _, p := range j.pauses {
		if s.loads(p.tick) {
			longest = max(longest, p.length)
		}
	}
	if longest > j.scaled(longestPause) {
		j.miss(ruleSlowReader, "the others went without a bundle for %s, "+
			"which may only have been the work of filling the client's socket", rounded(longest))
	}
	if !s.readAgain {
		return
	}
	if r := j.replayOf(s.connection); s.explains(r) {
		if missed := j.missed(r.incident, s.connection); len(missed) > 0 {
			f := leftOut(missed, "the server left out events for a client that was not reading, "+
				"and kept its connection; it has to queue them or disconnect")
			j.fail(ruleSlowReader, f)
			j.fail(ruleBroadcasts, f) // it may have had nothing to do with the reading
		}
	}
	const unharmed = "the others kept their bundles"
	switch backlog := s.bytes - s.bytesBefore; {
	case s.lost():
		j.pass(ruleSlowReader, "the server disconnected a client that had stopped reading, and "+unharmed)
	case backlog > socketBytes:
		j.pass(ruleSlowReader, "a client fell %.1f MiB behind, and "+unharmed, float64(backlog)/(1<<20))
	default:
		j.skip(ruleSlowReader, unharmed+", but the client fell only %d KiB behind, which a socket may hold",
			backlog>>10)
	}
}
