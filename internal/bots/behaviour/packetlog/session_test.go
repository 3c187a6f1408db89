package packetlog_test

import (
	"bytes"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/gopacket/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture/captured"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

func TestSessionsOfEitherWireArePlayers(t *testing.T) {
	unknown, err := cbor.Marshal([]any{"va:new", 5, []any{1, "text"}})
	require.NoError(t, err)
	session := func(encoding protocol.Encoding, more ...[]byte) []byte {
		var out bytes.Buffer
		w := recording.NewWriter(&out, recording.Header{})
		send := func(tag string, data []byte) {
			frame := &recording.Frame{Tag: tag, Data: data, Encoding: encoding}
			w.Add(recording.Record{Kind: recording.KindRequest, Frame: frame})
			w.Add(recording.Record{Kind: recording.KindMessage, Message: new(protocol.TickDiffBundle)})
		}
		for _, r := range []protocol.Request{
			new(protocol.Handshake), new(protocol.MovePlayer), new(protocol.GetTrainSnapshots),
		} {
			send(r.Tag(), encoding.EncodeCall(r.Tag(), 1, r))
		}
		for _, data := range more {
			send("va:new", data)
		}
		require.NoError(t, w.Close())
		return out.Bytes()
	}
	log, err := read("out", map[string][]byte{
		"out/session-1.tbrec":  session(protocol.CBOR, unknown, nil),
		"out/session-2.tbrec":  session(protocol.MessagePack),
		"out/incident-1.tbrec": session(protocol.MessagePack),
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"1 va:playerCoordinate@1", "1 va:new@3", "2 va:playerCoordinate@1"}, listed(log))
	assert.Len(t, log.Warnings, 1)
}

func TestEachConnectionOfACaptureIsAPlayer(t *testing.T) {
	var out bytes.Buffer
	file := captured.New(&out, layers.LinkTypeRaw)
	for port := range layers.TCPPort(2) {
		client, _ := file.Connect(1+port, 11564)
		for _, r := range []protocol.Request{&protocol.Handshake{Identity: "steam:7"}, new(protocol.MovePlayer)} {
			frame := protocol.MessagePack.EncodeCall(r.Tag(), 1, r)
			client.Send(append([]byte{0, 0, 0, byte(len(frame))}, frame...))
		}
	}
	log, err := read("f", map[string][]byte{"f": out.Bytes()})
	require.NoError(t, err)
	assert.Equal(t, []string{"1 va:playerCoordinate@0", "2 va:playerCoordinate@0"}, listed(log))
}
