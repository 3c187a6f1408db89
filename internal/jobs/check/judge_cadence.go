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

// pauses returns those before the watcher's bundles.
func (j *judge) pauses() (pauses []pause) {
	var last *message
	for i, m := range j.watcher.messages {
		if bundle, ok := m.Event.(*protocol.TickDiffBundle); ok && last != nil {
			pauses = append(pauses, pause{bundle.ServerTick, m.waited - last.waited, m.at - last.at, i})
		}
		if m.tag == tagBundle {
			last = m
		}
	}
	return pauses
}

// earlyStop finds a stream that ended before the visit did.
func (j *judge) earlyStop() *failure {
	w := j.watcher
	f, expected, limit := problem("the bundles stopped after tick %d", w.newest), everyTick, time.Second
	if w.bundles == 0 {
		f = problem("no bundle came%s", w.strays.Clause())
		expected, limit = "the event "+tagBundle+" every tick", client.DefaultStallAfter
	} else if j.slow.loads(w.newest) || (j.slow.connection != nil && !j.slow.readAgain) {
		limit = blockedAfter + goesOnWithin
	}
	if w.lost() {
		return f.want(expected, describeEnd(w.ended))
	}
	silence := w.endedAt - max(w.lastBundleAt, w.first[tagRails].at, w.first[tagTrains].at)
	if silence > j.scaled(limit) || silence >= j.scaled(client.DefaultStallAfter) {
		return f.want(expected, fmt.Sprint("none for ", rounded(silence)))
	}
	return nil
}

// rewound fails the cadence if the tick number has gone back further than a late bundle's would. Ids then name two
// events each, so nothing else can be judged.
func (j *judge) rewound() bool {
	var newest uint32
	for _, p := range j.pauses() {
		newest = max(newest, p.tick)
		if newest-p.tick <= reconcile.DefaultGapWindow {
			continue
		}
		f := problem("the tick number went back").at("serverTick").want(newest+1, p.tick)
		if s := j.stepBeforeRewind(newest, p); s != nil {
			f = rightAfter(s, *f)
		}
		j.fail(ruleCadence, f)
		return true
	}
	return false
}

// stepBeforeRewind returns the step that the server dealt with just as it went back from a tick, or nil. A busy server
// may come to a step many ticks after it was taken, and its snapshot then has a tick from either side of the jump.
func (j *judge) stepBeforeRewind(from uint32, back pause) *step {
	const within = 2
	for _, s := range j.steps {
		if s.messages > back.messages {
			break // it was taken after the jump
		}
		served := s.servedIn()
		// The tick in which it was served may be the very one whose bundle went back.
		justBefore := from-s.tick <= within || from-served <= within || served == from+1
		justAfter := served < s.tick && back.tick-served <= within
		if justBefore || justAfter {
			return s
		}
	}
	return nil
}

// pace sums up the pauses that the slow reader had no part in.
type pace struct {
	bundles      int
	ticks        map[uint32]bool
	waited, wall time.Duration
	late         []pause
}

func (p pace) rate() float64 { return float64(p.bundles) / p.wall.Seconds() }

func (j *judge) measurePace() pace {
	sum := pace{ticks: map[uint32]bool{}}
	for _, p := range slices.DeleteFunc(j.pauses(), func(p pause) bool { return j.slow.loads(p.tick) }) {
		sum.bundles++
		sum.ticks[p.tick] = true
		sum.waited += p.length
		sum.wall += p.wall
		if p.length > j.scaled(longestPause) {
			sum.late = append(sum.late, p)
		}
	}
	return sum
}

func (j *judge) judgeCadence() {
	j.fail(ruleCadence, j.stopped)
	p := j.measurePace()
	if len(p.ticks) < p.bundles/2 {
		received := fmt.Sprintf("%s in %d bundles", text.Plural(len(p.ticks), "tick"), p.bundles)
		j.fail(ruleCadence, problem("bundle after bundle has the same tick").at("serverTick").
			want("one more in each bundle", received))
	}
	late, enough := len(p.late), p.bundles >= fewestBundles
	slow := (enough || late > 1) && float64(p.bundles) < slowestShare*j.TicksPerSecond*p.waited.Seconds()
	switch {
	case (slow || late > 0) && j.starved > longestPause/2:
		j.miss(ruleCadence, "bundles came late, but trainbot itself got no CPU for %s, "+
			"so this machine is too busy to time a server", rounded(j.starved))
	case late > 0 && late < p.bundles/2:
		j.failPauses(p.late)
	case slow:
		j.fail(ruleCadence, j.wrongRate("the server ticks too slowly"+giveTheRate, p))
	case enough && late == 0 && !j.failed(ruleFrames, ruleEvents):
		j.judgeHaste(p)
		j.pass(ruleCadence, "%d bundles, one for each tick, at %.1f a second", j.watcher.bundles, p.rate())
	}
}

func (j *judge) wrongRate(summary string, p pace) *failure {
	return problem("%s", summary).
		want(fmt.Sprintf("%g bundles a second", j.TicksPerSecond), fmt.Sprintf("%.1f", p.rate()))
}

// judgeHaste allows a server that ticks too fast, unless most ticks had the right length before other clients came.
func (j *judge) judgeHaste(p pace) {
	if p.rate()*slowestShare <= j.TicksPerSecond {
		return
	}
	pauses, right := j.pauses(), 0
	for _, alone := range pauses[:min(len(pauses), joinerAt-1)] {
		if share := alone.wall.Seconds() * j.TicksPerSecond; slowestShare < share && share < 1/slowestShare {
			right++
		}
	}
	if right > joinerAt*2/3 {
		const summary = "the server kept its rate for one client, and ticked faster once others had joined"
		j.fail(ruleOthersUnharmed, j.wrongRate(summary, p))
	} else {
		j.warn("the server runs %.0f ticks a second, not %g"+giveTheRate, p.rate(), j.TicksPerSecond)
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
