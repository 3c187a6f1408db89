package tap

import (
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
)

const (
	// patience is the longest silence that is an ordinary wait for a tick.
	patience = time.Second
	// hashPatience is how many ticks may end a connection with no hash after them, unless the server hashes seldom.
	hashPatience = 20
)

// account divides a connection's time into the states of result.Coverage, by when its messages came.
type account struct {
	sums  result.Coverage
	until time.Time
	// unhashed is the time of the ticks since the last real hash, and interval the ticks between the last two.
	unhashed        time.Duration
	ticks, interval int
}

// spend gives a state the time up to a message.
func (a *account) spend(state *time.Duration, at time.Time) {
	if at.After(a.until) {
		*state, a.until = *state+at.Sub(a.until), at
	}
}

func (a *account) tickClosed(verified bool) {
	if a.ticks++; verified {
		a.sums.Checked += a.unhashed
		a.unhashed, a.ticks, a.interval = 0, 0, a.ticks
	}
}

// timeBundle ends the wait for a bundle.
func (c *connection) timeBundle(bundleAt time.Time) {
	switch a := &c.account; {
	case c.silent > patience:
		a.spend(&a.sums.Stuck, bundleAt)
	case c.hasHalted(): // the tap waits for a snapshot to go on from
		a.spend(&a.sums.Own, bundleAt)
	default:
		a.spend(&a.unhashed, bundleAt)
	}
	if !c.lastBundle.IsZero() {
		c.tap.interval.Time(metrics.TickGap, bundleAt.Sub(c.lastBundle))
	}
	c.silent, c.lastBundle = 0, bundleAt
}

// coverage is as if the connection ended now.
func (c *connection) coverage() result.Coverage {
	a := c.account
	if a.ticks <= max(hashPatience, 2*a.interval) || c.tap.config.Bot.OrderOnly {
		a.sums.Checked += a.unhashed
	} else {
		a.sums.Unchecked += a.unhashed
	}
	if c.silent > patience && c.session.Joined {
		a.sums.Stuck += c.silent
	}
	return a.sums
}
