package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/buffer"
	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// When each step of a visit is taken, in bundles that the watcher has received. The watcher is alone at first.
// The steps are far apart, so that a failure can be traced to one of them.
const (
	joinerAt = 31
	playerAt = 37
	slowAt   = 101
	// lastAt leaves room for a server that hashes as seldom as it may, and for the last visitor's stay.
	lastAt = reconcile.UnverifiedTicks + stayTicks + 3
	// stayTicks is how long a visitor stays: enough to tell a missing id from a late one.
	stayTicks = reconcile.DefaultGapWindow + 2
)

// Between them, the joins fall on each of the four ticks from one of the game's hashes to the next.
var visitorsAt = []int{61, 90, 132, 167, 198}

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

// joinerRequests are those of the client that joins late and stays. None changes anything.
var joinerRequests = []struct {
	at       int
	kind     stepKind
	requests []protocol.Request
}{
	{43, stepSnapshot, snapshotRequests},
	{53, stepUnknown, []protocol.Request{&protocol.Query{Name: unknownTag}}},
	{73, stepSnapshot, snapshotRequests},
	{95, stepSnapshot, snapshotRequests},
}

var snapshotRequests = []protocol.Request{new(protocol.GetRailSnapshot), new(protocol.GetTrainSnapshots)}

// step is one such thing, and the watcher's newest tick at that time.
type step struct {
	kind stepKind
	tick uint32
	by   *connection
	// messages is how many the watcher had received by then.
	messages int
	// calls are its requests, if it has any.
	calls []*call
	// snapshot is what it brought. The judge sets it, and only if it is whole.
	snapshot reconcile.Snapshot
}

// servedIn returns the tick in which the server dealt with the step, as far as that is known.
func (s *step) servedIn() uint32 {
	if s.snapshot.Complete() {
		return s.snapshot.Trains.ServerTick
	}
	return s.tick
}

// visit is all that happened between a check and a server.
type visit struct {
	Config
	*monitor
	watcher *connection
	slow    slowReader
	player  *player
	steps   []*step
	// connections has each join's last attempt, the watcher's first.
	connections []*connection
	warnings    []string
	transfers   sync.WaitGroup
	// starved is how long trainbot itself got no CPU.
	starved time.Duration
}

func visitServer(ctx context.Context, config Config) *visit {
	m, stop := newMonitor()
	defer stop()
	v := &visit{Config: config, monitor: m}
	ctx, cancel := context.WithTimeout(ctx, v.scaled(timeLimit))
	defer cancel()
	v.locked(func() {
		v.watcher = v.join(ctx, watcherClient)
		if v.watcher.joined() {
			v.takeSteps(ctx)
			v.awaitReplies(ctx)
		}
		var leaving []func()
		for _, c := range v.connections {
			leaving = append(leaving, c.leave)
		}
		v.together(leaving...)
		v.unlocked(v.transfers.Wait)
		v.starved = v.clock.Paused()
	})
	return v
}

// scaled stretches a time for a server that is meant to tick slower than the game.
func (v *visit) scaled(d time.Duration) time.Duration {
	return time.Duration(float64(d) * max(1, protocol.TicksPerSecond/v.TicksPerSecond))
}

func (v *visit) warn(format string, values ...any) {
	v.warnings = append(v.warnings, fmt.Sprintf(format, values...))
}

func (v *visit) native() bool { return v.Encoding == protocol.CBOR }

func (c *connection) reached() bool { return !errors.As(c.ended, new(UnreachedError)) }
func (c *connection) joined() bool  { return c.hasBothSnapshots() && c.rejection() == nil }

// join connects a client, and waits for its snapshots.
func (v *visit) join(ctx context.Context, number int) *connection {
	giveUp := time.Now().Add(retryFor)
	for {
		c := v.open(ctx, v.Clients()[number])
		deadline := c.handshake.sent + client.DefaultRequestTimeout
		c.awaitUntil(ctx, deadline, func() bool { return c.hasBothSnapshots() || c.rejection() != nil })
		again := !c.reached() || errors.Is(c.rejection(), protocol.ErrIdentityInUse)
		if !again || ctx.Err() != nil || time.Now().After(giveUp) {
			v.connections = append(v.connections, c)
			return c
		}
		c.close(errWeLeft)
		v.unlocked(func() { time.Sleep(retryEvery) })
	}
}

