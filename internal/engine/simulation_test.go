package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/bots/dial/link"
	"example.com/trainbot/internal/dev/fixture"
)

const hiccup = 200 * time.Millisecond

// Every third seed has a healthy server. One seed runs alone with -run 'Simulated/^123$'.
func TestSimulatedServersAreJudgedByWhatTheyDid(t *testing.T) {
	seeds := fixture.Size(60, 300, 10_000)
	verdicts := map[string]int{}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := randomPlan(t, dice{rand.New(rand.NewPCG(uint64(seed), 0))}, seed%3 != 0)
			o := p.play(t)
			oracle{t, p, o}.judge()
			if t.Failed() {
				t.Logf("%s\n%s", p, o)
			}
			verdicts[fmt.Sprintf("%s harmed=%t %s", p.command, o.did.harmed, o.Verdict)]++
		})
	}
	t.Log(verdicts)
}

func (p plan) String() string {
	text := fmt.Sprintf("%s, %d bots for %s, asks %t, latency %s, churn %d, audit %d, storms %v, pauses %s, links %v",
		p.command, p.bots, p.duration, p.asks, p.latency, p.churn, p.audit, p.storms, p.pauses, p.links)
	for _, h := range p.harms {
		text += fmt.Sprintf("\n%s %s, n %d, bots %v", h.kind, h.span, h.n, h.bots)
	}
	return text
}

func (s span) String() string { return fmt.Sprintf("%s to %s", s.from, s.to) }

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) upTo(limit time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(limit))).Truncate(time.Millisecond)
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func randomPlan(t *testing.T, d dice, harmed bool) plan {
	p := plan{
		command: pick(d, "load", "load", "soak", "soak", "play", "play", "replay", "replay", "check", "hunt"),
		bots:    1 + d.IntN(4), duration: 6*time.Second + d.upTo(14*time.Second),
		latency: pick(d, 0, d.upTo(400*time.Millisecond)),
	}
	switch p.command {
	case "check":
		p.bots, p.duration = 4, 11*time.Second // a check sets both itself
	case "soak":
		p.churn, p.audit = 20+d.IntN(100), 20+d.IntN(100)
		fallthrough
	case "load", "replay":
		p.asks = d.oneIn(2)
		for range pick(d, 0, 0, 0, 0, 0, 1, 2) {
			p.storms = append(p.storms, d.upTo(p.duration))
		}
	}
	canBeSlowed := p.command != "check"
	if canBeSlowed && d.oneIn(3) {
		impairment := pick(d, "wifi", "3g", "satellite", "freeze=1s/5s", "cut=4s", "rate=512B")
		var err error
		p.links, err = link.ParseSpecs([]string{impairment + pick(d, ",share=50%", "")})
		require.NoError(t, err)
	} else if canBeSlowed && d.oneIn(3) {
		p.pauses = randomPauses(d, p.duration)
	}
	for range count(harmed) * (1 + d.IntN(3)) {
		p.harms = append(p.harms, randomHarm(d, p))
	}
	return p
}

func randomPauses(d dice, duration time.Duration) (pauses []span) {
	from := pick(d, 0, d.upTo(duration))
	for range 1 + d.IntN(3) {
		pause := span{from, from + d.upTo(12*time.Second)}
		pauses, from = append(pauses, pause), pause.to+d.upTo(3*time.Second)
	}
	return pauses
}

func randomHarm(d dice, p plan) harm {
	toAll := []harmKind{restart, freeze, slow, rewind}
	toSome := []harmKind{
		dead, hang, cutOnce, cutAfter, noReplies, noHandshakes, hole, noHashes, wrongHash,
		mute, oldSnapshots, onePlayer,
	}
	h := harm{kind: pick(d, slices.Concat(toAll, toSome)...), n: 2 + d.IntN(30)}
	h.from = d.upTo(p.duration) * time.Duration(count(!d.oneIn(4)))
	h.to = h.from + tickTime + pick(d, forever, d.upTo(hiccup), d.upTo(p.duration), d.upTo(p.duration))
	if h.kind == slow {
		h.n = 2 + d.IntN(5)
	}
	if slices.Contains(toSome, h.kind) && d.oneIn(2) {
		h.bots = d.Perm(p.bots)[:1+d.IntN(p.bots)]
	}
	return h
}
