package capture

import (
	"bufio"
	"bytes"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/internal/dev/fixture/captured"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

func short(frame []byte) []byte { return append([]byte{0, 0, 0, byte(len(frame))}, frame...) }

var (
	hello  = short(protocol.MessagePack.EncodeCall("va:initialHandshake", 1, &protocol.Handshake{Identity: "steam:7"}))
	bundle = short(protocol.MessagePack.EncodeEvent(&protocol.TickDiffBundle{ServerTick: 1}))
)

func read(content []byte) (Capture, error) {
	drop := func(*Connection, recording.Record) error { return nil }
	return Read(bufio.NewReader(bytes.NewReader(content)), session.Options{OrderOnly: true}, drop)
}

// begunLate is a pcapng file that has only the middle of a connection.
func begunLate(t testing.TB) []byte {
	_, server := captured.New(new(bytes.Buffer), layers.LinkTypeRaw).Connect(1, 2)
	packet := server.Packet(layers.TCP{}, bundle)
	var out bytes.Buffer
	w, err := pcapgo.NewNgWriter(&out, layers.LinkTypeRaw)
	require.NoError(t, err)
	require.NoError(t, w.WritePacket(gopacket.CaptureInfo{CaptureLength: len(packet), Length: len(packet)}, packet))
	require.NoError(t, w.Flush())
	return out.Bytes()
}

func TestAConnectionWithoutItsJoinIsKnownByItsBundles(t *testing.T) {
	found, err := read(begunLate(t))
	require.NoError(t, err)
	require.Len(t, found.Connections, 1)
	assert.Equal(t, ErrNoJoin, found.Connections[0].Err)
}

func TestALiveConnectionOutlastsACrowdOfOthers(t *testing.T) {
	var out bytes.Buffer
	file := captured.New(&out, layers.LinkTypeRaw)
	client, server := file.Connect(9, 1)
	client.Send(hello)
	for i := range 2*sweepEvery + 1 {
		file.Connect(layers.TCPPort(i), layers.TCPPort(10+i>>16))
		if i%(sweepEvery/2) == 0 {
			server.Send(bundle)
		}
	}
	found, err := read(out.Bytes())
	require.NoError(t, err)
	require.Len(t, found.Connections, 1)
	assert.NoError(t, found.Connections[0].Err)
	assert.Less(t, len(found.Connections[0].reader.byRoute), sweepEvery+10)
}

func FuzzRead(f *testing.F) {
	var out bytes.Buffer
	file := captured.New(&out, layers.LinkTypeRaw)
	client, server := file.Connect(1, 2)
	client.Send(hello)
	first, second := server.Packet(layers.TCP{}, bundle), server.Packet(layers.TCP{FIN: true}, bundle)
	file.Write(second, first)
	f.Add(out.Bytes())
	f.Add(begunLate(f))
	f.Fuzz(func(t *testing.T, content []byte) {
		found, err := read(content)
		require.True(t, err != nil || len(found.Connections) > 0)
		for i, c := range found.Connections {
			require.Equal(t, i+1, c.Number)
		}
	})
}
