package check

import (
	"fmt"
	"slices"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

const (
	longestPause = 400 * time.Millisecond
	// slowestShare is the share of its rate that a server has to keep.
	slowestShare = 0.75
	// fewestBundles is too few to tell a rate from.
	fewestBundles = 20
)

// pause is the time before a bundle: the server's own, and that by the clock.
type pause struct {
	tick         uint32
	length, wall time.Duration
}

func (j *judge) pauseLimit() time.Duration { return j.scaled(longestPause) }

// pauses returns those before the watcher's bundles of some ticks.
func (j *judge) pauses(wanted func(tick uint32) bool) (pauses []pause) {
	var last *message
	for _, m := range j.watcher.messages {
		if bundle, ok := m.Event.(*protocol.TickDiffBundle); ok && last != nil && wanted(bundle.ServerTick) {
			pauses = append(pauses, pause{bundle.ServerTick, m.waited - last.waited, m.at - last.at})
		}
		if m.tag == tagBundle {
			last = m
		}
	}
	return pauses
}

func (j *judge) longestPause(wanted func(tick uint32) bool) (longest pause) {
	for _, p := range j.pauses(wanted) {
		if p.length > longest.length {
			longest = p
		}
	}
	return longest
}

// stopped returns the failure of a stream that ended before the visit did, or nil.
func (j *judge) stopped() *failure {
	w := j.watcher
	f := failure{Text: fmt.Sprint("the bundles stopped after tick ", w.newest), Expected: "a bundle every tick"}
	if w.bundles == 0 {
		f.Text, f.Expected = "no bundle came"+w.strays.Clause(), "the event "+tagBundle+" every tick"
	}
	switch silence := w.endedAt - max(w.lastBundleAt, w.first[tagRails].at, w.first[tagTrains].at); {
	case w.lost():
		f.Received = describeEnd(w.ended)
	case silence >= j.scaled(client.DefaultStallAfter), w.bundles > 0 && silence > j.scaled(blockedAfter+goesOnWithin):
		f.Received = fmt.Sprint("none for ", rounded(silence))
	case silence > j.scaled(time.Second) && w.bundles > 0 && !j.slow.loads(w.newest) && (j.slow.connection == nil || j.slow.readAgain):
		f.Received = fmt.Sprint("none for ", rounded(silence))
	default:
		return nil
	}
	return &f
}

// rewound fails the cadence if the tick number has gone back further than a late bundle's would. Ids then name two
// events each, so nothing else can be judged.
func (j *judge) rewound() bool {
	var newest uint32
	for _, p := range j.pauses(func(uint32) bool { return true }) {
		if newest = max(newest, p.tick); newest-p.tick <= reconcile.DefaultGapWindow {
			continue
		}
		f := failure{Text: "the tick number went back", Path: "serverTick", Expected: fmt.Sprint(newest + 1), Received: fmt.Sprint(p.tick)}
		if at := slices.IndexFunc(j.steps, func(s *step) bool { return newest-s.tick <= 2 }); at >= 0 {
			f.Text += fmt.Sprint(", right after another client ", j.steps[at].kind)
		}
		j.fail(ruleCadence, f)
		return true
	}
	return false
}

// keptPaceAlone reports whether most ticks had about the right length before any other client came.
func (j *judge) keptPaceAlone() bool {
	pauses, right := j.pauses(func(uint32) bool { return true }), 0
	for _, p := range pauses[:min(len(pauses), joinerAt-1)] {
		if share := p.wall.Seconds() * j.TicksPerSecond; slowestShare < share && share < 1/slowestShare {
			right++
		}
	}
	return right > joinerAt*2/3
}

func (j *judge) judgeCadence() {
	if f := j.stopped(); f != nil {
		j.fail(ruleCadence, *f)
	}
	ticks := map[uint32]bool{}
	var late []pause
	var waited, wall time.Duration
	pauses := j.pauses(func(tick uint32) bool { return !j.slow.loads(tick) })
	for _, p := range pauses {
		if ticks[p.tick], waited, wall = true, waited+p.length, wall+p.wall; p.length > j.pauseLimit() {
			late = append(late, p)
		}
	}
	if len(ticks) < len(pauses)/2 {
		j.fail(ruleCadence, failure{
			Text: "bundle after bundle has the same tick", Path: "serverTick",
			Expected: "one more in each bundle", Received: fmt.Sprintf("%s in %d bundles", counted(len(ticks), "tick"), len(pauses)),
		})
	}
	rate := float64(len(pauses)) / wall.Seconds()
	slow := (len(pauses) >= fewestBundles || len(late) > 1) && float64(len(pauses)) < slowestShare*j.TicksPerSecond*waited.Seconds()
	switch {
	case (slow || len(late) > 0) && j.starved > longestPause/2:
		j.skip(ruleCadence, "bundles came late, but trainbot itself got no CPU for %s, so this machine is too busy to time a server", rounded(j.starved))
		return
	case len(late) > 0 && len(late) < len(pauses)/2:
		j.failPauses(late)
	case slow:
		j.fail(ruleCadence, failure{
			Text:     "the server ticks too slowly; if that is meant, give its rate with --tps",
			Expected: fmt.Sprintf("%g bundles a second", j.TicksPerSecond), Received: fmt.Sprintf("%.1f", rate),
		})
	}
	if len(pauses) >= fewestBundles && len(late) == 0 && j.firstFailed(ruleFrames, ruleEvents) == "" {
		if fast := rate*slowestShare > j.TicksPerSecond; fast && j.keptPaceAlone() {
			j.fail(ruleOthersUnharmed, failure{
				Text:     "the server kept its rate for one client, and ticked faster once others had joined",
				Expected: fmt.Sprintf("%g bundles a second", j.TicksPerSecond), Received: fmt.Sprintf("%.1f", rate),
			})
		} else if fast {
			j.warnings = append(j.warnings, fmt.Sprintf("the server runs %.0f ticks a second, not %g; if that is meant, give its rate with --tps", rate, j.TicksPerSecond))
		}
		j.pass(ruleCadence, "%d bundles, one for each tick, at %.1f a second", j.watcher.bundles, rate)
	}
}

func (j *judge) failPauses(late []pause) {
	worst := slices.MaxFunc(late, func(a, b pause) int { return int(a.length - b.length) })
	f := failure{
		Text:     fmt.Sprintf("the bundle of tick %d came late", worst.tick),
		Expected: fmt.Sprint("at most ", j.pauseLimit(), " between two bundles"), Received: rounded(worst.length).String(),
	}
	var ticks []uint32
	for _, p := range late {
		ticks = append(ticks, p.tick)
	}
	if j.blameOtherClients(ticks, f) {
		j.skip(ruleCadence, "bundles are late only where another client acts; see %s", ruleOthersUnharmed)
	} else {
		j.fail(ruleCadence, f)
	}
}
