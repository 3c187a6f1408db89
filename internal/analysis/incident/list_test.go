package incident

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// mismatch is in a field of a train that no other tick's mismatch has.
func mismatch(bot int, snapshot, bad uint32, field string) Report {
	return Report{Bot: BotID{Index: bot}, Incident: &reconcile.Incident{
		Kind: reconcile.KindMismatch, SnapshotTick: snapshot, LastGoodTick: max(snapshot, bad-4), FirstBadTick: bad,
		Diff: []reconcile.Difference{{Train: &protocol.GUID{byte(bad)}, Field: field}}, DiffTick: new(bad + 1),
	}}
}

func all(l *List) []result.Incident {
	l.UpdateScopes()
	incidents, _ := l.All()
	return incidents
}

func verify(l *List, bot int, from, to uint32) {
	l.Loaded(BotID{Index: bot}, buffer.NewTickUnifiedID(from, 1))
	l.Verified(BotID{Index: bot}, to)
}

func placeWith(l *List, report Report, c *cause.Cause) (*Pending, Changes) {
	p, _ := l.Open(report)
	return p, l.Place(p, Outcome{p.Incident, cause.Findings(p.Incident, c)})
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
		l := NewList(Config{})
		for bot, from := range c.failedFrom {
			l.Add(mismatch(bot, from, 200, "mascon"))
		}
		verify(l, 2, c.passedFrom, 204)
		require.Len(t, all(l), 1)
		assert.Equal(t, want, all(l)[0].Scope)
		assert.Equal(t, len(c.failedFrom), all(l)[0].Bots)
	}
	assert.Empty(t, Explain(mismatch(0, 0, 200, "mascon"))[0].Scope, "one report says nothing of other bots")
}

func TestDriftSoonAfterEachSnapshotIsOneIncident(t *testing.T) {
	l := NewList(Config{})
	for _, at := range []uint32{100, 200, 300} {
		l.Add(mismatch(0, at, at+4, "speed"))
	}
	l.Add(mismatch(1, 204, 208, "distance_to_next"))
	l.Add(mismatch(1, 410, 414, "cars"))
	require.Len(t, all(l), 2)
	drift := all(l)[0]
	assert.Equal(t, [2]int{2, 2}, [2]int{drift.Bots, drift.Repeats})
	assert.False(t, drift.Physics, "no cause was shown")
}

func TestSymptomsDecideAndNotTheirWords(t *testing.T) {
	l := NewList(Config{})
	differs := reconcile.HashPair{Local: 1}
	for n, symptom := range []reconcile.Symptom{{Trains: differs}, {Rails: differs}, {Trains: differs}} {
		report := mismatch(0, uint32(100*n), uint32(100*n+4), "")
		report.Diff, report.Symptom, report.Detail = nil, symptom, string(rune('a'+n))
		l.Add(report)
	}
	require.Len(t, all(l), 2)
	assert.Equal(t, 1, all(l)[0].Repeats)
}

func TestALastingCauseTakesInEarlierCasesAndTheirRecordings(t *testing.T) {
	l := NewList(Config{})
	p, changes := placeWith(l, mismatch(0, 0, 100, "mascon"), &cause.Cause{Kind: cause.Unknown})
	require.NotNil(t, changes.Save)
	assert.Empty(t, l.SetRecording(p, "first"))

	known := &cause.Cause{Kind: cause.Diff, Rule: "late diffs"}
	better := mismatch(1, 0, 100, "mascon")
	better.Symptom.Trains.Local = 1
	p, changes = placeWith(l, better, known)
	assert.Len(t, changes.Announce, 1, "the cause is news")
	assert.Equal(t, []string{"first"}, l.SetRecording(p, "second"))

	_, changes = placeWith(l, mismatch(0, 101, 900, "cars"), known)
	assert.Equal(t, Changes{}, changes)
	require.Len(t, all(l), 1)
	assert.Equal(t, "second", all(l)[0].Recording)
	assert.Equal(t, 1, all(l)[0].Repeats)
}

func TestBotsThatSawTheSameShareTheSearchOfTheOldestReplica(t *testing.T) {
	l := NewList(Config{})
	verify(l, 3, 0, 96)
	var roles []Role
	var p *Pending
	for bot, snapshot := range []uint32{50, 10, 70} {
		var role Role
		p, role = l.Open(mismatch(bot, snapshot, 100, "mascon"))
		roles = append(roles, role)
	}
	assert.Equal(t, []Role{First, Better, Further}, roles)
	assert.Len(t, all(l), 1, "a report that waits must not leave the run looking clean")
	assert.False(t, l.OthersHaveReached(p))
	l.Verified(BotID{Index: 3}, 100)
	assert.True(t, l.OthersHaveReached(p))
	l.Place(p, l.BeginSearch(p).Run(PeerEvidence{}))
	assert.Equal(t, uint32(10), all(l)[0].SnapshotTick)
	assert.Equal(t, &reconcile.Others{Verified: true}, all(l)[0].Others)
}

