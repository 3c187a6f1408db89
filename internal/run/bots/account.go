package bots

import (
	"math"
	"sync/atomic"
	"time"

	"example.com/trainbot/internal/observe"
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

// account puts each moment of one bot's planned time into one state of observe.Coverage. Time whose state depends on
// what happens next waits in undecided or unhashed. It reads no clock: call advance before each other method.
type account struct {
	expect *expectations
	sums   observe.Coverage
	phase  phase
	// holds counts the reasons for which trainbot is holding the bot up.
	holds int

	// now is the time accounted for, and planned is when the bot's planned time ends. A bot that is finishing can
	// still decide the time before that.
	now, planned, paused time.Duration
	// own is all of trainbot's own time, past the planned end too, and ownUnjoined the part of it without a world.
	own, ownUnjoined time.Duration

	// undecided is the time of the join in hand, or the wait for the next tick.
	undecided time.Duration
	// unhashed is the time of the ticks since the last real hash.
	unhashed       time.Duration
	unhashedTicks  uint32
	ticked, hashed bool // by the replica in hand
}

func newAccount(expect *expectations, due, paused time.Duration) account {
	return account{expect: expect, now: due, planned: math.MaxInt64, paused: paused}
}

// serverTime is a clock that stands still while trainbot holds the bot up.
func (a *account) serverTime() time.Duration { return a.now - a.own }

// tickTime is a clock that runs while ticks are made for the bot, even if trainbot makes it read them later.
func (a *account) tickTime() time.Duration { return a.now - a.ownUnjoined }

func (a *account) advance(now, paused time.Duration) {
	if now <= a.now {
		return
	}
	passed, planned := now-a.now, max(0, min(now, a.planned)-a.now)
	starved := max(0, min(paused-a.paused, passed))
	own := starved
	if a.holds > 0 || a.phase == resting {
		own = passed
	}
	a.now, a.paused, a.own = now, max(paused, a.paused), a.own+own
	if a.phase != joined {
		a.ownUnjoined += own
	}
	own = min(own, planned)
	a.sums.Own, a.sums.Starved = a.sums.Own+own, a.sums.Starved+min(starved, planned)
	if a.phase == away {
		a.sums.Away += planned - own
	} else {
		a.undecided += planned - own
	}
}

func (a *account) decide(state *time.Duration) { *state, a.undecided = *state+a.undecided, 0 }

func (a *account) endPlan() { a.planned = min(a.planned, a.now) }

// dialled starts a join. A joined bot dials only for the witness.
func (a *account) dialled() {
	if a.phase != joined {
		a.phase = joining
	}
}

// loaded ends a join or a resync that has succeeded.
func (a *account) loaded() {
	a.endReplica()
	a.decide(&a.sums.Joining)
	a.phase = joined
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
	if a.endReplica(); gap {
		a.decide(&a.sums.Stuck)
	}
	a.phase = joining
}

func (a *account) tickClosed(verified bool) {
	a.endWait(a.expect.patience)
	a.ticked = true
	a.unhashedTicks++
	switch {
	case a.expect.orderOnly:
		a.sums.Checked, a.unhashed, a.unhashedTicks = a.sums.Checked+a.unhashed, 0, 0
	case verified:
		if a.hashed {
			a.expect.noteHashInterval(a.unhashedTicks)
		}
		a.hashed = true
		// Until two hashes have shown the server's interval, a hash cannot be called late.
		a.settleTicks(a.expect.hashInterval.Load())
	}
}

// endWait ends the wait for a tick, which was an ordinary part of applying ticks if it kept to a limit.
func (a *account) endWait(limit time.Duration) {
	if a.undecided > limit {
		a.decide(&a.sums.Stuck)
	} else {
		a.decide(&a.unhashed)
	}
}

// settleTicks decides the ticks since the last real hash. If they are too many, only the usual number count as checked.
func (a *account) settleTicks(usual uint32) {
	checked := a.unhashed
	if usual != 0 && a.unhashedTicks > max(2*usual, hashPatience) {
		checked = a.unhashed / time.Duration(a.unhashedTicks) * time.Duration(usual)
	}
	a.sums.Checked, a.sums.Unchecked = a.sums.Checked+checked, a.sums.Unchecked+a.unhashed-checked
	a.unhashed, a.unhashedTicks = 0, 0
}

func (a *account) endReplica() {
	usual := a.expect.hashInterval.Load()
	if usual == 0 {
		usual = gameHashInterval
	}
	a.settleTicks(usual)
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
	if a.endReplica(); lost {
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
	case a.undecided > a.expect.patience:
		a.decide(&a.sums.Away)
	default:
		a.decide(&a.sums.Own) // the run ended before the server could have answered
	}
	a.phase = resting
}

// soFar returns the sums as if the bot ended now, but takes a join in hand to be one that will succeed.
func (a account) soFar() observe.Coverage {
	if a.phase == joining {
		a.decide(&a.sums.Joining)
	}
	a.ended()
	return a.sums
}
