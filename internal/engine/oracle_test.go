package engine_test

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/bots/dial/link"
	"example.com/trainbot/internal/jobs/replay"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/reconcile"
)

// oracle holds a command's report against the plan and the server's own record. It takes no figure from the report,
// and no rule from the verdict.
type oracle struct {
	t *testing.T
	p plan
	o outcome
}

func (j oracle) judge() {
	j.judgeHealthyServer()
	if j.p.command == "check" {
		j.judgeCheck()
		return
	}
	j.judgeBlame()
	j.judgeDesyncs()
	switch j.p.command {
	case "hunt":
		j.p.bots = 8 // a hunt picks its own number, up to this
		j.noPass(j.p.shareOf(j.p.duration, dead, restart, freeze, noHashes) > 0.3, "time without service")
	case "play":
		j.judgeService(j.o.Elapsed)
		j.judgeLastStep()
	case "replay":
		j.judgeReplay()
		fallthrough
	default:
		j.judgeService(j.p.duration)
		j.judgeWarnings()
	}
}

func (j oracle) noPass(harmed bool, what string) {
	assert.False(j.t, harmed && j.o.Verdict == verdict.Pass, "a false pass, over %s", what)
}

func (j oracle) noSilence(harmed bool, what string, warnings ...string) {
	j.noPass(harmed && !j.o.says(warnings...), what+" with no warning")
}

func (j oracle) noAlarm(accused, deserved bool, what string) {
	assert.False(j.t, accused && !deserved, "a false alarm, of %s", what)
}

func (j oracle) has(kind reconcile.Kind) bool {
	return slices.ContainsFunc(j.o.Incidents, func(i result.Incident) bool { return i.Kind == kind })
}

// judgeHealthyServer allows a run to be inconclusive only if trainbot stood in its own way.
func (j oracle) judgeHealthyServer() {
	p, o := j.p, j.o
	if o.did.harmed && !p.isMild() {
		return
	}
	hindered := p.pauses != nil || slices.ContainsFunc(p.links, holdsBack) || p.mayBeMostlyJoining()
	j.noAlarm(o.Verdict != verdict.Pass, o.Verdict == verdict.Inconclusive && hindered, string(o.Verdict))
	j.noAlarm(len(o.Incidents) > 0, false, "an incident")
	if o.did.harmed {
		return
	}
	j.noAlarm(o.says("coverage", "server_away"), false, "lost time")
	j.noAlarm(o.says("slow_server"), false, "slowness")
	// With no answer to compare it with, a request that is open at the end is always said to be.
	j.noAlarm(o.says("requests_unanswered"), o.did.answered == 0, "open requests")
}

// mayBeMostlyJoining is true if a join takes over half a second, and bots make several or over a slow link too.
func (p plan) mayBeMostlyJoining() bool {
	latency := p.latency
	for _, l := range p.links {
		latency += l.Latency
	}
	rejoins := p.command == "hunt" || p.churn > 0 || p.storms != nil
	return latency > 500*time.Millisecond || latency > 125*time.Millisecond && rejoins
}

// isMild is true if the harms are a hiccup at most, or touch nothing that the command relies on.
func (p plan) isMild() bool {
	var lost time.Duration
	for _, h := range p.harms {
		switch {
		case h.kind == onePlayer, h.kind == oldSnapshots && p.audit == 0:
		case slices.Contains([]harmKind{freeze, hang, slow, noHashes}, h.kind):
			lost += h.to - h.from
		default:
			return false
		}
	}
	return lost <= hiccup+tickTime && p.command != "check"
}

// holdsBack is true of a link that does much more than delay. Bundles take less than 4 KiB a second.
func holdsBack(l link.Spec) bool {
	return l.Freeze >= time.Second || l.CutEvery > 0 || l.Rate > 0 && l.Rate < 4<<10
}

func (j oracle) judgeBlame() {
	o, did := j.o, j.o.did
	j.noAlarm(j.has(reconcile.KindGap), did.holes > 0, "a gap")
	j.noAlarm(j.has(reconcile.KindMismatch), did.wrongHashes > 0, "a mismatch")
	j.noAlarm(o.Verdict == verdict.Desync, did.holes+did.wrongHashes > 0, "a desync")
	j.noAlarm(j.has(reconcile.KindProtocol), did.oldTicks > 0, "a broken protocol")
	j.noAlarm(o.says("server_restarted"), did.restartsSeen+did.oldTicks > 0, "a restart")
	withholds := j.p.has(noReplies, hang, dead, restart, cutOnce, cutAfter, rewind)
	j.noAlarm(o.Requests.Unanswered > 0, withholds, "unanswered requests")
}

func (j oracle) judgeDesyncs() {
	did := j.o.did
	j.noPass(did.wrongHashes > 0, "a wrong hash")
	j.noPass(did.oldTicks > j.p.bots*reconcile.DefaultGapWindow, "ticks that went back")
	if j.p.storms != nil || slices.ContainsFunc(j.p.links, holdsBack) {
		j.noSilence(did.holes > 0, "a hole", "checks_missed") // our own cut can come before the id's time is up
	} else {
		j.noPass(did.holes > 0, "a hole")
	}
}

// judgeService holds a run of some length to nine tenths of its time.
func (j oracle) judgeService(length time.Duration) {
	denied := j.p.shareOf(length, dead, restart, freeze, noHashes)
	// A hang that meets a join makes a slow join, and that is for join_time to show.
	if j.o.did.slowestJoin < time.Second {
		denied = max(denied, j.p.shareOf(length, hang))
	}
	j.noPass(denied > 0.11, "time without service")
	j.noSilence(denied > 0.02, "time without service", "coverage", "mostly_unjoined", "slow_server")
	j.noSilence(len(j.o.did.newestTick) < j.p.bots, "a bot that never joined", "bots_not_joined")
	j.noPass(j.o.did.oldSnapshots > 0 && j.o.did.goodSnapshots == 0, "audits that were all in vain")
}

