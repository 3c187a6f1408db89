package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

const (
	longestPause = 400 * time.Millisecond
	// slowestShare is the share of its rate that a server has to keep.
	slowestShare = 0.75
	// fewestBundles is too few to tell a rate from.
	fewestBundles = 20
	everyTick     = "a bundle every tick"
	giveTheRate   = "; if that is meant, give its rate with --tps"
)

// pause is the time before a bundle: the server's own, and that by the clock.
type pause struct {
	tick         uint32
	length, wall time.Duration
	// messages is how many the watcher had received before the bundle.
	messages int
}

func pausesOf(c *connection) (pauses []pause) {
	for i, m := range c.bundles {
		if bundle, ok := m.Event.(*protocol.TickDiffBundle); ok && i > 0 {
			last := c.bundles[i-1]
			pauses = append(pauses, pause{bundle.ServerTick, m.waited - last.waited, m.at - last.at, m.index})
		}
	}
	return pauses
}

// lastBundleAt is 0 if none came.
func (c *connection) lastBundleAt() time.Duration {
	if len(c.bundles) == 0 {
		return 0
	}
	return c.bundles[len(c.bundles)-1].at
}

// earlyStop finds a stream that ended before the visit did.
func (j *judge) earlyStop() *failure {
	w := j.watcher
	f, expected, limit := problem("the bundles stopped after tick %d", w.newest), everyTick, time.Second
	if len(w.bundles) == 0 {
		f = problem("no bundle came%s", w.strays.Clause())
		expected, limit = "the event "+tagBundle+" every tick", client.DefaultStallAfter
	} else if j.slow.loads(w.newest) || (j.slow.connection != nil && !j.slow.readAgain) {
		limit = blockedAfter + goesOnWithin
	}
	if w.lost() {
		return f.want(expected, describeEnd(w.ended))
	}
	silence := w.endedAt - max(w.lastBundleAt(), w.first[tagRails].at, w.first[tagTrains].at)
	if silence > j.scaled(limit) || silence >= j.scaled(client.DefaultStallAfter) {
		return f.want(expected, fmt.Sprint("none for ", rounded(silence)))
	}
	return nil
}

// rewound fails the cadence if the tick number has gone back further than a late bundle's would. Ids then name two
// events each, so nothing else can be judged.
func (j *judge) rewound() bool {
	var newest uint32
	for _, p := range j.pauses {
		newest = max(newest, p.tick)
		if newest-p.tick <= reconcile.DefaultGapWindow {
			continue
		}
		f := problem("the tick number went back").at("serverTick").want(newest+1, p.tick)
		// A busy server may come to a step late, so its snapshot may be from either side of the jump.
		atJump := func(s *step) bool {
			return s.messages <= p.messages && (s.near(newest) || (s.servedIn() < s.tick && s.near(p.tick)))
		}
		if at := slices.IndexFunc(j.steps, atJump); at >= 0 {
			f = rightAfter(j.steps[at], *f)
		}
		j.fail(ruleCadence, f)
		return true
	}
	return false
}

// judgeCadence leaves out the pauses that the slow reader may have had a part in.
func (j *judge) judgeCadence() {
	j.fail(ruleCadence, j.stopped)
	pauses := slices.DeleteFunc(slices.Clone(j.pauses), func(p pause) bool { return j.slow.loads(p.tick) })
	ticks := map[uint32]bool{}
	var waited, wall time.Duration
	for _, p := range pauses {
		ticks[p.tick] = true
		waited, wall = waited+p.length, wall+p.wall
	}
	bundles, rate := len(pauses), float64(len(pauses))/wall.Seconds()
	if len(ticks) < bundles/2 {
		received := fmt.Sprintf("%s in %d bundles", text.Plural(len(ticks), "tick"), bundles)
		j.fail(ruleCadence, problem("bundle after bundle has the same tick").at("serverTick").
			want("one more in each bundle", received))
	}
	late := slices.DeleteFunc(pauses, func(p pause) bool { return p.length <= j.scaled(longestPause) })
	enough := bundles >= fewestBundles
	slow := (enough || len(late) > 1) && float64(bundles) < slowestShare*j.TicksPerSecond*waited.Seconds()
	switch {
	case (slow || len(late) > 0) && j.starved > longestPause/2:
		j.miss(ruleCadence, "bundles came late, but trainbot itself got no CPU for %s, "+
			"so this machine is too busy to time a server", rounded(j.starved))
	case len(late) > 0 && len(late) < bundles/2:
		j.failPauses(late)
	case slow:
		j.fail(ruleCadence, j.wrongRate("the server ticks too slowly"+giveTheRate, rate))
	case enough && len(late) == 0 && !j.failed(ruleFrames, ruleEvents):
		j.judgeHaste(rate)
		j.pass(ruleCadence, "%d bundles, one for each tick, at %.1f a second", len(j.watcher.bundles), rate)
	}
}

func (j *judge) wrongRate(summary string, rate float64) *failure {
	return problem("%s", summary).want(fmt.Sprintf("%g bundles a second", j.TicksPerSecond), fmt.Sprintf("%.1f", rate))
}

// judgeHaste allows a server that ticks too fast, unless most ticks had the right length before other clients came.
func (j *judge) judgeHaste(rate float64) {
	if rate*slowestShare <= j.TicksPerSecond {
		return
	}
	right := 0
	for _, alone := range j.pauses[:min(len(j.pauses), joinerAt-1)] {
		if share := alone.wall.Seconds() * j.TicksPerSecond; slowestShare < share && share < 1/slowestShare {
			right++
		}
	}
	if right > joinerAt*2/3 {
		const summary = "the server kept its rate for one client, and ticked faster once others had joined"
		j.fail(ruleOthersUnharmed, j.wrongRate(summary, rate))
	} else {
		j.warn("the server runs %.0f ticks a second, not %g"+giveTheRate, rate, j.TicksPerSecond)
	}
}

func (j *judge) failPauses(late []pause) {
	worst := slices.MaxFunc(late, func(a, b pause) int { return cmp.Compare(a.length, b.length) })
	f := problem("the bundle of tick %d came late", worst.tick).
		want(fmt.Sprint("at most ", j.scaled(longestPause), " between two bundles"), rounded(worst.length))
	var ticks []uint32
	for _, p := range late {
		ticks = append(ticks, p.tick)
	}
	if j.blameOtherClients(ticks, *f) {
		j.skip(ruleCadence, "bundles are late only where another client acts; see %s", ruleOthersUnharmed.name)
	} else {
		j.fail(ruleCadence, f)
	}
}
