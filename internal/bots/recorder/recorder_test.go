package recorder_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

func ofKind(records []recording.Record, kind recording.Kind) []recording.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r recording.Record) bool { return r.Kind != kind })
}

func bundleTicks(records []recording.Record) (ticks []uint32) {
	for _, record := range records {
		if bundle, ok := record.Message.(*protocol.TickDiffBundle); ok {
			ticks = append(ticks, bundle.ServerTick)
		}
	}
	return ticks
}

// editedConn passes what the server sends through a function, as a faulty server or link would.
type editedConn struct {
	wire.Conn
	edit func(event protocol.Message, frame []byte) ([]byte, error)
}

func (c editedConn) ReadFrame() ([]byte, error) {
	frame, err := c.Conn.ReadFrame()
	if err != nil {
		return nil, err
	}
	envelope, _ := c.Encoding().Decode(frame, nil)
	return c.edit(envelope.Event, frame)
}

// replaceOnce puts a frame, or an error, in the place of the first event that a function picks.
func replaceOnce(spec *engine.Spec, pick func(protocol.Message) bool, with []byte, failure error) {
	done := false
	spec.Bot.Dial = func(ctx context.Context, address wire.Address) (wire.Conn, error) {
		conn, err := wire.Dialer{}.Dial(ctx, address)
		return editedConn{conn, func(event protocol.Message, frame []byte) ([]byte, error) {
			if done || !pick(event) {
				return frame, nil
			}
			done = true
			return with, failure
		}}, err
	}
}

func bundleOf(tick uint32) func(protocol.Message) bool {
	return func(event protocol.Message) bool {
		bundle, ok := event.(*protocol.TickDiffBundle)
		return ok && bundle.ServerTick == tick
	}
}

func TestAnIncidentsFileHasTheBotsRequestsRepliesAndArrivalTimes(t *testing.T) {
	spec := recorded.Spec(t, 3, 320, faults.Fault{Name: "speed", Tick: 290})
	spec.Behaviours = []behaviour.Behaviour{new(behaviour.RandomPlay).Behaviour}
	started := time.Now().Add(-time.Millisecond)
	incident := recorded.Run(t, spec).Incidents[0]
	for _, path := range []string{incident.Recording, spec.RecordTo} {
		records, asked := recorded.Read(t, path), map[int32]string{}
		last := started
		for _, record := range records {
			switch _, isBundle := record.Message.(*protocol.TickDiffBundle); {
			case isBundle:
				require.WithinRange(t, record.Time, last, time.Now(), path)
				last = record.Time
			case record.Kind == recording.KindRequest:
				asked[record.Frame.ID] = record.Frame.Tag
				assert.NotContains(t, string(record.Frame.Data), client.Identity(incident.Bot),
					"whoever has the identity can join as that player")
			}
		}
		replies := ofKind(records, recording.KindReply)
		require.Greater(t, len(replies), 2, path)
		for _, reply := range replies[1:] {
			assert.Equal(t, asked[reply.Frame.ID], reply.Frame.Tag)
		}
	}
}

func TestARefusedFrameIsKept(t *testing.T) {
	bad := protocol.CBOR.EncodeEvent(&protocol.Unknown{Name: new(protocol.TickDiffBundle).Tag()})
	atJoin := func(event protocol.Message) bool { _, is := event.(*protocol.RailFullSnapshot); return is }
	for name, pick := range map[string]func(protocol.Message) bool{"while joined": bundleOf(30),
		"at the join": atJoin} {
		spec := recorded.Spec(t, 2, 40)
		replaceOnce(&spec, pick, bad, nil)
		incident := recorded.Run(t, spec).Incidents[0]
		require.Equal(t, reconcile.KindProtocol, incident.Kind, name)
		for _, path := range []string{incident.Recording, spec.RecordTo} {
			refused := ofKind(recorded.Read(t, path), recording.KindRefused)
			require.Len(t, refused, 1, name)
			assert.Equal(t, bad, refused[0].Frame.Data, name)
			assert.Contains(t, incident.Detail, refused[0].Reason, name)
		}
	}
}

func TestTheLastMomentsBeforeTheServerWentAwayAreKept(t *testing.T) {
	spec := recorded.Spec(t, 2, 160)
	replaceOnce(&spec, bundleOf(150), nil, errors.New("connection reset by peer"))
	result := recorded.Run(t, spec)
	require.Len(t, result.Away, 1)
	records := recorded.Read(t, result.Away[0].Recording)
	ticks := bundleTicks(records)
	assert.GreaterOrEqual(t, len(ticks), 100)
	assert.EqualValues(t, 149, ticks[len(ticks)-1])
	assert.Contains(t, records[0].Header.Incident.Detail, "connection reset by peer")
	assert.Contains(t, ofKind(recorded.Read(t, spec.RecordTo), recording.KindDisconnect)[0].Reason,
		"connection reset by peer")
}

