package session

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

const (
	upgrade  = "GET /?token=querytoken77 HTTP/1.1\r\nHost: game\r\nCookie: id=cookievalue77\r\n\r\n"
	upgraded = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n"
	player   = "76561198000000077"
)

// game plays both ends of a connection to a session, whose records go to a cursor and to a blame.
type game struct {
	*Session
	encoding  protocol.Encoding
	piece     int
	now       time.Time
	events    []protocol.Message
	records   []recording.Record
	incidents []*reconcile.Incident
	cursor    *recording.Cursor
	blame     Blame
}

func join(t *testing.T, stream *streams.Stream, encoding protocol.Encoding, piece int) *game {
	g := &game{encoding: encoding, piece: piece, now: time.Unix(1e9, 0)}
	onIncident := func(i *reconcile.Incident) { g.incidents = append(g.incidents, i) }
	g.cursor = recording.NewCursor(nil, recording.Options{OnIncident: onIncident})
	g.Session = New(Options{Data: stream.Data, Emit: func(record recording.Record) {
		g.records = append(g.records, record)
		require.NoError(t, g.cursor.Feed(record))
		g.blame.Note(record, g.cursor.Replica())
	}})
	require.NoError(t, g.cursor.Feed(recording.Record{Kind: recording.KindHeader, Header: new(recording.Header)}))
	if encoding == protocol.CBOR {
		g.write(Client, []byte(upgrade))
		g.write(Server, []byte(upgraded))
	}
	g.request(1, &protocol.Handshake{Identity: "steam:" + player})
	g.push(eventsOf(t, stream.Join)...)
	g.events = eventsOf(t, stream.Events)
	return g
}

func eventsOf(t *testing.T, frames [][]byte) (events []protocol.Message) {
	for _, frame := range frames {
		envelope, err := protocol.MessagePack.Decode(frame, nil)
		require.NoError(t, err)
		if envelope.Event != nil {
			events = append(events, envelope.Event)
		}
	}
	return events
}

func (g *game) write(from Side, data []byte) {
	for piece := range slices.Chunk(data, g.piece) {
		g.Write(from, g.now, piece)
	}
}

