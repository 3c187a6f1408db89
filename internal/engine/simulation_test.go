package engine_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/reconcile"
)

// Every third seed has a healthy server. One seed runs alone with -run 'Simulated/^123$'.
func TestSimulatedServersAreJudgedByWhatTheyDid(t *testing.T) {
	seeds := 300
	if os.Getenv("TRAINBOT_LONG") != "" {
		seeds = 10_000
	}
	verdicts := map[string]int{}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := randomPlan(rand.New(rand.NewPCG(uint64(seed), 0)), seed%3 != 0)
			o := p.play(t)
			if o.Bots.Joined > 0 { // otherwise the run gives up after its join time-out
				assert.InDelta(t, p.bots*int(p.duration), int(o.Coverage.Total()), float64(time.Millisecond),
					"the states add up to the planned time")
			}
			checkBlame(t, p, o)
			if checkHarmIsSaid(t, p, o); t.Failed() {
				t.Logf("%s\n%s", p, o)
			}
			verdicts[fmt.Sprintf("harmed=%t %s", len(p.harms) > 0, o.Verdict)]++
		})
	}
	t.Log(verdicts)
}

func (p plan) String() string {
	text := fmt.Sprintf("%d bots for %s, asks %t, latency %s, churn %d, audit %d, storms %v, pauses %s",
		p.bots, p.duration, p.asks, p.latency, p.churn, p.audit, p.storms, p.pauses)
	for _, h := range p.harms {
		text += fmt.Sprintf("\n%s %s, n %d, bots %v", h.kind, h.span, h.n, h.bots)
	}
	return text
}

func (s span) String() string { return fmt.Sprintf("%s to %s", s.from, s.to) }

func randomPlan(random *rand.Rand, harmed bool) plan {
	upTo := func(limit time.Duration) time.Duration {
		return time.Duration(random.Int64N(int64(limit))).Truncate(time.Millisecond)
	}
	sometimes := func(oneIn, value int) int { return value * count(random.IntN(oneIn) == 0) }
	p := plan{
		bots: 1 + random.IntN(4), duration: 6*time.Second + upTo(14*time.Second), asks: random.IntN(2) == 0,
		latency: time.Duration(sometimes(2, int(upTo(400*time.Millisecond)))),
		churn:   sometimes(3, 20+random.IntN(100)), audit: sometimes(3, 20+random.IntN(100)),
	}
	for range sometimes(4, 1+random.IntN(2)) {
		p.storms = append(p.storms, upTo(p.duration))
	}
	for from, left := upTo(p.duration), sometimes(3, 1+random.IntN(3)); left > 0; left-- {
		pause := span{from * time.Duration(random.IntN(2)), from + upTo(12*time.Second)}
		if len(p.pauses) > 0 {
			pause.from = from
		}
		p.pauses, from = append(p.pauses, pause), pause.to+upTo(3*time.Second)
	}
	kinds := []harmKind{dead, restart, hang, freeze, slow, cutOnce, cutAfter,
		noReplies, noHandshakes, hole, noHashes, wrongHash}
	for range count(harmed) * (1 + random.IntN(3)) {
		h := harm{kind: kinds[random.IntN(len(kinds))], n: 2 + random.IntN(30)}
		h.from = upTo(p.duration) * time.Duration(count(random.IntN(4) > 0))
		h.to = cmp.Or(time.Duration(sometimes(3, int(forever))), h.from+tickTime+upTo(p.duration))
		if h.kind == slow {
			h.n = 2 + random.IntN(5)
		}
		if !slices.Contains([]harmKind{restart, freeze, slow}, h.kind) && random.IntN(2) == 0 {
			h.bots = random.Perm(p.bots)[:1+random.IntN(p.bots)]
		}
		p.harms = append(p.harms, h)
	}
	return p
}

func (p plan) has(kinds ...harmKind) bool {
	return slices.ContainsFunc(p.harms, func(h harm) bool { return slices.Contains(kinds, h.kind) })
}

