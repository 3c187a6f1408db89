package swarm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

func TestShapes(t *testing.T) {
	shape := Shape{{10 * time.Second, 100}, {5 * time.Second, 100}, {5 * time.Second, 0}}
	for at, want := range map[int]int{0: 0, 5: 50, 12: 100, 19: 20, 99: 0} {
		assert.Equal(t, want, shape.At(time.Duration(at)*time.Second), at)
	}
	assert.InDelta(t, 2600*time.Millisecond, shape.reached(25, 0, 9*time.Second), float64(time.Millisecond))
	ramp := Ramp(10, 21, 5)
	assert.Equal(t, []int{11, 16, 21}, []int{ramp.At(0), ramp.At(time.Second), ramp.At(2 * time.Second)})
}

func TestASeriesIsThinnedWithoutLosingASpike(t *testing.T) {
	var s series
	for i := range 100_000 {
		s.add(Point{At: time.Duration(i), TickGap: map[bool]float64{true: 900, false: 50}[i == 12345]})
	}
	assert.LessOrEqual(t, len(s.points), maxPoints)
	assert.Greater(t, len(s.points), maxPoints/2)
	spikes := 0
	for _, p := range s.points {
		spikes += int(p.TickGap / 900)
	}
	assert.Equal(t, 1, spikes)
}

// idle is a swarm whose members are driven by the test and have no bot.
func idle(t *testing.T, bots int) (*Swarm, []*member) {
	s, err := New(Config{Address: "ws://127.0.0.1:1"})
	require.NoError(t, err)
	t.Cleanup(s.archive.close)
	members := make([]*member, bots)
	for i := range members {
		members[i] = &member{swarm: s, index: i, shard: s.collector.Shard(i), everJoined: true}
		s.alive[members[i]] = true
	}
	return s, members
}

func TestGapsSpreadsAndJoinsAreTimedAsDefined(t *testing.T) {
	s, m := idle(t, 2)
	arrive := func(bot int, tick uint32, ms time.Duration) {
		m[bot].received(&protocol.TickDiffBundle{ServerTick: tick}, 1, s.started.Add(ms*time.Millisecond))
	}
	arrive(0, 1, 100)
	arrive(1, 1, 107)
	arrive(1, 2, 150)
	arrive(1, 2, 151)
	arrive(0, 2, 400)
	m[0].everJoined, m[0].due = false, time.Now().Add(-time.Minute)
	m[0].onJoined(client.Joined{Took: time.Millisecond})

	var w metrics.Window
	s.collector.Drain(&w)
	extremes := func(name string) []float64 {
		return []float64{w.Trend(name).Percentile(0), w.Trend(name).Percentile(100)}
	}
	assert.Equal(t, []float64{43, 300}, extremes(metrics.TickGap))
	assert.Equal(t, []float64{7, 250}, extremes(metrics.TickSpread))
	assert.GreaterOrEqual(t, extremes(metrics.JoinTime)[0], 60_000.0, "a join is timed from when it was due")
}

func mismatch(snapshot, bad uint32, field string) *reconcile.Incident {
	return &reconcile.Incident{Kind: reconcile.KindMismatch, SnapshotTick: snapshot, LastGoodTick: max(snapshot, bad-4), FirstBadTick: bad,
		Diff: []reconcile.Difference{{Train: &protocol.GUID{byte(bad)}, Field: field}}}
}

func TestScopes(t *testing.T) {
	for want, c := range map[string]struct {
		failedFrom []uint32
		passedFrom uint32
	}{
		ScopeAll:         {[]uint32{0, 50}, 198},
		ScopeLateJoiners: {[]uint32{197}, 0},
		ScopeOne:         {[]uint32{100}, 0},
		ScopeSome:        {[]uint32{0, 0}, 0},
	} {
		s, m := idle(t, 3)
		for i, from := range c.failedFrom {
			s.file(m[i], mismatch(from, 200, "mascon"))
		}
		m[2].verified.Store(uint64(c.passedFrom)<<32 | 204)
		s.ledger.notePasses(m[2])
		require.Len(t, s.Incidents(), 1)
		assert.Equal(t, want, s.Incidents()[0].Scope)
		assert.Equal(t, len(c.failedFrom), s.Incidents()[0].Bots)
	}
}

func TestOnlyDriftOfEveryBotIsBlamedOnThePhysics(t *testing.T) {
	s, m := idle(t, 2)
	for _, at := range []uint32{100, 200, 300} {
		s.file(m[0], mismatch(at, at+4, "speed"))
	}
	assert.Len(t, s.Incidents(), 3)
	s.file(m[1], mismatch(104, 108, "speed"))
	s.file(m[1], mismatch(204, 208, "distance_to_next"))
	s.file(m[1], mismatch(220, 400, "speed"))
	s.file(m[1], mismatch(410, 500, "cars"))
	require.Len(t, s.Incidents(), 2)
	assert.True(t, s.Incidents()[0].Physics)
	assert.Equal(t, 2, s.Incidents()[0].Bots)
}

func TestIncidentsPastTheLimitAreCounted(t *testing.T) {
	s, m := idle(t, 1)
	for n := range uint32(maxIncidents + 5) {
		s.file(m[0], mismatch(0, 100+4*n, "mascon"))
	}
	assert.Len(t, s.Incidents(), maxIncidents)
	assert.Equal(t, map[reconcile.Kind]int{reconcile.KindMismatch: 5}, s.ledger.omitted)
}