// send puts a ping between the two fragments of each WebSocket message.
func (g *game) send(from Side, data []byte) {
	if g.encoding == protocol.MessagePack {
		g.write(from, append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
		return
	}
	half := len(data) / 2
	for _, frame := range []ws.Frame{
		ws.NewFrame(ws.OpBinary, false, data[:half]), ws.NewPingFrame(nil),
		ws.NewFrame(ws.OpContinuation, true, data[half:]),
	} {
		if from == Client {
			frame = ws.MaskFrameWith(frame, [4]byte{1, 2, 3, 4})
		}
		g.write(from, ws.MustCompileFrame(frame))
	}
}

func (g *game) request(id int32, r protocol.Request) {
	g.send(Client, g.encoding.EncodeCall(r.Tag(), id, r))
}

func (g *game) push(events ...protocol.Message) {
	for _, event := range events {
		g.send(Server, g.encoding.EncodeEvent(event))
	}
}

// playTo sends the stream as far as the bundle after a tick.
func (g *game) playTo(tick uint32) {
	for ; len(g.events) > 0; g.events = g.events[1:] {
		if bundle, ok := g.events[0].(*protocol.TickDiffBundle); ok {
			if bundle.ServerTick > tick {
				return
			}
			g.now = g.now.Add(time.Second / protocol.TicksPerSecond)
		}
		g.push(g.events[0])
	}
}

func (g *game) acts() (acts []string) {
	for _, f := range g.blame.Findings("one", "") {
		acts = append(acts, fmt.Sprint(f.Did, " ", f.Stream))
	}
	return acts
}

func TestBothWiresVerifyHoweverTheBytesAreCut(t *testing.T) {
	stream := streams.Load(t, "fuel")
	for _, encoding := range []protocol.Encoding{protocol.CBOR, protocol.MessagePack} {
		for _, piece := range []int{1, 1 << 20} {
			g := join(t, stream, encoding, piece)
			g.playTo(stream.JoinTick + 60)
			g.Close(Client, g.now)
			tick := g.cursor.Replica().LastGoodTick()
			assert.Greater(t, tick, stream.JoinTick+50)
			command := fmt.Sprint("trainbot replay 'my run/one.tbrec' --world-at ", tick)
			const path = "my run/one.tbrec"
			assert.Equal(t, []Finding{{"one", Left, tick, Right, command, path}}, g.blame.Findings("one", path))
		}
	}
}

func TestNoRecordHasATokenOrAnIdentity(t *testing.T) {
	g := join(t, streams.Load(t, "fuel"), protocol.CBOR, 100)
	g.request(2, &protocol.SendCommand{Text: "say querytoken77 cookievalue77 " + player})
	var kept []byte
	for _, record := range g.records {
		if record.Frame != nil {
			kept = append(kept, record.Frame.Data...)
		}
	}
	assert.Contains(t, string(kept), "say ****")
	assert.NotContains(t, string(kept), "77")
}

func TestAResyncForTheTrainsAloneGivesTheDiff(t *testing.T) {
	stream := streams.Load(t, "dry")
	g, tick := join(t, stream, protocol.CBOR, 100), stream.FirstBadHash+2
	var later reconcile.Snapshot
	for _, event := range eventsOf(t, stream.LaterJoins[tick]) {
		later.Take(event)
	}
	g.playTo(tick)
	g.request(2, new(protocol.GetTrainSnapshots))
	g.playTo(tick + 1)
	g.send(Server, g.encoding.EncodeCall(new(protocol.GetTrainSnapshots).Tag(), 2, later.Trains))
	require.Len(t, g.incidents, 1)
	assert.NotEmpty(t, g.incidents[0].Diff)
	assert.Equal(t, []string{"resynced wrong"}, g.acts())
	assert.Equal(t, tick+1, g.cursor.Replica().Applied().Tick(), "what overtook the reply is applied after it")
}

func TestAGapThatTheClientSeesFirstIsStillTheServers(t *testing.T) {
	stream := streams.Load(t, "fuel")
	g := join(t, stream, protocol.CBOR, 100)
	g.playTo(stream.JoinTick + 10)
	g.events = g.events[1:]
	g.playTo(stream.JoinTick + 13)
	g.request(2, new(protocol.GetTrainSnapshots))
	require.Len(t, g.incidents, 1)
	assert.Equal(t, reconcile.KindGap, g.incidents[0].Kind)
	assert.Equal(t, []string{"resynced wrong"}, g.acts())
}

func TestASnapshotThatNobodyAskedForIsNoResync(t *testing.T) {
	stream := streams.Load(t, "fuel")
	g := join(t, stream, protocol.MessagePack, 1000)
	g.playTo(stream.JoinTick + 60)
	g.push(eventsOf(t, stream.Join)...)
	g.Close(Client, g.now)
	require.Len(t, g.incidents, 1)
	assert.Equal(t, reconcile.KindProtocol, g.incidents[0].Kind)
	assert.Equal(t, []string{"left wrong"}, g.acts())
}

func TestOnlyAClientThatKeptSendingCanStop(t *testing.T) {
	stream := streams.Load(t, "fuel")
	for requests, want := range map[uint32][]string{2: nil, 8: {"stopped sending right"}} {
		g := join(t, stream, protocol.MessagePack, 1000)
		for i := range requests {
			g.playTo(stream.JoinTick + 10*i)
			g.request(2, new(protocol.MovePlayer))
		}
		g.playTo(stream.JoinTick + 200)
		assert.Equal(t, want, g.acts())
		g.request(2, new(protocol.MovePlayer))
		assert.Empty(t, g.acts())
	}
}

func TestWhatCannotBeRead(t *testing.T) {
	compressed := strings.Replace(upgraded, "Upgrade:", "Sec-WebSocket-Extensions:", 1)
	for answer, want := range map[string]error{
		compressed: ErrCompressed, "HTTP/1.1 401 No\r\n\r\n": ErrNoUpgrade,
		upgraded + "\x81\x01a": nil, upgraded + "\x82\x01\xff": nil, "\x00\x00\x00\x00": nil, "\x7f\x00\x00\x00": nil,
	} {
		var last recording.Record
		s := New(Options{Emit: func(record recording.Record) { last = record }})
		s.Write(Server, time.Time{}, []byte(answer))
		assert.True(t, s.Ended)
		assert.Equal(t, want, s.Err)
		assert.Equal(t, want == nil, last.Kind == recording.KindIncident, "%q", answer)
	}
}

// FuzzSession holds a session to the same records, whether its bytes come at once or in pieces.
func FuzzSession(f *testing.F) {
	hello := protocol.MessagePack.EncodeCall("va:initialHandshake", 1, &protocol.Handshake{Identity: "steam:1"})
	bundle := protocol.CBOR.EncodeEvent(&protocol.TickDiffBundle{ServerTick: 1})
	f.Add(append([]byte{0, 0, 0, byte(len(hello))}, hello...), []byte("\x00\x00\x00\x04\x93\xa0\x01\x00"), uint8(0))
	f.Add([]byte(upgrade+"\x82\x80abcd"), append([]byte(upgraded), ws.MustCompileFrame(ws.NewBinaryFrame(bundle))...),
		uint8(2))
	f.Add([]byte(upgrade), []byte(upgraded+"\x02\x01\x83\x89\x00\x80\x03\x60\x01\xf6\x88\x02\x03\xe8"), uint8(1))
	f.Fuzz(func(t *testing.T, requests, answers []byte, piece uint8) {
		kinds := func(piece int) (kinds []recording.Kind) {
			s := New(Options{OrderOnly: true, Emit: func(r recording.Record) { kinds = append(kinds, r.Kind) }})
			for side, data := range [][]byte{Client: requests, Server: answers} {
				for part := range slices.Chunk(bytes.Clone(data), piece) {
					s.Write(Side(side), time.Time{}, part)
				}
			}
			return kinds
		}
		require.Equal(t, kinds(1<<20), kinds(int(piece)+1))
	})
}
