package botset

import (
	"cmp"
	"math"
	"sync/atomic"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/clock"
)

// phase is what a bot is doing, as far as that decides where its time goes.
type phase uint8

const (
	// resting is not being connected, by trainbot's choice or the user's.
	resting phase = iota
	// joining is a join or a resync whose outcome is not known yet.
	joining
	joined
	away
)

const (
	// gameHashInterval is the usual number of ticks between real hashes, until a server shows another.
	gameHashInterval = 4
	// A hash is in time if it comes within twice the usual interval, or within this many ticks.
	hashPatience = 20
	// A bot is behind once its link has held it up for this much longer than it has since waited for the server.
	behindFrom, mostBehind = 500 * time.Millisecond, 3 * time.Second
	// A join takes up to joinTrips round trips of a link, and at least leastJoinTrips.
	leastJoinTrips, joinTrips = 2, 8
)

// expectations is what the bots of a run may expect of the server.
type expectations struct {
	tick time.Duration
	// patience is the longest wait for a tick that is still an ordinary one.
	patience  time.Duration
	orderOnly bool
	// hashInterval is the fewest ticks seen between two real hashes, or zero.
	hashInterval atomic.Uint32
}

func (e *expectations) noteHashInterval(ticks uint32) {
	for {
		seen := e.hashInterval.Load()
		if (seen != 0 && seen <= ticks) || e.hashInterval.CompareAndSwap(seen, ticks) {
			return
		}
	}
}

// account puts each moment of one bot's planned time into one state of result.Coverage. Time whose state depends on
// what happens next waits in undecided or unhashed. Call advance with the bot's clock before each
// other method.
type account struct {
	expect *expectations
	sums   result.Coverage
	phase  phase
	// read is the last reading of the bot's clock.
	read clock.Reading

	// now is the time accounted for, and planned is when the bot's planned time ends. A bot that is finishing can
	// still decide the time before that.
	now, planned time.Duration
	// own is the clock's own time and the time spent resting, past the planned end too.
	own time.Duration

	// undecided is the time of the join in hand, or the wait for the next tick.
	undecided time.Duration
	// unhashed is the ticks since the last real hash, and covered those up to it. Whether that hash came in time is
	// decided at the next, since at the start of a run the server's usual interval is not known yet.
	unhashed, covered stretch
	ticked, hashed    bool // by the replica in hand
	quickestJoin      time.Duration
	// owed is set while the join in hand is one that the server made necessary, and left while the bot stays away
	// because its plan says so.
	owed, left bool
	// resyncing is set while it is one that follows a desync.
	resyncing bool
	link      impairment
}

// impairment is what --net does to a bot. It is zero for an unimpaired one.
type impairment struct {
	impaired  bool
	roundTrip time.Duration
	// held is by how much a freeze or the rate has put the connection behind.
	held time.Duration
}

// behind reports whether the link has filled the server's socket, which can take seconds to flow again.
func (l impairment) behind() bool { return l.impaired && l.held >= behindFrom }

// explainsHangUp reports whether a sound server could have given up on so slow a client.
func (l impairment) explainsHangUp() bool { return l.behind() || l.roundTrip >= time.Second }

// stretch is some ticks in a row, and the time that they took.
type stretch struct {
	ticks uint32
	time  time.Duration
}

func newAccount(expect *expectations, due time.Duration, read clock.Reading) account {
	return account{expect: expect, now: due, planned: math.MaxInt64, read: read}
}

// serverTime is a clock that stands still while trainbot holds the bot up.
func (a *account) serverTime() time.Duration { return a.now - a.own }

func (a *account) advance(read clock.Reading) {
	if read.Now <= a.now {
		return
	}
	passed := read.Now - a.now
	planned := max(0, min(read.Now, a.planned)-a.now)
	own := max(0, min(read.Own-a.read.Own, passed))
	if a.phase == resting {
		own = passed
	} else {
		a.link.held = min(a.link.held+own, mostBehind)
	}
	a.sums.Starved += max(0, min(read.Paused-a.read.Paused, planned))
	a.now, a.read = read.Now, read
	a.own += own
	own = min(own, planned)
	a.sums.Own += own
	if a.left {
		a.sums.Left += own
	}
	if a.phase == away {
		a.sums.Away += planned - own
	} else {
		a.undecided += planned - own
	}
}

func (a *account) decide(state *time.Duration) { *state, a.undecided = *state+a.undecided, 0 }

func (a *account) endPlan(now time.Duration) { a.planned = min(a.planned, max(now, a.now)) }

// dialled starts a join. A joined bot dials only for the witness.
func (a *account) dialled() {
	if a.phase == resting || a.phase == away {
		a.owed, a.left, a.link.held = a.phase == away, false, 0
		a.phase = joining
	}
}

// loaded ends a join or a resync that has succeeded.
func (a *account) loaded() {
	a.endReplica()
	a.quickestJoin = min(cmp.Or(a.quickestJoin, a.undecided), a.undecided)
	a.endJoin()
	a.phase = joined
}