func (j oracle) judgeWarnings() {
	p, o := j.p, j.o
	noneJoined := o.Bots.Joined == 0 || p.links != nil && o.Groups[result.Unimpaired].Bots.Joined == 0
	if !noneJoined || !j.has(reconcile.KindOutage) { // otherwise the run gives up after its join time-out
		assert.InDelta(j.t, p.bots*int(p.duration), int(o.Coverage.Total()), float64(time.Millisecond),
			"the states add up to the planned time")
	}
	if o.did.slowestJoin >= time.Second && p.pauses == nil && p.links == nil {
		assert.GreaterOrEqual(j.t, o.Metrics[metrics.JoinTime].Max, 0.98*float64(o.did.slowestJoin.Milliseconds()))
	}
	longWithheld := p.links == nil && slices.ContainsFunc(o.did.withheld, func(s *span) bool {
		return p.awake(*s) > 2*time.Second+4*p.latency
	})
	j.noPass(longWithheld && o.did.answered == 0, "no request being answered")
	j.noSilence(longWithheld, "a withheld reply", "requests_unanswered")
	j.noSilence(o.did.cuts > 0 && !slices.ContainsFunc(p.links, holdsBack), "a cut", "server_away")
	j.noSilence(o.did.restartsSeen > 0, "a restart", "server_restarted")
	j.noSilence(p.shareOf(p.duration, slow) > 0.25, "slowness", "slow_server", "mostly_unjoined")
}

// judgeLastStep knows that each bot's last step comes no sooner than the plan's duration after its join.
func (j oracle) judgeLastStep() {
	did, covered := j.o.did, false
	for bot, first := range did.firstTick {
		covered = covered || did.hashedTick[bot] >= first+uint32(j.p.duration/tickTime)
	}
	j.noPass(!covered && !j.p.has(restart, rewind), "a last step that no hash covered")
}

func (j oracle) judgeCheck() {
	did := j.o.did
	j.noPass(did.wrongHashes > 0, "a wrong hash")
	j.noPass(did.holes > 0, "a hole")
	j.noPass(did.cuts > 0, "a cut")
	j.noPass(did.oldTicks > 0, "ticks that went back")
	j.noPass(did.mutedJoins > 0, "a client that got no bundle")
	j.noPass(did.unansweredJoins > 0, "a client that was not let in")
	j.noPass(did.sameIDs > 0, "two players with one id")
	j.noPass(len(did.withheld) > 0 && did.answered == 0, "no request being answered")
	j.noPass(j.p.shareOf(j.o.Elapsed, freeze) > 0, "a freeze")
}

// judgeReplay replays the first bot's recording, whole and then cut short.
func (j oracle) judgeReplay() {
	replayed := func() verdict.Verdict {
		var c replay.Check
		if c.Add(playback.Input{Path: j.o.recording}) != nil {
			return "refused"
		}
		return report.New("replay", c.Result()).Verdict
	}
	whole, did := replayed(), j.o.did
	_, hashed := did.hashedTick[0]
	j.noAlarm(whole == verdict.Desync, did.desynced[0], "a desync in the replay")
	j.noAlarm(whole != verdict.Pass, j.o.Verdict != verdict.Pass || did.harmed && !hashed, "a run that passed")
	assert.False(j.t, whole == verdict.Pass && (did.wrongHashFor[0] || !hashed), "a false pass of the replay")

	info, err := os.Stat(j.o.recording)
	require.NoError(j.t, err)
	require.NoError(j.t, os.Truncate(j.o.recording, info.Size()*2/3))
	assert.NotEqual(j.t, verdict.Pass, replayed(), "a false pass of a damaged recording")
}

func (p plan) has(kinds ...harmKind) bool {
	return slices.ContainsFunc(p.harms, func(h harm) bool { return slices.Contains(kinds, h.kind) })
}

// awake is the part of a span in which trainbot had the CPU.
func (p plan) awake(s span) time.Duration {
	length := s.to - s.from
	for _, pause := range p.pauses {
		length -= max(0, min(s.to, pause.to)-max(s.from, pause.from))
	}
	return max(0, length)
}

// shareOf is a lower bound on the share of a run's bot time that some harms took. It counts only each bot's longest,
// and leaves out what a bot could take for an ordinary wait, or for the doing of its link.
func (p plan) shareOf(length time.Duration, kinds ...harmKind) float64 {
	var total time.Duration
	for bot := range p.bots {
		// Each storm or cut can split a harm into two ordinary waits.
		waits, ordinary, awake := 1+len(p.storms), 1200*time.Millisecond+5*p.latency, 1.0
		if l := link.Assign(p.links, 0, bot); l != nil {
			ordinary += 8 * l.RoundTrip()
			switch {
			case l.CutEvery > 0:
				waits += 1 + int(length/l.CutEvery)
			case l.Freeze > 0:
				ordinary, awake = ordinary+l.Freeze, 1-2*float64(l.Freeze)/float64(l.FreezeEvery)
			case holdsBack(*l):
				continue
			}
		}
		var longest time.Duration
		for _, h := range p.harms {
			if slices.Contains(kinds, h.kind) && (h.bots == nil || slices.Contains(h.bots, bot)) {
				lasted := time.Duration(awake * float64(p.awake(span{h.from, min(h.to, length)})))
				longest = max(longest, lasted-time.Duration(waits)*ordinary)
			}
		}
		total += longest
	}
	return float64(total) / float64(length) / float64(p.bots)
}
