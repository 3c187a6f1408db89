package client

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

const (
	firstRetry = 250 * time.Millisecond
	maxRetry   = 5 * time.Second
	// A connection that has brought this many ticks resets the backoff.
	healthyTicks = 40
	// lastTry is how long a finishing bot waits for a server that has gone away.
	lastTry = 2 * time.Second
)

// retries is an exponential backoff that never gives up. Its jitter is ours, because the library's is not seeded.
type retries struct {
	schedule *backoff.ExponentialBackOff
	jitter   *rand.Rand
}

func newRetries(seed uint64, name string) retries {
	nameHash := fnv.New64a()
	_, _ = nameHash.Write([]byte(name))
	return retries{
		schedule: backoff.NewExponentialBackOff(
			backoff.WithInitialInterval(firstRetry), backoff.WithMaxInterval(maxRetry), backoff.WithMultiplier(2),
			backoff.WithRandomizationFactor(0), backoff.WithMaxElapsedTime(0),
		),
		jitter: rand.New(rand.NewPCG(seed, nameHash.Sum64())),
	}
}

func (r retries) next() time.Duration {
	return time.Duration(float64(r.schedule.NextBackOff()) * (0.1 + float64(0.9*r.jitter.Float64())))
}

// after is the wait that follows a failure: the next backoff, or more if the server asked for more. That too has
// jitter, or all the bots that were told the same would come back together.
func (r retries) after(failure error) time.Duration {
	wait := r.next()
	if asked := retryAfter(failure); asked > 0 {
		return max(wait, asked+time.Duration(r.jitter.Int64N(int64(firstRetry))))
	}
	return wait
}

// retryAfter is how long a refusal asked the client to stay away.
func retryAfter(failure error) time.Duration {
	if refusal, ok := errors.AsType[*wire.RefusedError](failure); ok {
		return refusal.RetryAfter
	}
	return 0
}

// absence is one spell of being unjoined.
type absence struct {
	since    time.Duration // in the server's time
	limit    time.Duration
	first    bool // the bot has never joined
	lost     bool // the bot had a connection and did not mean to give it up
	failure  error
	reported bool
	// wait is what is left of the backoff before the next attempt.
	wait time.Duration
	// droppedAt is when the bot last dropped or left a connection on purpose.
	droppedAt time.Time
}

func (b *Bot) serverTime() time.Duration { return b.options.Clock.ServerTime() }

func (b *Bot) run() {
	defer func() {
		b.cancel()
		if b.replica != nil {
			b.options.Group.countReplicas(-1)
		}
		b.state.Store(int32(StateEnded))
		close(b.events)
		close(b.done)
	}()
	retry := newRetries(b.options.Seed, b.options.Name)
	settle := sync.OnceFunc(func() { close(b.firstOutcome) })
	away := absence{since: b.serverTime(), limit: b.options.JoinTimeout, first: true}
	for {
		s := b.rejoinUntilJoined(&away, retry, settle)
		if s == nil {
			return
		}
		b.err = s.begin(away.lost)
		if b.err != nil {
			return
		}
		settle()
		end := s.follow()
		if s.ticks >= healthyTicks {
			retry.schedule.Reset()
		}
		if incident := b.LastIncident(); b.options.StopOnDesync && b.replica.Halted() && incident != nil {
			b.err = incident
		}
		endedAt := time.Now()
		if end == endBot || (end == endLeft && !b.awaitRejoin()) {
			return
		}
		away = absence{since: b.serverTime(), limit: b.options.MaxOutage, lost: end == endLost}
		if away.lost {
			away.wait = retry.next()
			away.noteDrop(s.lost)
		} else {
			away.droppedAt = endedAt // a server may answer a close frame before it has let the player go
		}
	}
}

