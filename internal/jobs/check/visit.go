package check

import (
	"context"
	"errors"
	"sync"
	"time"

	"example.com/trainbot/buffer"
	"example.com/trainbot/client"
	"example.com/trainbot/internal/engine/botset"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// When each step of a visit is taken, in bundles that the watcher has received. The watcher is alone at first, and the
// steps lie apart, so that harm can be laid at the door of one of them.
const (
	joinerAt  = 31
	playerAt  = 37
	unknownAt = 53
	slowAt    = 101
	// lastAt leaves room for a server that hashes as seldom as it may, and for the last visitor's stay.
	lastAt = reconcile.UnverifiedTicks + stayTicks + 3
	// stayTicks is how long a visitor stays: enough to tell a missing id from a late one.
	stayTicks = reconcile.DefaultGapWindow + 2
)

// Between them, the joins fall on each of the four ticks from one of the game's hashes to the next.
var (
	snapshotRequestsAt = []int{43, 73, 95}
	visitorsAt         = []int{61, 90, 132, 167, 198}
)

const (
	// timeLimit bounds a visit at 20 ticks a second or more.
	timeLimit = 12800 * time.Millisecond
	// retryFor covers a server that is just starting, or has yet to notice that an earlier connection closed.
	retryFor, retryEvery = 2 * time.Second, 100 * time.Millisecond
	unknownTag           = "tb:check:noSuchRequest"
)

// stepKind is something that another client does while the watcher watches.
type stepKind string

const (
	stepJoin     stepKind = "joined"
	stepLeave    stepKind = "left"
	stepDrop     stepKind = "dropped its connection"
	stepSnapshot stepKind = "asked for snapshots"
	stepUnknown  stepKind = "sent an unknown request"
)

// step is one such thing, and the watcher's newest tick at that time.
type step struct {
	kind stepKind
	tick uint32
	by   *connection
	// calls are its requests, if it has any.
	calls []*call
}

// visit is all that happened between a check and a server.
type visit struct {
	Config
	clock   *botset.Clock
	watcher *connection
	slow    slowReader
	player  *player
	// starved is how long trainbot itself got no CPU.
	starved time.Duration

	mu sync.Mutex
	// opened includes the attempts that were made again.
	opened []*connection
	steps  []*step
}

func visitServer(ctx context.Context, config Config) *visit {
	v := &visit{Config: config, clock: botset.NewClock(false)}
	defer v.watchOwnPauses()()
	ctx, cancel := context.WithTimeout(ctx, v.scaled(timeLimit))
	defer cancel()
	var joined bool
	if v.watcher, joined = v.join(ctx, watcherClient); joined {
		v.takeSteps(ctx)
		v.awaitReplies(ctx)
	}
	var leaving sync.WaitGroup
	for _, c := range v.opened {
		leaving.Go(func() { c.leave(); c.reading.Wait() })
	}
	leaving.Wait()
	v.starved = v.clock.Paused()
	return v
}

// scaled stretches a time for a server that is meant to tick slower than the game.
func (v *visit) scaled(d time.Duration) time.Duration {
	return time.Duration(float64(d) * max(1, protocol.TicksPerSecond/v.TicksPerSecond))
}

func (v *visit) native() bool { return v.Encoding == protocol.CBOR }

func (v *visit) reached() bool {
	_, never := errors.AsType[unreached](v.watcher.dialErr)
	return !never
}

func (v *visit) watchOwnPauses() (stop func()) {
	const interval = 10 * time.Millisecond
	done := make(chan struct{})
	go func() {
		for {
			v.clock.ExpectTimer(interval)
			select {
			case <-done:
				return
			case <-time.After(interval):
			}
		}
	}()
	return func() { close(done) }
}

// join connects a client, and reports whether it got both snapshots.
func (v *visit) join(ctx context.Context, number int) (*connection, bool) {
	for giveUp := time.Now().Add(retryFor); ; time.Sleep(retryEvery) {
		c := open(ctx, &v.Config, v.Clients()[number], v.clock)
		v.mu.Lock()
		v.opened = append(v.opened, c)
		v.mu.Unlock()
		_, again := errors.AsType[unreached](c.dialErr)
		if c.conn != nil {
			deadline := locked(c, c.handshake).sent + client.DefaultRequestTimeout
			c.awaitUntil(ctx, deadline, func() bool { return c.hasBothSnapshots() || c.rejection() != nil })
			again = errors.Is(locked(c, c.rejection), protocol.ErrIdentityInUse)
		}
		if !again || ctx.Err() != nil || time.Now().After(giveUp) {
			return c, locked(c, func() bool { return c.hasBothSnapshots() && c.rejection() == nil })
		}
		c.close()
	}
}

// at waits until the watcher has received so many bundles.
func (v *visit) at(ctx context.Context, bundles int) bool {
	return v.watcher.await(ctx, func() bool { return v.watcher.bundles >= bundles }) && ctx.Err() == nil
}

func (v *visit) note(kind stepKind, by *connection) *step {
	s := &step{kind: kind, by: by, tick: locked(v.watcher, func() uint32 { return v.watcher.newest })}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.steps = append(v.steps, s)
	return s
}

// joinAt is join as a step. The connection is nil unless it has joined.
func (v *visit) joinAt(ctx context.Context, bundles, number int) *connection {
	if !v.at(ctx, bundles) {
		return nil
	}
	s := v.note(stepJoin, nil)
	var joined bool
	if s.by, joined = v.join(ctx, number); !joined {
		return nil
	}
	return s.by
}

// takeSteps returns when all steps are through, or the watcher's bundles have stopped.
func (v *visit) takeSteps(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var steps, watch sync.WaitGroup
	steps.Go(func() { v.runJoiner(ctx) })
	steps.Go(func() { v.runVisitors(ctx) })
	steps.Go(func() { v.runSlowReader(ctx) })
	steps.Go(func() { v.at(ctx, lastAt) })
	if v.Actions {
		steps.Go(func() { v.runPlayer(ctx) })
	}
	watch.Go(func() {
		for v.nextBundle(ctx, v.scaled(client.DefaultStallAfter)) {
		}
		stop()
	})
	steps.Wait()
	stop()
	watch.Wait()
}

// nextBundle reports whether the watcher gets another bundle within some time.
func (v *visit) nextBundle(ctx context.Context, within time.Duration) bool {
	w := v.watcher
	seen := locked(w, func() int { return w.bundles })
	return w.awaitUntil(ctx, serverTime(v.clock)+within, func() bool { return w.bundles > seen }) && ctx.Err() == nil
}

// runJoiner is the client that joins late, stays, and makes the requests that change nothing.
func (v *visit) runJoiner(ctx context.Context) {
	c := v.joinAt(ctx, joinerAt, joinerClient)
	ask := func(at int, kind stepKind, requests ...protocol.Request) {
		if c != nil && v.at(ctx, at) && locked(c, func() bool { return c.ended == nil }) {
			s := v.note(kind, c)
			for _, request := range requests {
				s.calls = append(s.calls, c.send(request))
			}
		}
	}
	for i, at := range snapshotRequestsAt {
		if v.native() {
			ask(at, stepSnapshot, new(protocol.GetRailSnapshot), new(protocol.GetTrainSnapshots))
		}
		if i == 0 {
			ask(unknownAt, stepUnknown, &protocol.Query{Name: unknownTag})
		}
	}
}

// runVisitors joins and leaves again and again, for snapshots from all through the visit.
func (v *visit) runVisitors(ctx context.Context) {
	for i, at := range visitorsAt {
		if i > 0 && locked(v.watcher, func() int { return v.watcher.bundles }) >= lastAt {
			return
		}
		c := v.joinAt(ctx, at, visitorClient)
		if c == nil || !c.await(ctx, func() bool { return c.bundles >= stayTicks }) {
			return
		}
		c.awaitReply(ctx, locked(c, c.handshake))
		v.awaitMissingEvent(ctx, c)
		if i == 1 {
			v.note(stepDrop, c)
			c.close()
		} else if i < len(visitorsAt)-1 {
			v.note(stepLeave, c)
			c.leave()
		}
	}
}

// awaitMissingEvent keeps a client that lacks one of the watcher's events until that can be called a gap.
func (v *visit) awaitMissingEvent(ctx context.Context, c *connection) {
	snapshot, newest := locked(c, c.snapshot), locked(c, func() uint32 { return c.newest })
	if !snapshot.Complete() {
		return
	}
	has := map[buffer.TickUnifiedID]bool{}
	for _, event := range locked(c, c.ordered) {
		has[idOf(event)] = true
	}
	for _, event := range locked(v.watcher, v.watcher.ordered) {
		if id := idOf(event); id > snapshot.Watermark() && id.Tick() < newest && !has[id] {
			c.awaitUntil(ctx, serverTime(v.clock)+v.scaled(blockedAfter), func() bool { return c.newest >= id.Tick()+stayTicks })
			return
		}
	}
}

// awaitReplies gives the requests that have to be answered their full time.
func (v *visit) awaitReplies(ctx context.Context) {
	v.watcher.awaitReply(ctx, v.watcher.handshake())
	for _, s := range v.steps {
		if s.kind == stepSnapshot {
			s.by.awaitReply(ctx, s.calls[0])
			s.by.awaitReply(ctx, s.calls[1])
		}
	}
}

func (v *visit) stepsOf(kind stepKind) (steps []*step) {
	for _, s := range v.steps {
		if s.kind == kind {
			steps = append(steps, s)
		}
	}
	return steps
}