// endJoin counts a join against the server if that cut the bot off or refused it, but for the link's part.
func (a *account) endJoin() {
	if a.owed {
		lost := max(0, a.undecided-leastJoinTrips*a.link.roundTrip)
		a.sums.Away, a.undecided, a.owed = a.sums.Away+lost, a.undecided-lost, false
	}
	if a.resyncing {
		a.sums.Resyncing, a.resyncing = a.sums.Resyncing+a.undecided, false
	}
	a.decide(&a.sums.Joining)
}

// overdue reports whether a join has been open for longer than this bot's link and the server's world explain.
func (a *account) overdue(age time.Duration) bool {
	return age > max(a.expect.patience, 2*a.quickestJoin)+joinTrips*a.link.roundTrip
}

// joinFailed takes whether the failure was trainbot's own doing, and if so whether a shortage was behind it.
func (a *account) joinFailed(ours, starved bool) {
	if !ours {
		a.decide(&a.sums.Away)
		a.phase = away
		return
	}
	if starved {
		a.sums.Starved += a.undecided
	}
	a.decide(&a.sums.Own)
	a.phase = resting
}

// desynced starts a resync. The time before a gap was spent waiting for the missing id.
func (a *account) desynced(gap bool) {
	if a.phase != joined {
		return
	}
	a.endReplica()
	if gap {
		a.sums.InGaps += a.undecided
		a.decide(&a.sums.Stuck)
	}
	a.phase, a.resyncing = joining, true
}

func (a *account) tickClosed(verified bool) {
	a.endWait(a.expect.patience)
	a.ticked = true
	a.unhashed.ticks++
	switch {
	case a.expect.orderOnly:
		a.sums.Checked, a.unhashed = a.sums.Checked+a.unhashed.time, stretch{}
	case verified:
		if a.hashed {
			a.expect.noteHashInterval(a.unhashed.ticks)
		}
		a.settleCovered()
		a.covered, a.unhashed, a.hashed = a.unhashed, stretch{}, true
	}
}

// endWait ends the wait for a tick, which was an ordinary part of applying ticks if it kept to a limit.
func (a *account) endWait(limit time.Duration) {
	behind := a.link.behind()
	a.link.held = max(0, a.link.held-a.undecided)
	switch {
	case a.undecided <= limit+a.link.roundTrip:
		a.decide(&a.unhashed.time)
	case behind:
		a.decide(&a.sums.Own)
	default:
		a.decide(&a.sums.Stuck)
	}
}

// settle decides a stretch of ticks. Past a limit, only the usual number of them count as checked.
func (a *account) settle(s *stretch, usual, limit uint32) {
	checked := s.time
	if s.ticks > limit {
		checked = s.time / time.Duration(s.ticks) * time.Duration(usual)
	}
	a.sums.Checked, a.sums.Unchecked, *s = a.sums.Checked+checked, a.sums.Unchecked+s.time-checked, stretch{}
}

func (a *account) settleCovered() {
	usual := cmp.Or(a.expect.hashInterval.Load(), gameHashInterval)
	a.settle(&a.covered, usual, max(2*usual, hashPatience))
}

// endReplica decides ticks that no hash will ever cover, so a server's known interval is all the patience they get.
func (a *account) endReplica() {
	a.settleCovered()
	if usual := a.expect.hashInterval.Load(); usual != 0 {
		a.settle(&a.unhashed, usual, 2*usual)
	} else {
		a.settle(&a.unhashed, gameHashInterval, hashPatience)
	}
	a.ticked, a.hashed = false, false
}

// disconnected takes whether the connection was lost, or given up on purpose.
func (a *account) disconnected(lost bool) {
	switch {
	case a.phase != joined && !lost:
		return // a resync on the game's wire goes on through a new connection
	case a.phase != joined:
		a.decide(&a.sums.Away)
	case lost && !a.ticked:
		a.decide(&a.sums.Stuck)
	case lost:
		a.endWait(2 * a.expect.tick)
	case !a.ticked && a.undecided <= a.expect.patience:
		a.decide(&a.sums.Joining)
	default:
		a.endWait(a.expect.patience)
	}
	a.endReplica()
	if lost {
		a.phase = away
	} else {
		a.phase = resting
	}
}

// ended decides all that is left, since the bot will do no more.
func (a *account) ended() {
	switch {
	case a.phase == joined:
		a.disconnected(false)
	case a.owed, a.resyncing: // the wait before a resync is the bot's own
		a.endJoin()
	case a.overdue(a.undecided):
		a.decide(&a.sums.Away)
	default:
		a.decide(&a.sums.Own) // the run ended before the server could have answered
	}
	a.phase = resting
}

// soFar returns the sums as if the bot ended now, but takes a join in hand to be one that will succeed.
func (a account) soFar() result.Coverage {
	if a.phase == joining {
		a.endJoin()
	}
	a.ended()
	return a.sums
}
