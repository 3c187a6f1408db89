package tap

import (
	"cmp"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

const (
	// diffPatience is how long a desync waits for a snapshot. The game's client gives up after 10 s, and rejoins.
	diffPatience  = 30 * time.Second
	patienceTicks = uint32(diffPatience/time.Second) * protocol.TicksPerSecond
	// A join is much work for the game, so after its first few the witness makes one in each rest.
	witnessBurst, witnessRest = 4, 10 * time.Second
)

func (c *connection) hasHalted() bool {
	return c.cursor.Replica() != nil && c.cursor.Replica().Halted()
}

func (c *connection) awaitsDiff() bool { return c.hasHalted() && c.cursor.Replica().Unexplained() }

func (c *connection) wantsSnapshot() bool {
	return c.hasHalted() && !c.offered.Complete() && (!c.over || c.awaitsDiff())
}

// review takes a halted replica a step further: to a snapshot, to its diff, and to a fresh start. It runs after each
// record, since the client may leave and take the stream with it.
func (c *connection) review() {
	t, r := c.tap, c.cursor.Replica()
	switch {
	case !c.hasHalted():
	case c.over && c.offered.Complete():
		r.Abandon("the client left before the tick of the next snapshot")
	case c.awaitsDiff() && (c.halted >= diffPatience || t.ending && !t.fetching):
		r.Abandon(cmp.Or(t.noWitness, "the witness came too late") + ", and no client joined after it")
	case c.wantsSnapshot():
		t.sendWitness()
	case !c.over && !r.Unexplained() && !c.session.AwaitsSnapshot:
		c.restart(r)
	}
}

// restart goes on with the checks although the client has not resynced.
func (c *connection) restart(halted *reconcile.Replica) {
	c.check(recording.Record{Kind: recording.KindLoad, Time: time.Now(), Snapshot: c.offered})
	for _, event := range halted.Pending() {
		c.check(recording.Record{Kind: recording.KindMessage, Time: time.Now(), Message: event})
	}
}

// share gives a snapshot, from a connection or the witness, to the other replicas that have halted no later than it.
func (t *Tap) share(snapshot reconcile.Snapshot, from *connection) {
	for _, c := range t.open {
		r := c.cursor.Replica()
		if c != from && c.wantsSnapshot() && snapshot.Watermark() >= r.Applied() && !r.OfAnotherWorld(snapshot) {
			c.offered = snapshot
			c.check(recording.Record{Kind: recording.KindReference, Time: time.Now(), Snapshot: snapshot})
		}
	}
}

func (t *Tap) sendWitness() {
	if t.config.NoWitness || t.fetching || t.ending || !t.witnessTurns.Allow() {
		return
	}
	t.fetching = true
	go func() {
		snapshot, err := client.FetchSnapshot(t.running, t.address, t.witness)
		t.jobs <- func() {
			t.fetching, t.noWitness = false, ""
			if err != nil {
				t.noWitness = "the witness could not join: " + secret.Hide(err.Error())
				t.warn(t.noWitness)
				return
			}
			t.share(snapshot, nil)
		}
	}()
}