func TestAGapKnowsOfPeersAndTheirWatermarks(t *testing.T) {
	l := NewList(Config{})
	for bot, from := range []uint32{0, 100, 20, 101} {
		verify(l, bot, from, from)
	}
	gap := mismatch(0, 0, 100, "")
	gap.Kind, gap.Symptom.Missing = reconcile.KindGap, buffer.NewTickUnifiedID(100, 1)
	p, _ := l.Open(gap)
	assert.Equal(t, []BotID{{Index: 2}, {Index: 1}}, l.Peers(p))
	assert.True(t, l.BeginSearch(p).others.Watermark)
	assert.Empty(t, l.Ended(BotID{Index: 1}))
	assert.Equal(t, []BotID{gap.Bot}, l.Ended(gap.Bot), "a halted replica is no evidence")
}

func TestStallsCloseInTimeAreOne(t *testing.T) {
	l := NewList(Config{})
	for bot, second := range []int64{0, 4, 8, 20} {
		stall := &reconcile.Incident{Kind: reconcile.KindStall, FirstBadTick: uint32(bot)}
		l.Add(Report{Incident: stall, Bot: BotID{Index: bot}, At: time.Unix(second, 0)})
	}
	require.Len(t, all(l), 2)
	assert.Equal(t, 3, all(l)[0].Bots)
}

func TestExpectedIncidentsLeaveRoomForOthers(t *testing.T) {
	l := NewList(Config{Expected: func(i *result.Incident) bool { return i.Kind == reconcile.KindStall }})
	for n := range uint32(maxExpected + 5) {
		assert.Nil(t, l.Add(stallAt(n)).Save)
	}
	l.Add(mismatch(0, 0, 9000, "cars"))
	assert.Len(t, slices.DeleteFunc(all(l), func(i result.Incident) bool { return i.Expected }), 1)
	assert.Empty(t, l.omitted)
}

func stallAt(tick uint32) Report {
	return Report{Incident: &reconcile.Incident{Kind: reconcile.KindStall, FirstBadTick: tick}}
}

func TestIncidentsPastTheLimitAreCountedButNoCauseIsLost(t *testing.T) {
	l := NewList(Config{})
	for n := range uint32(maxIncidents + 5) {
		l.Add(stallAt(n))
	}
	_, _ = placeWith(l, mismatch(0, 0, 900, "cars"), &cause.Cause{Kind: cause.Diff, Rule: "diff/cars"})
	incidents, omitted := l.All()
	require.Len(t, incidents, maxIncidents+1)
	assert.Equal(t, "diff/cars", incidents[maxIncidents].Cause.Rule)
	assert.Equal(t, map[reconcile.Kind]int{reconcile.KindStall: 5}, omitted)
}

func TestOneRuleIsOneIncidentAndAKnownOneTakesInNothingElse(t *testing.T) {
	l := NewList(Config{Known: result.KnownRules{"diff/mascon"}})
	for n := range uint32(3 * maxTicks) {
		for bot := range 2 {
			narrower := &cause.Cause{Kind: cause.Diff, Rule: "diff/mascon/power"}
			_, _ = placeWith(l, mismatch(bot, 8*n, 8*n+4, "mascon"), narrower)
			l.recent = nil // so that each bot's report is placed by itself
		}
	}
	_, _ = placeWith(l, mismatch(0, 9000, 9004, "mascon"), &cause.Cause{Kind: cause.Unknown})
	require.Len(t, all(l), 2)
	known, other := all(l)[0], all(l)[1]
	assert.Equal(t, [3]int{3 * maxTicks, maxTicks, 2}, [3]int{known.Count, len(known.Ticks), known.Bots})
	assert.False(t, known.Counts())
	assert.True(t, other.Counts())
}

func TestAlikeGoesByTheFieldWhereNoCauseIsKnown(t *testing.T) {
	of := func(bad uint32, field string) *result.Incident { return &Explain(mismatch(0, 0, bad, field))[0] }
	assert.True(t, Alike(of(100, "mascon"), of(200, "mascon")))
	assert.False(t, Alike(of(100, "mascon"), of(100, "cars")))
}