// at waits until the watcher has received so many bundles.
func (v *visit) at(ctx context.Context, bundles int) bool {
	return v.watcher.await(ctx, func() bool { return len(v.watcher.bundles) >= bundles }) && ctx.Err() == nil
}

// nextBundle reports whether the watcher gets another bundle within some time.
func (v *visit) nextBundle(ctx context.Context, within time.Duration) bool {
	w, seen := v.watcher, len(v.watcher.bundles)
	return w.awaitUntil(ctx, v.now()+v.scaled(within), func() bool { return len(w.bundles) > seen }) && ctx.Err() == nil
}

func (v *visit) note(kind stepKind, by *connection) *step {
	s := &step{kind: kind, by: by, tick: v.watcher.newest, messages: len(v.watcher.messages)}
	v.steps = append(v.steps, s)
	return s
}

// joinAt is join as a step. The connection is nil unless it has joined.
func (v *visit) joinAt(ctx context.Context, bundles, number int) *connection {
	if !v.at(ctx, bundles) {
		return nil
	}
	s := v.note(stepJoin, nil)
	s.by = v.join(ctx, number)
	if !s.by.joined() {
		return nil
	}
	return s.by
}

// takeSteps returns when all steps are through, or the watcher's bundles have stopped.
func (v *visit) takeSteps(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	steps := func() {
		defer stop()
		v.together(
			func() { v.runJoiner(ctx) },
			func() { v.runVisitors(ctx) },
			func() { v.runSlowReader(ctx) },
			func() { v.runPlayer(ctx) },
			func() { v.at(ctx, lastAt) },
		)
	}
	v.together(steps, func() {
		defer stop()
		for v.nextBundle(ctx, client.DefaultStallAfter) {
		}
	})
}

func (v *visit) runJoiner(ctx context.Context) {
	c := v.joinAt(ctx, joinerAt, joinerClient)
	for _, next := range joinerRequests {
		if next.kind == stepSnapshot && !v.native() {
			continue
		}
		if c == nil || !v.at(ctx, next.at) || c.ended != nil {
			return
		}
		s := v.note(next.kind, c)
		for _, request := range next.requests {
			s.calls = append(s.calls, c.send(request))
		}
	}
}

// runVisitors joins and leaves again and again, for snapshots from all through the visit.
func (v *visit) runVisitors(ctx context.Context) {
	for i, at := range visitorsAt {
		if i > 0 && len(v.watcher.bundles) >= lastAt {
			return
		}
		c := v.joinAt(ctx, at, visitorClient)
		if c == nil || !c.await(ctx, func() bool { return len(c.bundles) >= stayTicks }) {
			return
		}
		c.awaitReply(ctx, c.handshake)
		v.awaitMissingEvent(ctx, c)
		if i == 1 {
			v.note(stepDrop, c)
			c.close(errWeLeft)
		} else if i < len(visitorsAt)-1 {
			v.note(stepLeave, c)
			c.leave()
		}
	}
}

// awaitMissingEvent keeps a client that lacks one of the watcher's events until that can be called a gap.
func (v *visit) awaitMissingEvent(ctx context.Context, c *connection) {
	if !c.snapshot.Complete() {
		return
	}
	has := map[buffer.TickUnifiedID]bool{}
	for _, event := range c.ordered() {
		has[idOf(event)] = true
	}
	for _, event := range v.watcher.ordered() {
		if id := idOf(event); id > c.snapshot.Watermark() && id.Tick() < c.newest && !has[id] {
			c.awaitUntil(ctx, v.now()+v.scaled(blockedAfter), func() bool { return c.newest >= id.Tick()+stayTicks })
			return
		}
	}
}

// awaitReplies gives the requests that have to be answered their full time.
func (v *visit) awaitReplies(ctx context.Context) {
	v.watcher.awaitReply(ctx, v.watcher.handshake)
	for _, s := range ofKind(v.steps, stepSnapshot) {
		for _, asked := range s.calls {
			s.by.awaitReply(ctx, asked)
		}
	}
}

func ofKind(steps []*step, kind stepKind) []*step {
	return slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return s.kind != kind })
}

func idOf(event protocol.Ordered) buffer.TickUnifiedID { return buffer.NewTickUnifiedID(event.Order()) }
