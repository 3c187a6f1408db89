package replay_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/core/capture"
	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/captured"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/internal/jobs/replay"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

func framed(frames ...[]byte) (out []byte) {
	for _, frame := range frames {
		out = append(binary.BigEndian.AppendUint32(out, uint32(len(frame))), frame...)
	}
	return out
}

var hello = framed(protocol.MessagePack.EncodeCall("va:initialHandshake", 1, &protocol.Handshake{Identity: "steam:7"}))

func join(file *captured.File, port layers.TCPPort, frames [][]byte) (client, server *captured.End) {
	client, server = file.Connect(port, 11564)
	client.Send(hello)
	server.Send(framed(frames...))
	return client, server
}

func pcap(write func(*captured.File)) []byte {
	var out bytes.Buffer
	write(captured.New(&out, layers.LinkTypeRaw))
	return out.Bytes()
}

func checkCapture(t *testing.T, content []byte, suffix string, data *sim.TrainData) (*result.Result, error) {
	check := replay.Check{Options: playback.Options{Data: data}}
	inputs, err := playback.Inputs(recorded.File(t, "game.pcap", content)+suffix, check.Options)
	defer playback.CloseInputs(inputs)
	for _, input := range inputs {
		require.NoError(t, check.Add(input))
	}
	return new(check.Result()), err
}

func TestEveryLinkVerifiesThoughPacketsRepeatAndOvertake(t *testing.T) {
	stream, random := streams.Load(t, "fuel"), rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		link         layers.LinkType
		host, header string
	}{
		{layers.LinkTypeEthernet, "127.0.0.1", strings.Repeat("\x00", 12) + "\x08\x00"},
		{layers.LinkTypeEthernet, "::1", strings.Repeat("\x00", 12) + "\x81\x00\x00\x05\x86\xdd"},
		{layers.LinkTypeNull, "127.0.0.1", "\x02\x00\x00\x00"},
		{layers.LinkTypeNull, "::1", "\x18\x00\x00\x00"}, // Windows
		{layers.LinkTypeNull, "::1", "\x1e\x00\x00\x00"}, // macOS
		{layers.LinkTypeLinuxSLL, "::1", strings.Repeat("\x00", 14) + "\x86\xdd"},
		{layers.LinkTypeLinuxSLL2, "127.0.0.1", "\x08\x00" + strings.Repeat("\x00", 18)},
	} {
		var out bytes.Buffer
		packed := gzip.NewWriter(&out)
		file := captured.New(packed, c.link)
		file.Host, file.Link, file.SegmentBytes = netip.MustParseAddr(c.host), []byte(c.header), 100
		web, _ := file.Connect(1, 80)
		web.Send([]byte("GET / HTTP/1.1\r\nHost: example\r\n\r\n"))
		client, server := join(file, 2, stream.Join)
		for some := range slices.Chunk(server.Packets(framed(stream.Events[:120]...)), 5) {
			some = slices.Concat(some, some[:1])
			random.Shuffle(len(some), func(i, j int) { some[i], some[j] = some[j], some[i] })
			file.Write(some...)
		}
		file.Write(client.Packet(layers.TCP{RST: true}, nil))
		join(file, 2, slices.Concat(stream.Join, stream.Events[:120])) // on the same port
		require.NoError(t, packed.Close())

		r, err := checkCapture(t, out.Bytes(), "", stream.Data)
		require.NoError(t, err, c)
		assert.Equal(t, verdict.Pass, verdict.Decide(r).Verdict, c)
		second, err := checkCapture(t, out.Bytes(), "#2", stream.Data)
		require.NoError(t, err)
		assert.NotZero(t, second.Verified)
		assert.Equal(t, 2*second.Verified, r.Verified)
		require.Len(t, r.Clients, 1)
		assert.Equal(t, session.Right, r.Clients[0].Stream)
	}
}

