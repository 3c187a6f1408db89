package cause_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/base/host"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

func replay(t testing.TB, path string) recording.Result {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	source, err := recording.Open(file, nil)
	require.NoError(t, err)
	result, err := recording.Replay(source, recording.Options{})
	require.NoError(t, err)
	require.NotNil(t, result.Incident)
	return result
}

func withFaults(t testing.TB, trains int, faults ...string) refserver.Config {
	config := refserver.Config{World: world.Config{Trains: trains}, Seed: 2}
	for _, text := range faults {
		config.Faults = append(config.Faults, fault(t, text))
	}
	return config
}

// commonMistakes are those of a first server. The ones with no tick keep the hash from ever matching.
var commonMistakes = []string{
	"hash-after-step", "hashes-swapped", "hash-signed", "hash-id-ahead", "hash-guid-order", "hash-double-words",
	"send-nodes-tail-first",
	"send-speed-float32", "distance-rounded", "resistance-regrouped", "stale-weight@21", "late-subscribe@21",
	"silent-then-replaced@21",
	"mascon@21", "diffs-no-target", "silent-loading@21", "watermark-zero@21",
}

func TestAFaultIsOneIncidentWithItsCauseLiveAndInAReplay(t *testing.T) {
	faults := commonMistakes
	if fixture.Long {
		faults = nil
		for _, name := range slices.Sorted(maps.Keys(sentences)) {
			faults = append(faults, name+"@21")
		}
	}
	for i, text := range faults {
		for variant := range 4 {
			if !fixture.Long && variant != i%4 {
				continue
			}
			wire, scheme := wires[variant%2], sim.Scheme(variant/2)
			t.Run(fmt.Sprint(text, "-", wire, "-", scheme), func(t *testing.T) {
				config := withFaults(t, 6, text)
				config.Scheme = scheme
				p := plant(t, config, wire, t.TempDir())
				require.Equal(t, right, p.grade(), p)
				r := replay(t, p.incidents[0].Recording)
				again := cause.Find(r.Incident, r.Data)
				require.True(t, again.Known(), "replayed: %s\n%s", again, p)
				assert.Equal(t, p.incidents[0].Cause.Kind, again.Kind, again)
			})
		}
	}
}

func TestTwoCausesAreTwoIncidents(t *testing.T) {
	for _, faults := range [][]string{
		{"speed@60", "silent-car@70"}, {"silent-car@61", "mascon@66"}, {"silent-rail@41", "speed@41"},
	} {
		t.Run(fmt.Sprint(faults), func(t *testing.T) {
			p := plant(t, withFaults(t, 3, faults...), "ws", "")
			require.Len(t, p.incidents, 2, p)
			for _, truth := range p.truth {
				found := 0
				for _, i := range p.incidents {
					if i.Cause.Known() && !contradicts(i.Cause, truth) {
						found++
					}
				}
				assert.Equal(t, 1, found, p)
			}
		})
	}
}

func TestADiffSetsTheRootFieldApart(t *testing.T) {
	p := plant(t, withFaults(t, 3, "silent-car@21"), "ws", "")
	require.Len(t, p.incidents, 1)
	roots := map[string]bool{}
	for _, d := range p.incidents[0].Diff {
		roots[d.Field] = d.Root
	}
	assert.Subset(t, roots, map[string]bool{"cars": true, "speed": false})
}

func TestRecordingsOfTheFirstRelease(t *testing.T) {
	for name, want := range map[string]cause.Kind{
		"speed": cause.SilentChange, "silent-rail-fnv": cause.SilentChange, "audit": cause.StaleSnapshot,
		"gap-order-only": cause.Unknown, // with no hashes, a skipped id looks like a lost event
	} {
		r := replay(t, fixture.Path("recordings/v1/"+name+".tbrec"))
		c := cause.Find(r.Incident, r.Data)
		assert.Equal(t, want, c.Kind, "%s: %s", name, c)
	}
}

// The recording is of mascon@100, on a train that a player's request had replaced in tick 99.
func TestADiffIsNotMovedBeforeASnapshotThatLacksIt(t *testing.T) {
	r := replay(t, "testdata/diff-after-replacement.tbrec")
	text := cause.Find(r.Incident, r.Data).Text
	assert.Contains(t, text, "in tick 100 was wrong: it should have had MasconLevelDiff 0 and not 4096")
	assert.NotContains(t, text, "ticks later")
}

// BenchmarkFind has 500 trains. The cases with several faults have no explanation, so they use up the search's work.
func BenchmarkFind(b *testing.B) {
	for _, faults := range [][]string{
		{"mascon@190"}, {"friction@190"}, {"resistance-regrouped@190"}, {"silent-then-replaced@190"},
		{"hash-guid-order"}, {"stale-world@40:8"},
		{"hash-after-step@188", "hash-double-words@188"}, {"hash-after-step@188", "friction@188"},
		{"friction@190", "diffs-negated@190"}, {"hash-guid-order", "hash-double-words", "hash-nodes-tail-first"},
	} {
		b.Run(fmt.Sprint(faults), func(b *testing.B) {
			p := plant(b, withFaults(b, 500, faults...), "ws", b.TempDir())
			require.NotEmpty(b, p.incidents)
			r := replay(b, p.incidents[0].Recording)
			r.Incident.Others = nil // other bots' word would cut the search short
			var c *cause.Cause
			before := host.CPUTime()
			for b.Loop() {
				c = cause.Find(r.Incident, r.Data)
			}
			b.ReportMetric((host.CPUTime()-before).Seconds()/float64(b.N), "cpu-s/op")
			b.Log(c.Kind)
		})
	}
}