// rejoinUntilJoined returns nil if the bot is to end instead.
func (b *Bot) rejoinUntilJoined(away *absence, retry retries, settle func()) *session {
	for {
		b.state.Store(int32(StateConnecting))
		outageAt := away.since + away.limit
		if !away.reported && b.serverTime() >= outageAt && b.ctx.Err() == nil {
			b.reportOutage(away, "for "+away.limit.String())
			settle()
		}
		if b.finishing.Err() != nil {
			return b.tryLast(away, retry)
		}
		if away.wait > 0 {
			// An outage is reported on time, and the wait then goes on.
			step := away.wait
			if !away.reported {
				step = min(step, max(outageAt-b.serverTime(), clock.ShortestWait))
			}
			b.backOff(b.finishing, away, step)
			continue
		}
		deadline := b.serverTime() + b.options.RequestTimeout
		if !away.reported {
			deadline = min(deadline, outageAt)
		}
		// A first join gets its full time, or a server that leaves some bots waiting would pass a short run.
		ctx := b.finishing
		if away.first && !away.reported {
			ctx = b.ctx
		}
		if s := b.attempt(ctx, deadline, away, retry); s != nil {
			return s
		}
	}
}

// backOff sleeps for a part of the wait. If that is cut short, the rest is still owed.
func (b *Bot) backOff(ctx context.Context, away *absence, part time.Duration) {
	began := time.Now()
	b.options.Sleep(ctx, part)
	if ctx.Err() != nil {
		part = min(part, time.Since(began))
	}
	away.wait -= part
}

func (b *Bot) attempt(ctx context.Context, deadline time.Duration, away *absence, retry retries) *session {
	limit, began := deadline-b.serverTime(), time.Now()
	s, err := b.join(ctx, limit, b.options.Name, b.options.Clock)
	if err != nil && ctx.Err() != nil {
		away.noteDrop(ErrDropped) // the end of the run cut the join short, and a last try follows at once
	} else if err != nil {
		away.noteDrop(err)
		err = away.blameDrop(err, began)
		// An attempt that the outage's limit cut short says less than the failure before it.
		cutShort := errors.Is(err, ErrTimeout) && limit < min(time.Second, b.options.RequestTimeout)
		if away.failure == nil || !cutShort || saysMore(err, away.failure) {
			away.failure = err
		}
		if incident, ok := errors.AsType[*reconcile.Incident](err); ok {
			b.report(incident)
		}
		away.wait = retry.after(err)
		b.emit(JoinFailed{err})
	}
	return s
}

// tryLast keeps a server that died shortly before the end of a run from passing, and one that only cut the
// connection from failing. The backoff holds here too: the bot waits for its next attempt, unless the server has
// told it to stay away for longer than any backoff.
func (b *Bot) tryLast(away *absence, retry retries) *session {
	if away.reported || (!away.lost && away.failure == nil) {
		return nil
	}
	deadline := b.serverTime() + lastTry
	if away.wait <= min(maxRetry, b.options.RequestTimeout) {
		deadline += away.wait
	}
	for b.ctx.Err() == nil && b.serverTime()+away.wait < deadline && !errors.Is(away.failure, errLeftInQueue) {
		if away.wait > 0 {
			b.backOff(b.ctx, away, away.wait)
		} else if s := b.attempt(b.ctx, deadline, away, retry); s != nil {
			return s
		}
	}
	// A server that takes the connection but is slow to answer has not had its time yet.
	if b.ctx.Err() == nil && !errors.Is(away.failure, ErrTimeout) && !errors.Is(away.failure, ErrDropped) {
		b.reportOutage(away, "when the run ended")
	}
	return nil
}

func (b *Bot) reportOutage(away *absence, when string) {
	away.reported = true
	detail := fmt.Sprintf("not joined to %s %s", b.address, when)
	if away.failure != nil {
		detail += ": " + away.failure.Error()
	}
	incident := &reconcile.Incident{Kind: reconcile.KindOutage, Detail: detail, Diff: []reconcile.Difference{}}
	b.View(func(r *reconcile.Replica) { incident = r.Report(reconcile.KindOutage, detail) })
	b.report(incident)
}

func (b *Bot) awaitRejoin() bool {
	b.presence.Lock()
	comeBack := b.comeBack
	b.leaving.Store(false)
	b.comeBack = false
	if !comeBack {
		b.state.Store(int32(StateAway))
	}
	b.presence.Unlock()
	if comeBack {
		return true
	}
	select {
	case <-b.rejoin:
		return true
	case <-b.finishing.Done():
		return false
	}
}
