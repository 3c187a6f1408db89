package botset

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/clock"
)

const second = time.Second

// timeline plays one bot's life into its account and its wait for ticks, with no bot.
type timeline struct {
	account account
	wait    tickWait
	read    clock.Reading
	// gaps are the gaps between ticks that would become samples.
	gaps []time.Duration
}

func newTimeline() *timeline {
	return &timeline{account: newAccount(&expectations{tick: TickTime, patience: second}, 0, clock.Reading{})}
}

func (l *timeline) advance(d, paused time.Duration, held bool) *timeline {
	l.read = l.read.Advanced(l.read.Now+d, l.read.Paused+paused, held)
	l.account.advance(l.read)
	return l
}

func (l *timeline) pass(d time.Duration) *timeline { return l.advance(d, 0, false) }

// starve passes time in which trainbot gets no CPU.
func (l *timeline) starve(d time.Duration) *timeline { return l.advance(d, d, false) }

// hold passes time in which trainbot holds the bot up.
func (l *timeline) hold(d time.Duration) *timeline { return l.advance(d, 0, true) }

func (l *timeline) dial() *timeline {
	l.wait.dialled(&l.account)
	l.account.dialled()
	return l
}

func (l *timeline) join(took time.Duration) *timeline {
	l.dial().pass(took)
	l.account.loaded()
	l.wait.begin(&l.account, 0, true)
	return l
}

func (l *timeline) tick(after time.Duration, verified bool) *timeline {
	l.pass(after)
	if gap := l.wait.tick(&l.account); gap >= 0 {
		l.gaps = append(l.gaps, gap)
	}
	l.account.tickClosed(verified)
	return l
}

// ticks come at the game's rate. Every hashEvery-th has a hash, or with 0 none.
func (l *timeline) ticks(count, hashEvery int) *timeline {
	for i := 1; i <= count; i++ {
		l.tick(TickTime, hashEvery != 0 && i%hashEvery == 0)
	}
	return l
}

// rush is ticks that had queued up.
func (l *timeline) rush(count int) *timeline {
	for range count {
		l.tick(0, true)
	}
	return l
}

func (l *timeline) lose() *timeline {
	l.account.disconnected(true)
	return l
}

func (l *timeline) endPlan() *timeline {
	l.account.endPlan(l.account.now)
	return l
}

func TestEachMomentGoesIntoOneState(t *testing.T) {
	type coverage = result.Coverage
	joined := func() *timeline { return newTimeline().join(0) }
	served := func() *timeline { return joined().ticks(20, 4) }
	for _, c := range []struct {
		name string
		life *timeline
		want coverage
	}{
		{"a join", newTimeline().join(second).ticks(20, 4), coverage{Joining: second, Checked: second}},
		{"no hash at all", joined().ticks(40, 0), coverage{Checked: 4 * TickTime, Unchecked: 36 * TickTime}},
		{"rare but regular hashes", joined().ticks(120, 40), coverage{Checked: 6 * second}},
		{"a hash just in time", served().ticks(20, 20), coverage{Checked: 2 * second}},
		{"a late hash", served().ticks(21, 21), coverage{Checked: 24 * TickTime, Unchecked: 17 * TickTime}},
		{"a short tail", served().ticks(8, 0), coverage{Checked: 28 * TickTime}},
		{"hashes that stop", served().ticks(9, 0), coverage{Checked: 24 * TickTime, Unchecked: 5 * TickTime}},
		{"a slow tick", served().tick(second, true), coverage{Checked: 2 * second}},
		{"a stall", served().tick(2*second, true), coverage{Checked: second, Stuck: 2 * second}},
		{"no tick after a join", joined().pass(2 * second), coverage{Stuck: 2 * second}},
		{"the end before the first tick", joined().pass(second), coverage{Joining: second}},
		{"a loss before the first tick", joined().pass(TickTime).lose(), coverage{Stuck: TickTime}},
		{"silence before a loss", served().pass(second).lose(), coverage{Checked: second, Stuck: second}},
		{"an absence", served().lose().pass(second), coverage{Checked: second, Away: second}},
		{"a loss during a join", newTimeline().dial().pass(second).lose(), coverage{Away: second}},
		{"the end during a young join", newTimeline().dial().pass(second), coverage{Own: second}},
		{"the end during an old join", newTimeline().dial().pass(2 * second), coverage{Away: 2 * second}},
		{
			"the end during a rejoin after a cut",
			newTimeline().join(2 * second).lose().dial().pass(3 * second),
			coverage{Joining: 2 * second, Away: 3 * second},
		},
		{"a rejoin after a cut", served().lose().join(second), coverage{Checked: second, Away: second}},
		{"a hold", served().hold(2 * second), coverage{Checked: second, Own: 2 * second}},
		{"no CPU", served().starve(2 * second), coverage{Checked: second, Own: 2 * second, Starved: 2 * second}},
		{"time past the plan", served().endPlan().hold(second).pass(2 * second), coverage{Checked: second}},
	} {
		c.life.account.ended()
		assert.Equal(t, c.want, c.life.account.soFar(), c.name)
	}
}

func TestASampleTakesAnOpenJoinToSucceedAndDecidesNothing(t *testing.T) {
	l := newTimeline().dial().pass(2 * second)
	assert.Equal(t, result.Coverage{Joining: 2 * second}, l.account.soFar())
	assert.Equal(t, result.Coverage{Away: 2 * second}, l.lose().account.soFar())
}

func TestWithoutHashesToCheckOrderIsEnough(t *testing.T) {
	l := newTimeline()
	l.account.expect.orderOnly = true
	assert.Equal(t, result.Coverage{Checked: 2 * second}, l.join(0).ticks(40, 0).account.soFar())
}

func TestOnlyTheServersOwnDelaysShowInItsTicks(t *testing.T) {
	started := func() *timeline { return newTimeline().join(0).ticks(1, 1) }
	streaming := func() *timeline { return started().ticks(1, 1) }
	type gaps = []time.Duration
	for _, c := range []struct {
		name string
		life *timeline
		gaps gaps
		tps  float64
	}{
		{"steady", started().ticks(2, 1), gaps{TickTime, TickTime}, 20},
		{"a late first tick", newTimeline().join(0).tick(2*second, true), gaps{2 * second}, 0.5},
		{"a wait that is still open", streaming().pass(2*second - TickTime), gaps{TickTime}, 0.5},
		{"a wait across connections", started().lose().pass(second).join(0).tick(second, true), gaps{2 * second}, 0.5},
		{"the rush after a hold", streaming().hold(second).rush(20).ticks(1, 1), gaps{TickTime, TickTime}, 20},
		{"a slow server behind a hold", streaming().hold(second).rush(9).ticks(1, 1), gaps{TickTime, TickTime}, 10},
		{"the rush after a slow join", newTimeline().join(second).rush(20).ticks(1, 1), gaps{TickTime}, 20},
	} {
		ticks, waited := c.life.wait.take(&c.life.account)
		assert.Equal(t, c.gaps, c.life.gaps, c.name)
		assert.InDelta(t, c.tps, float64(ticks)/waited.Seconds(), 0.001, c.name)
	}
}

func TestAGapThatIsOpenAtTheEndCountsOnlyIfItIsLong(t *testing.T) {
	for open, want := range map[time.Duration]time.Duration{2 * TickTime: -1, 3 * TickTime: 3 * TickTime} {
		l := newTimeline().join(0).ticks(4, 4).pass(open)
		assert.Equal(t, want, l.wait.end(&l.account))
	}
}
