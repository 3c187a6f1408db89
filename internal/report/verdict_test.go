package report

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/behave/script"
	"example.com/trainbot/internal/fixture"
	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/internal/swarm"
	"example.com/trainbot/reconcile"
)

func TestTheFirstRowThatAppliesDecides(t *testing.T) {
	type change = func(*swarm.Result)
	incident := func(kind reconcile.Kind, starved, expected bool) change {
		return func(r *swarm.Result) {
			r.Incidents = append(r.Incidents, swarm.Incident{Incident: reconcile.Incident{Kind: kind}, Starved: starved, Expected: expected})
		}
	}
	threshold := func(r *swarm.Result) { r.Thresholds = []metrics.Outcome{{}} }
	short := func(r *swarm.Result) { r.Self.ShortOf = []string{"CPU"} }
	held := func(r *swarm.Result) { r.Capacity = &swarm.Capacity{Bots: 1} }
	unchecked := func(r *swarm.Result) { r.Stats.Verified = 0 }
	omitted := func(r *swarm.Result) { r.Omitted = map[reconcile.Kind]int{reconcile.KindGap: 1} }
	for i, c := range []struct {
		code    int
		changes []change
	}{
		{0, nil}, {0, []change{short}}, {1, []change{threshold}}, {5, []change{threshold, short}},
		{4, []change{unchecked}}, {4, []change{threshold, incident(reconcile.KindStall, false, false)}}, {5, []change{incident(reconcile.KindStall, true, false)}},
		{4, []change{incident(reconcile.KindStall, true, false), incident(reconcile.KindProtocol, true, false)}},
		{3, []change{incident(reconcile.KindOutage, false, false), incident(reconcile.KindSimulation, false, false)}}, {3, []change{omitted}},
		{0, []change{incident(reconcile.KindMismatch, false, true)}},
		{0, []change{held, incident(reconcile.KindStall, false, false)}}, {3, []change{held, incident(reconcile.KindGap, false, false)}},
	} {
		var r swarm.Result
		r.Stats.Verified = 1
		for _, change := range c.changes {
			change(&r)
		}
		assert.Equal(t, c.code, New("load", 1, r, nil).Verdict.ExitCode(), "case %d", i)
	}
	var r swarm.Result
	r.Stats.Verified = 1
	assert.Equal(t, Failed, New("play", 1, r, []script.Outcome{{Failures: []script.Failure{{}}}}).Verdict)
}

// A field that a release wrote must keep its name and type.
func TestSavedSummariesOpenWhole(t *testing.T) {
	paths, err := filepath.Glob(fixture.Path("*/v*/*.summary.json"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		saved, err := os.ReadFile(path)
		require.NoError(t, err)
		decoder := json.NewDecoder(bytes.NewReader(saved))
		decoder.DisallowUnknownFields()
		var summary Summary
		require.NoError(t, decoder.Decode(&summary), path)
		assert.Equal(t, Format, summary.Format)
	}
}

func TestTheLiveViewFitsItsTerminalAndHonoursNoColor(t *testing.T) {
	p := Progress{Command: "load", Done: 0.5}
	p.Elapsed, p.Series = 5*time.Second, []swarm.Point{{Bots: 1, TickGap: 50}, {Bots: 2, TickGap: 100}}
	p.Incidents = []swarm.Incident{{Incident: reconcile.Incident{Kind: reconcile.KindProtocol, Detail: "\x1b[2J" + strings.Repeat("x", 200)}}}
	plain := liveView(p, 60, false)
	assert.NotContains(t, plain, "\x1b")
	assert.Contains(t, plain, "100 ms      ▄▇")
	assert.Less(t, lipgloss.Width(liveView(p, 60, true)), 60)
}

func TestAListShowsOnlyWhatDiffers(t *testing.T) {
	local, server := sides(reconcile.Difference{Local: []byte(`[{"id":1},{"id":2,"weight":5}]`), Server: []byte(`[{"id":1},{"id":2,"weight":6}]`)})
	assert.Equal(t, []string{"[1] weight 5", "[1] weight 6"}, []string{local, server})
}