// checkBlame holds each accusation against what the server did.
func checkBlame(t *testing.T, p plan, o outcome) {
	incident := func(kind reconcile.Kind) bool {
		return slices.ContainsFunc(o.Incidents, func(i result.Incident) bool { return i.Kind == kind })
	}
	unless := func(deserved, accused bool, what string) {
		assert.False(t, accused && !deserved, "blamed for %s", what)
	}
	unless(o.did.holes > 0, incident(reconcile.KindGap), "a gap")
	unless(o.did.wrongHashes > 0, incident(reconcile.KindMismatch), "a mismatch")
	unless(o.did.holes+o.did.wrongHashes > 0, o.Verdict == verdict.Desync, "a desync")
	unless(false, incident(reconcile.KindProtocol), "a bad frame")
	unless(o.did.restartsSeen > 0, o.says(verdict.Restarted), "a restart")
	unless(p.has(noReplies, hang, dead, restart, cutOnce, cutAfter), o.Requests.Unanswered > 0, "unanswered requests")
	if len(p.harms) > 0 {
		return
	}
	unless(false, o.Verdict != verdict.Pass && (o.Verdict != verdict.Inconclusive || len(p.pauses) == 0),
		string(o.Verdict))
	unless(false, len(o.Incidents) > 0, "an incident")
	unless(false, o.says(verdict.PartCoverage, verdict.ServerAway), "a shortfall")
	// With no answer to compare it with, a request that is open at the end is always said to be.
	unless(o.Requests.Answered == 0, o.says(verdict.Unanswered), "open requests")
	unless(false, o.says(verdict.SlowServer), "slowness")
}

// checkHarmIsSaid demands of each harm that reached a bot that it fails the run or has a warning of its own.
func checkHarmIsSaid(t *testing.T, p plan, o outcome) {
	said := func(harmed bool, what string, shortfalls ...verdict.Shortfall) {
		assert.False(t, harmed && o.Verdict == verdict.Pass && !o.says(shortfalls...),
			"passed in silence over %s", what)
	}
	longWithheld := slices.ContainsFunc(o.did.withheld, func(s *span) bool {
		return p.awake(*s) > 2*time.Second+4*p.latency
	})
	// A hang that meets a join makes a slow join, and that is for join_time to show.
	denied := p.shareOf(dead, restart, freeze, noHashes)
	if o.did.slowestJoin < time.Second {
		denied = max(denied, p.shareOf(hang))
	} else if len(p.pauses) == 0 {
		assert.GreaterOrEqual(t, o.Metrics[metrics.JoinTime].Max, 0.98*float64(o.did.slowestJoin.Milliseconds()))
	}
	if len(p.storms) > 0 {
		said(o.did.holes > 0, "a hole", verdict.ChecksMissed) // our own cut can come before the id's time is up
	} else {
		said(o.did.holes > 0, "a hole")
	}
	said(o.did.wrongHashes > 0, "a wrong hash")
	said(longWithheld && o.did.answered == 0, "no request being answered")
	said(longWithheld, "a withheld reply", verdict.Unanswered)
	said(o.did.cuts > 0, "a cut", verdict.ServerAway)
	said(o.did.restartsSeen > 0, "a restart", verdict.Restarted)
	said(len(o.did.newestTick) < p.bots, "a bot that never joined", verdict.NotJoined)
	said(denied > 0.02, "time without service", verdict.PartCoverage, verdict.MostlyUnjoined, verdict.SlowServer)
	said(denied > 0.55, "mostly no service")
	said(p.shareOf(slow) > 0.25, "slowness", verdict.SlowServer, verdict.MostlyUnjoined)
}

// awake is the part of a span in which trainbot had the CPU.
func (p plan) awake(s span) time.Duration {
	length := s.to - s.from
	for _, pause := range p.pauses {
		length -= max(0, min(s.to, pause.to)-max(s.from, pause.from))
	}
	return max(0, length)
}

// shareOf is a lower bound on the share of the bot time that some harms took. It counts only each bot's longest, and
// leaves out what a bot could take for an ordinary wait.
func (p plan) shareOf(kinds ...harmKind) float64 {
	// Each storm can split a harm into two ordinary waits.
	ordinary := time.Duration(1+len(p.storms)) * (1200*time.Millisecond + 5*p.latency)
	var total time.Duration
	for bot := range p.bots {
		var longest time.Duration
		for _, h := range p.harms {
			if slices.Contains(kinds, h.kind) && (h.bots == nil || slices.Contains(h.bots, bot)) {
				longest = max(longest, p.awake(span{h.from, min(h.to, p.duration)})-ordinary)
			}
		}
		total += longest
	}
	return float64(total) / float64(p.duration) / float64(p.bots)
}