func TestBulkTrafficDoesNotCrowdOutTheTrains(t *testing.T) {
	spec := recorded.Spec(t, 2, 140, faults.Fault{Name: "speed", Tick: 130})
	spec.Target.Server.World.Blocks = 15_000
	received := 0
	spec.Bot.Observe(client.Observer{Received: func(_ protocol.Message, bytes int, _ time.Time) { received += bytes }})
	spec.Bot.OnTick = func(tick client.Tick) {
		if tick.Number == 50 {
			tick.Bot.Send(&protocol.GetTimetable{TrainID: tick.Replica.World().TrainAt(0).ID})
		}
		tick.Bot.Send(new(protocol.RequestBlockState))
	}
	incident := recorded.Run(t, spec).Incidents[0]
	require.Greater(t, received, 5<<20)
	for _, path := range []string{incident.Recording, spec.RecordTo} {
		records := recorded.Read(t, path)
		assert.GreaterOrEqual(t, len(bundleTicks(records)), 130, path)
		assert.Less(t, len(records), 200, path)
		assert.True(t, slices.ContainsFunc(records, func(r recording.Record) bool {
			return r.Frame != nil && r.Frame.Tag == new(protocol.GetTimetable).Tag()
		}), path)
	}
}

func TestSecretsThatTheServerRepeatsAreHidden(t *testing.T) {
	const token = "s3cr3t-t0k3n"
	said := protocol.CBOR.EncodeEvent(&protocol.Notification{MessageID: "welcome " + token})
	for name, sent := range map[string]struct {
		frame []byte
		err   error
	}{
		"a notification":   {frame: said},
		"an unknown event": {frame: protocol.CBOR.EncodeEvent(&protocol.Unknown{Name: "hello:" + token})},
		"a refused frame":  {frame: append(make([]byte, 2042), token...)},
		"a close reason":   {err: errors.New("bad token " + token)},
	} {
		spec := recorded.Spec(t, 1, 45)
		secret.AddSent(token)
		replaceOnce(&spec, bundleOf(20), sent.frame, sent.err)
		recorded.Run(t, spec)
		paths, _ := filepath.Glob(filepath.Join(spec.OutDir, "*.tbrec"))
		require.Len(t, paths, 2, name)
		for _, path := range paths {
			var all string
			for _, r := range recorded.Read(t, path) {
				all += fmt.Sprintf("%+v %+v %s", r.Message, r.Incident, r.Reason)
				if r.Frame != nil {
					all += string(r.Frame.Data)
				} else if r.Header != nil && r.Header.Incident != nil {
					all += fmt.Sprintf("%+v", *r.Header.Incident)
				}
			}
			assert.NotContains(t, all, token[:6], name)
			assert.Regexp(t, `\[hidden\]|\*{12}`, all, name)
		}
	}
}

func TestAFailedWriteIsSaidAndTheFindingStays(t *testing.T) {
	spec := recorded.Spec(t, 2, 40, faults.Fault{Name: "speed", Tick: 20})
	spec.Bot.OnTick = func(tick client.Tick) {
		if tick.Number == 1 {
			assert.NoError(t, errors.Join(os.RemoveAll(spec.OutDir), os.WriteFile(spec.OutDir, nil, 0o600)))
		}
	}
	spec.RecordTo = ""
	result := recorded.Run(t, spec)
	require.Len(t, result.Incidents, 1)
	assert.Empty(t, result.Incidents[0].Recording)
	assert.Contains(t, fmt.Sprint(result.Warnings), "cannot write a recording")
}

func TestFilesAreCappedAndNeverOverwritten(t *testing.T) {
	earlier := recorded.File(t, "incident-1.tbrec", []byte("earlier"))
	var warnings, paths []string
	config := recorder.Config{
		Dir: filepath.Dir(earlier), Header: func(string) recording.Header { return recording.Header{} },
		Warn: func(text string) { warnings = append(warnings, text) },
	}
	r, err := recorder.New(config)
	require.NoError(t, err)
	bot := r.Attach(0, new(client.Options))
	for range recorder.MaxIncidentFiles + 1 {
		bot.Save(&reconcile.Incident{Kind: reconcile.KindProtocol}, func(path string) {
			paths = append(paths, filepath.Base(path))
		})
	}
	require.NoError(t, r.Close())
	require.Len(t, paths, recorder.MaxIncidentFiles)
	assert.Equal(t, "incident-2.tbrec", paths[0])
	assert.Equal(t, []string{"no more recordings: one run writes at most 20 files and 256 MiB"}, warnings)

	config.WholeRun = earlier
	_, err = recorder.New(config)
	assert.ErrorContains(t, err, "never overwritten")
	content, _ := os.ReadFile(earlier)
	assert.Equal(t, "earlier", string(content))
}

func TestOnlyAnIncidentWithEvidenceGetsAFileAndABadSnapshotComesWithItsTrainData(t *testing.T) {
	dir := t.TempDir()
	r, err := recorder.New(recorder.Config{Dir: dir,
		Header: func(string) recording.Header { return recording.Header{} }})
	require.NoError(t, err)
	r.Attach(0, new(client.Options)).Save(&reconcile.Incident{Kind: reconcile.KindOutage},
		func(path string) { t.Error("saved", path) })
	require.NoError(t, r.Close())

	spec := recorded.Spec(t, 2, 20)
	spec.Bot.StopOnDesync = true
	spec.Bot.Dial = func(ctx context.Context, address wire.Address) (wire.Conn, error) {
		conn, err := wire.Dialer{}.Dial(ctx, address)
		return editedConn{conn, func(event protocol.Message, frame []byte) ([]byte, error) {
			if trains, is := event.(*protocol.TrainFullSnapshot); is && len(trains.Snapshots) > 0 {
				trains.Snapshots[0].Simulation.CurrentSpeed++
				return conn.Encoding().EncodeEvent(trains), nil
			}
			return frame, nil
		}}, err
	}
	incident := recorded.Run(t, spec).Incidents[0]
	assert.Len(t, ofKind(recorded.Read(t, incident.Recording), recording.KindTrainData), 1)
}
