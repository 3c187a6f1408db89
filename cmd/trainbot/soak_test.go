package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/reconcile"
)

var itoa = strconv.Itoa

func TestEachFaultIsFoundExplainedAndReproduced(t *testing.T) {
	for i, fault := range strings.Fields("speed mascon silent-car silent-rail stale-snapshot skip-id stall") {
		wires := []string{"ws", "tcp"}
		for _, wire := range fixture.Size(wires[i%2:][:1], wires, wires) {
			t.Run(fault+"/"+wire, func(t *testing.T) {
				for seed := 1; seed <= sized(1, 20); seed++ {
					o := simulated(t,
						"soak --wire %s --seed %s --fault %s --ticks 260 --tps 200 --churn 4s --stall-after 1500ms",
						wire, itoa(seed), fault+"@"+itoa(40+seed))
					require.Len(t, o.Faults, 1)
					require.Len(t, o.Incidents, 1, o.stderr)
					checkIncident(t, o.Faults[0], o.Incidents[0])

					again := simulated(t, "replay %s", o.Incidents[0].Recording).Incidents[0]
					want, _ := json.Marshal(o.Incidents[0].Incident)
					got, _ := json.Marshal(again.Incident)
					assert.JSONEq(t, string(want), string(got))
				}
			})
		}
	}
}

func checkIncident(t *testing.T, fault result.Fault, incident result.Incident) {
	kind, tick, scope := reconcile.KindMismatch, (fault.Tick+3)/4*4, result.ScopeAll
	switch fault.Fault {
	case "skip-id":
		kind, tick = reconcile.KindGap, fault.Tick
	case "stall":
		kind, tick, scope = reconcile.KindStall, fault.Tick, ""
	case "stale-snapshot":
		if scope = result.ScopeLateJoiners; incident.Audit {
			tick = fault.Tick
		}
	}
	assert.Equal(t, kind, incident.Kind)
	assert.Equal(t, tick, incident.FirstBadTick)
	assert.Equal(t, scope, incident.Scope)
	assert.Equal(t, kind == reconcile.KindMismatch, len(incident.Diff) > 0, incident.DiffNote)
	for _, difference := range incident.Diff {
		assert.Equal(t, reconcile.Difference{Train: fault.Train, Node: fault.Node}.Subject(), difference.Subject())
	}
}

func TestAnAuditAloneFindsAStaleSnapshot(t *testing.T) {
	o := simulated(t, "soak --bots 1 --actions=false --audit 3s --fault stale-snapshot@30 --ticks 200 --tps 200")
	require.Len(t, o.Incidents, 1)
	assert.True(t, o.Incidents[0].Audit)
	checkIncident(t, o.Faults[0], o.Incidents[0])
	assert.Equal(t, o.Incidents[0].Diff, simulated(t, "replay %s", o.Incidents[0].Recording).Incidents[0].Diff)
}

func TestWrongTrainDataIsOneIncidentThatBlamesThePhysics(t *testing.T) {
	for _, wire := range []string{"ws", "tcp"} {
		out := t.TempDir()
		o := simulated(t, "soak --wire %s --train-data %s --ticks 400 --tps 200 --out %s", wire,
			trainDataFile(t, "35300", "35301"), out)
		require.Len(t, o.Incidents, 1, o.stderr)
		assert.Contains(t, o.Incidents[0].Cause.Text, "35300")
		recordings, _ := filepath.Glob(filepath.Join(out, "*.tbrec"))
		assert.Equal(t, []string{o.Incidents[0].Recording}, recordings)
		assert.Less(t, strings.Count(o.stderr, "incident:"), 20, "no line for each resync")
		assert.Contains(t, simulated(t, "replay %s --train-data %s", recordings[0],
			trainDataFile(t)).requirePass(t).stderr, "did not recur")
	}
}

func TestSoakWarnsOfAWorldThatStandsStill(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stuck.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`
world:
  layout:
    points: {a: [0, 0], b: {at: [100, 0], station: true}}
    tracks: [[a, b]]
    trains: [{from: a, to: b, cars: Wagon, stops: b}]
bots: {watcher: []}`), 0o600))
	o := simulated(t, "soak --bots 1 --scenario %s --ticks 400 --tps 300", path).requirePass(t)
	assert.Equal(t, 1, strings.Count(o.stderr, "is stuck"))
	assert.Contains(t, o.stderr, "no train moved")
}

func TestLateJoinersVerifyTheNetwork(t *testing.T) {
	var hashes, joins uint64
	for seed := range sized(2, 20) {
		o := simulated(t, "soak --bots 4 --actions=false --seed %s --ticks %s --tps %s --churn 1m", itoa(seed),
			itoa(sized(3000, 100_000)), itoa(sized(300, 15_000))).requirePass(t)
		assert.Greater(t, o.MovingTicks, o.Ticks*9/10)
		hashes, joins = hashes+o.Verified, joins+uint64(o.Metrics[metrics.JoinTime].Count)
	}
	t.Logf("%d hashes verified over %d joins", hashes, joins)
}

func TestALongSoakRaisesNoAlarmAndDoesNotGrow(t *testing.T) {
	const samples = 30
	ticks, tps := fixture.Size(3000, 6000, 1_900_000), sized(200, 6000)
	var heaps, goroutines []int
	var o outcome
	synctest.Test(t, func(t *testing.T) {
		var running sync.WaitGroup
		running.Go(func() {
			for range samples {
				time.Sleep(time.Duration(ticks) * time.Second / time.Duration(tps) / (samples + 1))
				synctest.Wait()
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				heaps, goroutines = append(heaps, int(memory.HeapAlloc>>10)), append(goroutines, runtime.NumGoroutine())
			}
		})
		o = trainbot(t, "soak --bots 8 --json - --ticks %s --tps %s", itoa(ticks), itoa(tps))
		running.Wait()
	})
	o = o.parsed(t).requirePass(t)
	assert.Greater(t, o.MovingTicks, o.Ticks*9/10)
	assert.Greater(t, o.Ticks, uint64(sized(0, 10_000_000)))
	median := func(values []int) int { return slices.Sorted(slices.Values(values[:3]))[1] }
	// The histograms are allocated with the first samples, two seconds in.
	early, late := sized(samples/2, 0), samples-3
	t.Logf("%d bot-ticks, %d joins; KiB of heap %v; goroutines %v",
		o.Ticks, o.Metrics[metrics.JoinTime].Count, heaps, goroutines)
	assert.Less(t, median(heaps[late:]), median(heaps[early:])*5/4)
	assert.LessOrEqual(t, median(goroutines[late:]), median(goroutines[early:])+8)
}
