package refserver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/protocol"
	"example.com/trainbot/scenarios"
)

// bugCases gives, for each bug, the bots of a scenario of at most six steps in the default world that sets it off,
// and those of scenarios that come close.
var bugCases = []struct {
	fires      string
	nearMisses []string
}{
	{
		`{a: [ride: {train: 0}, drive: backward], b: [ride: {train: 0}, drive: backward], ` +
			`c: [auto_run: {train: 0, enabled: false}, wait: 1s]}`,
		[]string{
			`{a: [ride: {train: 0}, drive: backward], b: [ride: {train: 0}, wait: 1 ticks, drive: backward], ` +
				`c: [auto_run: {train: 0, enabled: false}, wait: 1s]}`,
		},
	},
	{
		`{a: [place: {type: Loco, from: 12, to: 14, offset: 60}, ride: {train: 10}, drive: forward, wait: 8s]}`,
		[]string{
			`{a: [place: {type: Loco, from: 12, to: 14, offset: 60}, ride: {train: 10}, ` +
				`drive: forward, wait: 4s, drive: neutral, wait: 4s]}`,
		},
	},
	{
		`{a: [at: 20, remove: {train: 0, car: 1}], b: [disconnect, at: 20, rejoin]}`,
		[]string{
			`{a: [at: 20, remove: {train: 0, car: 1}], b: [disconnect, at: 21, rejoin]}`,
			`{a: [at: 20, remove: {train: 0, car: 1}], b: [disconnect, at: 19, rejoin]}`,
		},
	},
	{
		`{a: [wait: 1s, connect_rails: {from: 0, to: 2}]}`,
		[]string{`{a: [connect_rails: {from: 0, to: 2}]}`, `{a: [wait: 1s, connect_rails: {from: 2, to: 6}]}`},
	},
	{
		`{a: [ride: {train: 0, car: 0}, wait: 1s, remove: {train: 0, car: 1}]}`,
		[]string{
			`{a: [ride: {train: 0, car: 1}, wait: 1s, remove: {train: 0, car: 1}]}`,
			`{a: [ride: {train: 0, car: 0}, remove: {train: 0, car: 1}]}`,
		},
	},
	{
		`{a: [ride: {train: 0}, wait: 1s, command: trainAutoRun off]}`,
		[]string{`{a: [wait: 1s, command: trainAutoRun off]}`, `{a: [ride: {train: 0}, wait: 1s, auto_run: off]}`},
	},
	{
		`{a: [auto_run: {train: 0, enabled: false}], b: [auto_run: {train: 0, enabled: true}]}`,
		[]string{
			`{a: [auto_run: {train: 0, enabled: false}, auto_run: {train: 0, enabled: true}]}`,
			`{a: [auto_run: {train: 0, enabled: false}], b: [auto_run: {train: 1, enabled: true}]}`,
		},
	},
	{
		`{a: [remove: {train: 0, car: 0}], b: [remove: {train: 0, car: 1}]}`,
		[]string{`{a: [remove: {train: 0, car: 0}], b: [remove: {train: 1, car: 1}]}`},
	},
	{
		`{a: [ride: {train: 0}, branch: next], b: [ride: {train: 0}, branch: next], ` +
			`c: [auto_run: {train: 0, enabled: false}]}`,
		[]string{
			`{a: [ride: {train: 0}, branch: next], b: [ride: {train: 0}, wait: 1 ticks, branch: next], ` +
				`c: [auto_run: {train: 0, enabled: false}]}`,
		},
	},
	{
		`{a: [place: {type: Loco, from: 12, to: 14, offset: 60}, ` +
			`at: 9, attach: {train: 10, type: Wagon, end: head}], b: [at: 9, ride: {train: 10}]}`,
		[]string{
			`{a: [place: {type: Loco, from: 12, to: 14, offset: 60}, ` +
				`at: 9, attach: {train: 10, type: Wagon, end: head}], b: [at: 8, ride: {train: 10}]}`,
		},
	},
}

func bugName(index int) string { return fmt.Sprint("bug-", index+1) }

// desyncs plays a scenario. A bug that never acts keeps it from passing, so only the verdict of desync tells.
func desyncs(t *testing.T, bots string, faults ...string) bool {
	text := fmt.Sprintf("bots: %s\nworld: {faults: [%s]}", bots, strings.Join(faults, ", "))
	files := fstest.MapFS{"bug.yaml": {Data: []byte(text)}}
	result, err := scenarios.Run(t.Context(), "bug.yaml", scenarios.Options{Files: files})
	if len(faults) == 0 || result.Verdict == "" {
		require.NoError(t, err, bots)
	}
	return result.Verdict == "desync"
}

func TestEachBugFiresOnItsCombinationAndNotOtherwise(t *testing.T) {
	var all []string
	for i := range bugCases {
		all = append(all, bugName(i))
	}
	assert.NotContains(t, faults.Names(), bugName(len(bugCases)), "a bug has no case")
	for i, c := range bugCases {
		t.Run(bugName(i), func(t *testing.T) {
			assert.True(t, desyncs(t, c.fires, bugName(i)))
			assert.False(t, desyncs(t, c.fires))
			assert.False(t, desyncs(t, c.fires, slices.Delete(slices.Clone(all), i, i+1)...), "another bug fired")
			for _, bots := range c.nearMisses {
				assert.False(t, desyncs(t, bots), bots)
				assert.False(t, desyncs(t, bots, all...), bots)
			}
		})
	}
}

func TestBugsStaySilentUnderWatchers(t *testing.T) {
	config := refserver.Config{World: fiveTrains}
	for i := range bugCases {
		config.Faults = append(config.Faults, faults.Fault{Name: bugName(i)})
	}
	inMemory(t, config, func(m *memoryServer) {
		for range 4 {
			m.join(protocol.CBOR)
			m.step(300)
		}
		assert.Empty(t, m.problems())
		assert.Empty(t, m.reports)
	})
}