func TestALaterJoinGivesTheCause(t *testing.T) {
	stream := streams.Load(t, "cut")
	at := slices.IndexFunc(stream.Events, func(frame []byte) bool {
		bundle, isBundle := streams.Decode(t, frame).(*protocol.TickDiffBundle)
		return isBundle && bundle.ServerTick == stream.FirstBadHash
	})
	r, err := checkCapture(t, pcap(func(file *captured.File) {
		_, first := join(file, 1, slices.Concat(stream.Join, stream.Events[:at]))
		_, second := join(file, 2, slices.Concat(stream.Join, stream.Events[:at]))
		join(file, 3, stream.LaterJoins[stream.FirstBadHash+2]) // it overtakes the bad hash
		first.Send(framed(stream.Events[at:]...))
		second.Send(framed(stream.Events[at:]...))
	}), "", stream.Data)
	require.NoError(t, err)
	require.Len(t, r.Incidents, 1)
	assert.Equal(t, 2, r.Incidents[0].Bots)
	assert.Equal(t, stream.Rule, r.Incidents[0].Cause.Rule)
}

func TestWhatACaptureLacksIsNeverTheServersFault(t *testing.T) {
	stream := streams.Load(t, "fuel")
	all := framed(slices.Concat(stream.Join, stream.Events[:100])...)
	inconclusive := func(content []byte, why string) {
		t.Helper()
		r, err := checkCapture(t, content, "", stream.Data)
		require.NoError(t, err)
		assert.Equal(t, verdict.Inconclusive, verdict.Decide(r).Verdict)
		assert.Empty(t, r.Incidents)
		assert.Contains(t, r.Goals[0].Why, why)
	}
	for lost := range len(all) / 1448 {
		inconclusive(pcap(func(file *captured.File) {
			client, server := join(file, 1, nil)
			file.Write(slices.Delete(server.Packets(all), lost, lost+1)...)
			file.Write(client.Packet(layers.TCP{FIN: true}, nil))
		}), capture.ErrMissed.Error())
	}
	inconclusive(pcap(func(file *captured.File) {
		client, server := file.Connect(1, 11564)
		client.Packets(hello)
		server.Send(all)
	}), "before joining")
	whole := pcap(func(file *captured.File) { join(file, 1, slices.Concat(stream.Join, stream.Events[:100])) })
	inconclusive(whole[:len(whole)-5], "cut off")
}

func TestACaptureWithoutTheGameSaysWhatToDo(t *testing.T) {
	const upgrade = "GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n"
	for want, sent := range map[string][2]string{
		"behind the proxy that ends TLS": {"\x16\x03\x01\x00\x05hello"},
		"turn permessage-deflate off":    {upgrade, "HTTP/1.1 101 OK\r\nSec-WebSocket-Extensions: x\r\n\r\n"},
		"port that the game uses":        {"", "SSH-2.0\r\n"},
		"pass --train-data":              {string(hello), string(framed(streams.Load(t, "fuel").Join...))},
	} {
		_, err := checkCapture(t, pcap(func(file *captured.File) {
			client, server := file.Connect(1, 443)
			client.Send([]byte(sent[0]))
			server.Send([]byte(sent[1]))
		}), "", nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnEffectiveWeightIsRefusedUnlessOnlyOrderIsChecked(t *testing.T) {
	withWeight := strings.NewReplacer(`"friction"`, `"weightInfluenceExponent":0.5,"friction"`)
	lines := fixture.Lines(t, "traces/loop-auto-docking-zero-length.jsonl.gz")
	trace := recorded.File(t, "trace.jsonl", []byte(withWeight.Replace(strings.Join(lines, "\n"))))
	stream := streams.Load(t, "fuel")
	data, err := sim.ParseTrainData([]byte(withWeight.Replace(stream.Data.Text())))
	require.NoError(t, err)
	header := recording.Record{Kind: recording.KindHeader, Header: new(recording.Header)}
	records := append([]recording.Record{header}, recorded.Read(t, trace)...)
	sent := protocol.MessagePack.EncodeEvent(&protocol.TrainData{Text: data.Text()})
	content := pcap(func(file *captured.File) { join(file, 1, slices.Concat([][]byte{sent}, stream.Join)) })

	for _, path := range []string{trace, recorded.Write(t, records), recorded.File(t, "game.pcap", content)} {
		for _, orderOnly := range []bool{false, true} {
			check := replay.Check{Options: playback.Options{OrderOnly: orderOnly}}
			inputs, err := playback.Inputs(path, check.Options)
			require.NoError(t, err)
			err = check.Add(inputs[0])
			playback.CloseInputs(inputs)
			if orderOnly {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, "--verify order", path)
			}
		}
	}
}
