package states

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

const trace = "traces/loop-auto-docking-zero-length"

func traceRecords(t testing.TB, edits ...string) (records []recording.Record) {
	text := strings.Join(fixture.Lines(t, trace+".jsonl.gz")[:200], "\n")
	source, err := recording.Open(strings.NewReader(strings.NewReplacer(edits...).Replace(text)), nil)
	require.NoError(t, err)
	for record, err := range recording.All(source) {
		require.NoError(t, err)
		records = append(records, record)
	}
	return records
}

func compare(records []recording.Record, dump string) (total result.Result, err error) {
	c, err := New("dump", strings.NewReader(dump))
	if err == nil {
		err = c.Follow(recording.Records(records...), recording.Options{})
	}
	if err == nil {
		err = c.AddTo(&total)
	}
	return total, err
}

// dumpOf is what a program writes that is fed some records, and has a chance to spoil each train that it writes.
func dumpOf(t *testing.T, records []recording.Record, tickShift uint32, spoil func(*protocol.Simulation)) string {
	type dumped struct {
		protocol.Simulation
		DistanceToNextNode int32
		NodeIDs            []int32
	}
	var out bytes.Buffer
	write := func(tick reconcile.Tick, replica *reconcile.Replica) {
		var trains []dumped
		for train := range replica.World().Trains() {
			d := dumped{Simulation: train.Snapshot().Simulation, DistanceToNextNode: train.Position.DistanceToNext}
			for _, node := range train.Position.Nodes {
				d.NodeIDs = append(d.NodeIDs, node.ID)
			}
			spoil(&d.Simulation)
			trains = append(trains, d)
		}
		state := map[string]any{"tick": tick.Number + tickShift, "trains": trains}
		require.NoError(t, json.NewEncoder(&out).Encode(state))
	}
	_, err := recording.Replay(recording.Records(records...), recording.Options{IgnoreHashes: true, OnTick: write})
	require.NoError(t, err)
	return out.String()
}

func TestTheCauseIsWordedForTheProgram(t *testing.T) {
	right, asIs := traceRecords(t), func(*protocol.Simulation) {}
	narrow := func(s *protocol.Simulation) { s.CurrentSpeed = float64(float32(s.CurrentSpeed)) }
	for rule, dump := range map[string]string{
		"physics":          dumpOf(t, traceRecords(t, `"friction":`, `"friction":1`), 0, asIs),
		"diff/mascon":      dumpOf(t, traceRecords(t, "-878", "-879"), 0, asIs),
		"hash_timing/dump": dumpOf(t, right, 1, asIs),
		"encoding/rounded": dumpOf(t, right, 0, narrow),
		"encoding/hash":    strings.ReplaceAll(dumpOf(t, right, 0, asIs), `{"tick"`, `{"UnitsHash":-7,"tick"`),
	} {
		total, err := compare(right, dump)
		require.NoError(t, err)
		require.Len(t, total.Incidents, 1, rule)
		why := total.Incidents[0].Cause
		assert.True(t, why.Matches(rule), "%s: %v", rule, why)
		assert.Contains(t, why.Text, "the program")
		assert.NotContains(t, why.Text+why.Next+why.Guess, "server")
	}
}

func TestAProgramThatIgnoresSnapshotEventsIsPointedToOne(t *testing.T) {
	var right, ignoring []recording.Record
	source, err := recording.Open(bytes.NewReader(fixture.Read(t, "traces/train-upsert-delete.jsonl.gz")), nil)
	require.NoError(t, err)
	for record := range recording.All(source) {
		right = append(right, record)
		if event, isSnapshot := record.Message.(*protocol.TrainSnapshot); isSnapshot {
			skipped := new(protocol.Skipped)
			skipped.ServerTick, skipped.TickSequenceID = event.Order()
			record.Message = skipped
		}
		ignoring = append(ignoring, record)
	}
	total, err := compare(right, dumpOf(t, ignoring[:300], 0, func(*protocol.Simulation) {}))
	require.NoError(t, err)
	require.Len(t, total.Incidents, 1)
	assert.Contains(t, total.Incidents[0].Cause.Guess, "snapshot event of tick")
	assert.False(t, total.Incidents[0].Physics)
}

func TestTheDumpOfAServerWithAWrongHashIsTheServers(t *testing.T) {
	dump := dumpOf(t, traceRecords(t), 0, func(*protocol.Simulation) {})
	total, err := compare(traceRecords(t, "-878", "-879"), dump)
	require.NoError(t, err)
	require.Len(t, total.Incidents, 1)
	assert.Equal(t, cause.Diff, total.Incidents[0].Cause.Kind)
	assert.NotContains(t, total.Incidents[0].Cause.Text, "program")
}

func TestFilesAsProgramsWriteThem(t *testing.T) {
	records, lines := traceRecords(t), fixture.Lines(t, trace+".states.jsonl.gz")[:5]
	whole := strings.Join(lines, "\n")
	backward := slices.Clone(lines)
	slices.Reverse(backward)
	for _, c := range []struct {
		dump             string
		checked, planned int
		warning          string
	}{
		{"\ufeff" + strings.ToUpper(`{"Tick":1}`) + "\r\n\r\n" + whole, 5, 5, "1 line"},
		{strings.ReplaceAll(whole, `"-6953822025998638524"`, "-6953822025998638524"), 5, 5, ""},
		{strings.ReplaceAll(whole, "cd9d4777-6ea3-4ec2-a5f0-", "CD9D47776EA34EC2A5F0"), 5, 5, ""},
		{whole[:len(whole)-9], 4, 4, "cut off after 4 states"},
		{strings.ReplaceAll(whole, "CurrentSpeed", "Speed"), 5, 5, `"Speed"`},
		{strings.Join(backward, "\n"), 1, 5, ""},
		{`{"Tick":48300}`, 0, 1, ""},
	} {
		total, err := compare(records, c.dump)
		require.NoError(t, err)
		assert.Empty(t, total.Incidents)
		assert.Equal(t, []int{c.checked, c.planned}, []int{total.Goals[0].Checked, total.Goals[0].Planned})
		assert.Contains(t, strings.Join(total.Warnings, ""), c.warning)
	}
	for dump, want := range map[string]string{
		"": "no state", "{\n": "line 1", whole + "\n{}\n": `line 6`, `{"Tick":1.5}`: "whole number",
		`{"Tick":1,"Trains":[{}]}`: "TrainUnitInstanceId",
	} {
		_, err := compare(records, dump)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzCompare(f *testing.F) {
	records := traceRecords(f)[:20]
	f.Add(fixture.Lines(f, trace+".states.jsonl.gz")[0])
	f.Add(`{"Tick":48296,"Trains":[]}` + "\n" + `{"Tick":48297,"UnitsHash":1}`)
	f.Fuzz(func(t *testing.T, dump string) {
		total, _ := compare(records, dump)
		for _, incident := range total.Incidents {
			require.NotEmpty(t, incident.Cause.Text)
			require.NotEmpty(t, sim.JSON(incident))
		}
	})
}
