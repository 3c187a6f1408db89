package refserver_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

var fiveTrains = world.Config{Trains: 5}

// checkFaultShows holds a report against real replicas: they notice something after it, and nothing before it. The
// report is empty if the fault never acted.
func checkFaultShows(t *testing.T, config refserver.Config, encoding protocol.Encoding) (report faults.Report) {
	const longest, joinInterval, gapWindow = 6000, 50, 24
	fault := config.Faults[0]
	inMemory(t, config, func(m *memoryServer) {
		m.join(encoding)
		m.join(encoding)
		for tick := uint32(1); len(m.reports) == 0; tick++ {
			require.Empty(m.t, m.problems(), "%s, seed %d: noticed before any report", fault, config.Seed)
			if tick == longest {
				return
			}
			require.Len(m.t, m.UnfiredFaults(), 1)
			m.step(1)
			if tick > fault.Tick && tick%joinInterval == 7 && len(m.clients) < 4 {
				m.join(encoding)
			}
		}
		m.step(gapWindow)
		assert.NotEmpty(m.t, m.problems(), "%s, seed %d: reported, and nobody noticed", fault, config.Seed)
		assert.Empty(m.t, m.UnfiredFaults())
		require.Len(m.t, m.reports, 1)
		report = m.reports[0]
		assert.GreaterOrEqual(m.t, report.Tick, fault.Tick)
		assert.NotEmpty(m.t, report.Kind)
	})
	return report
}

func TestEachDesyncIsReportedWhenClientsCanSeeIt(t *testing.T) {
	drawn := map[string]bool{}
	for seed := range uint64(3000) {
		drawn[faults.Random(seed, 0).Name] = true
	}
	for i, name := range faults.Names() {
		fault := faults.Fault{Name: name, Tick: uint32(i % 3 * 21)}
		if drawn[name] || strings.HasPrefix(name, "game/") {
			t.Run(name, func(t *testing.T) {
				config := refserver.Config{World: world.Config{Trains: 12}, Seed: 2, Faults: []faults.Fault{fault}}
				assert.Equal(t, name, checkFaultShows(t, config, protocol.Encoding(i%2)).Fault)
			})
		} else {
			noDesync := fault.Timed() || name == "stall" || name == "game"
			assert.True(t, noDesync || strings.HasPrefix(name, "bug-"), "%s is never drawn", name)
		}
	}
}

func TestRandomFaultsShow(t *testing.T) {
	count, acted := fixture.Size[uint64](4, 16, 1000), uint64(0)
	for seed := range count {
		fault := faults.Random(seed, 400)
		again, err := faults.Parse(fault.String())
		require.NoError(t, err)
		require.Equal(t, fault, again)
		t.Run(fault.String(), func(t *testing.T) {
			config := refserver.Config{World: fiveTrains, Seed: seed, Faults: []faults.Fault{fault}}
			if checkFaultShows(t, config, protocol.Encoding(seed%2)).Fault != "" {
				acted++
			}
		})
	}
	t.Logf("%d of %d faults acted", acted, count)
	assert.GreaterOrEqual(t, acted*100, count*99, "only a slip that is rounded away may never act")
}

func TestAReportNamesTheTickTrainAndFieldThatChanged(t *testing.T) {
	config := refserver.Config{World: fiveTrains, Faults: []faults.Fault{{Name: "silent-weight", Tick: 41, Size: -7}}}
	inMemory(t, config, func(m *memoryServer) {
		m.step(40)
		before := m.join(protocol.CBOR).snapshot.Trains.Snapshots
		m.step(4)
		assert.Empty(t, m.reports, "no hash has gone out yet")
		after := m.join(protocol.CBOR).snapshot.Trains.Snapshots
		m.step(1)
		want := faults.Report{
			Fault: "silent-weight", Kind: faults.KindSilentChange, Tick: 41, HashTick: 44, Field: "cars",
		}
		for i, train := range after {
			for j, car := range train.Simulation.Cars {
				if car.Weight == before[i].Simulation.Cars[j].Weight-7 {
					want.Train = &train.Simulation.TrainID
				}
			}
		}
		assert.Equal(t, []faults.Report{want}, m.reports)
	})
}

func TestAFaultThatChangesNothingIsNotReported(t *testing.T) {
	parked := world.Config{Trains: 5, Manual: true}
	for _, name := range []string{"friction", "hash-after-step", "diffs-late", "send-speed-float32", "stale-world"} {
		inMemory(t, refserver.Config{World: parked, Faults: []faults.Fault{{Name: name}}}, func(m *memoryServer) {
			m.step(10)
			m.join(protocol.CBOR)
			m.step(10)
			assert.Empty(t, m.problems())
			assert.Equal(t, []string{name + "@0"}, m.UnfiredFaults())
		})
	}
}

func TestParseFault(t *testing.T) {
	for text, want := range map[string]faults.Fault{
		"Speed @ 7":           {Name: "speed", Tick: 7},
		"pause@9:500ms":       {Name: "pause", Tick: 9, For: 500 * time.Millisecond},
		"gravity":             {Name: "gravity"},
		"friction:-3":         {Name: "friction", Size: -3},
		"late-subscribe@5:13": {Name: "late-subscribe", Tick: 5, Size: 13},
	} {
		got, err := faults.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for text, cause := range map[string]string{
		"gravity@":         "needs a tick",
		"speed@1:5":        "takes no duration",
		"delay@1":          "needs a duration",
		"nonsense@1":       "no fault is called",
		"friction:0":       "from 1 to 20000, with either sign",
		"hash-lags:-1":     "ticks from 1 to 4",
		"hash-lags:5":      "ticks from 1 to 4",
		"silent-speed:1.5": "whole number of ulps",
	} {
		_, err := faults.Parse(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestFaultHelpHasOneLineForEachFault(t *testing.T) {
	var names []string
	for line := range strings.Lines(faults.Help()) {
		assert.LessOrEqual(t, len(line), 121, line)
		if strings.HasPrefix(line, "  ") {
			usage := strings.TrimSpace(line)
			names = append(names, usage[:strings.IndexAny(usage, " @[")])
		}
	}
	assert.ElementsMatch(t, faults.Names(), names)
}

func TestOnlyAFaultyServerWaitsForItsSlowestClient(t *testing.T) {
	for _, faults := range [][]faults.Fault{nil, {{Name: "slowest-client"}}} {
		config := refserver.Config{World: world.Config{Preset: "loop", Trains: 2}, Faults: faults}
		inMemory(t, config, func(m *memoryServer) {
			slow, quick := m.join(protocol.CBOR), m.join(protocol.CBOR)
			ctx, stop := context.WithCancel(m.t.Context())
			defer stop()
			go m.Run(ctx, 20)
			ticksIn := func(d time.Duration) int {
				before := quick.frames.Load()
				time.Sleep(d)
				synctest.Wait()
				return int(quick.frames.Load() - before)
			}
			assert.Equal(t, 20, ticksIn(time.Second))
			assert.Len(t, m.UnfiredFaults(), len(faults))
			slow.blocked.Store(true)
			assert.Equal(t, 20-19*len(faults), ticksIn(time.Second))
			assert.Empty(t, m.UnfiredFaults())
			require.NoError(t, slow.Close())
			assert.GreaterOrEqual(t, ticksIn(time.Second), 20)
		})
	}
}
