package main

import (
	"bytes"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/base/network"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol/wire"
)

// spoiltConn passes each of the server's frames with some tag through spoil, which may return nil to send nothing.
type spoiltConn struct {
	wire.Conn
	tag   string
	spoil func([]byte) []byte
}

func (c spoiltConn) WriteFrame(frame []byte) error {
	if bytes.Contains(frame, []byte(c.tag)) {
		frame = c.spoil(frame)
	}
	if frame == nil {
		return nil
	}
	return c.Conn.WriteFrame(frame)
}

func TestARunNamesAFirstAttemptsMistake(t *testing.T) {
	drop := func([]byte) []byte { return nil }
	misspell := func(frame []byte) []byte { return bytes.Replace(frame, []byte("Bundle"), []byte("Bundel"), 1) }
	misplace := func(frame []byte) []byte {
		var message []any
		_ = cbor.Unmarshal(frame, &message) // the reference server's frames are valid
		body := message[2].([]any)
		body[3], body[5] = body[5], body[3]
		frame, _ = cbor.Marshal(message)
		return frame
	}
	const (
		wrongType  = `unitsHash \(key \[3\]\) at byte \d+: expected an integer, got an array`
		unknownTag = `no bundle .* \d+ messages with the unknown tag "\S+Bundel" ` +
			`\(the nearest known tag is "\S+TickDiffBundle"`
	)
	for says, mistake := range map[string]spoiltConn{
		wrongType:  {tag: "DiffBundle", spoil: misplace},
		unknownTag: {tag: "DiffBundle", spoil: misspell},
		`still waiting for the reply to va:initialHandshake\W*$`: {tag: "initialHandshake", spoil: drop},
		`still waiting for the rail snapshot \S+$`:               {tag: "railGraphFull", spoil: drop},
		`still waiting for the train snapshot \S+$`:              {tag: "trainUnitFull", spoil: drop},
	} {
		synctest.Test(t, func(t *testing.T) {
			reference := serve(t, refserver.Config{World: world.Config{Trains: 2}}, 50, anyPort)
			address, err := wire.ParseAddress(anyPort)
			require.NoError(t, err)
			listener, err := wire.Listen(address,
				func(conn wire.Conn) { reference.Accept(spoiltConn{conn, mistake.tag, mistake.spoil}) })
			require.NoError(t, err)
			defer func() { _ = listener.Close() }()
			o := summarised(t, "load %s --bots 1 --duration 4s --stall-after 1s --join-timeout 3s",
				listener.Address().String())
			require.NotEmpty(t, o.Incidents, o.stderr)
			assert.Regexp(t, says, o.Incidents[0].Detail)
		})
	}
}

func TestAServerThatCameUpSilentIsNotReportedAsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		address, listening := freeAddress(t), make(chan net.Listener, 1)
		time.AfterFunc(500*time.Millisecond, func() {
			listener, _ := network.Listen("tcp", address) // it never accepts, though connections complete
			listening <- listener
		})
		o := summarised(t, "load ws://"+address+" --bots 1 --duration 6s --join-timeout 5s")
		listener := <-listening
		require.NotNil(t, listener)
		require.NoError(t, listener.Close())
		require.NotEmpty(t, o.Incidents)
		assert.Contains(t, o.Incidents[0].Detail, "still waiting for the answer to the upgrade")
		assert.NotContains(t, o.Reason, "refused")
	})
}
