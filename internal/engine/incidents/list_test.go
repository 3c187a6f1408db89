package incidents

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

func joinedBots(t *testing.T, count int) (*List, []*Bot) {
	files, err := recorder.New(recorder.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, files.Close()) })
	list, bots := New(Config{Recorder: files}), make([]*Bot, count)
	for i := range bots {
		bots[i] = list.Bot(i, "", files.Attach(i, new(client.Options)))
		bots[i].Loaded(0)
	}
	return list, bots
}

func all(l *List) []result.Incident {
	l.Close()
	incidents, _ := l.All()
	return incidents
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
		result.ScopeAll:         {[]uint32{0, 50}, 198},
		result.ScopeLateJoiners: {[]uint32{197}, 0},
		result.ScopeOne:         {[]uint32{100}, 0},
		result.ScopeSome:        {[]uint32{0, 0}, 0},
	} {
		s, m := joinedBots(t, 3)
		for i, from := range c.failedFrom {
			m[i].Report(Report{Incident: mismatch(from, 200, "mascon")})
		}
		m[2].verified.Store(uint64(c.passedFrom)<<32 | 204)
		s.UpdateScopes()
		require.Len(t, all(s), 1)
		assert.Equal(t, want, all(s)[0].Scope)
		assert.Equal(t, len(c.failedFrom), all(s)[0].Bots)
	}
}

func TestOnlyDriftOfEveryBotIsBlamedOnThePhysics(t *testing.T) {
	s, m := joinedBots(t, 2)
	for _, at := range []uint32{100, 200, 300} {
		m[0].Report(Report{Incident: mismatch(at, at+4, "speed")})
	}
	assert.Len(t, all(s), 3)
	m[1].Report(Report{Incident: mismatch(104, 108, "speed")})
	m[1].Report(Report{Incident: mismatch(204, 208, "distance_to_next")})
	m[1].Report(Report{Incident: mismatch(220, 400, "speed")})
	m[1].Report(Report{Incident: mismatch(410, 500, "cars")})
	require.Len(t, all(s), 2)
	assert.True(t, all(s)[0].Physics)
	assert.Equal(t, 2, all(s)[0].Bots)
}

func TestExpectedIncidentsLeaveRoomForOthers(t *testing.T) {
	s, m := joinedBots(t, 1)
	s.config.Expected = func(i *result.Incident) bool { return i.Diff[0].Field == "mascon" }
	for n := range uint32(maxExpected + 5) {
		m[0].Report(Report{Incident: mismatch(0, 100+4*n, "mascon")})
	}
	m[0].Report(Report{Incident: mismatch(0, 9000, "cars")})
	assert.Len(t, slices.DeleteFunc(all(s), func(i result.Incident) bool { return i.Expected }), 1)
	assert.Empty(t, s.omitted)
}

func TestIncidentsPastTheLimitAreCounted(t *testing.T) {
	s, m := joinedBots(t, 1)
	for n := range uint32(maxIncidents + 5) {
		m[0].Report(Report{Incident: mismatch(0, 100+4*n, "mascon")})
	}
	assert.Len(t, all(s), maxIncidents)
	assert.Equal(t, map[reconcile.Kind]int{reconcile.KindMismatch: 5}, s.omitted)
}
