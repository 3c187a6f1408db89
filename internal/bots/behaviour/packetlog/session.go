package packetlog

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/tinylib/msgp/msgp"

	"example.com/trainbot/internal/core/capture"
	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

// sender is one connection of a recording or a capture.
type sender struct {
	player int32
	ticks  uint64
}

func (r *reader) newSender() *sender {
	r.players++
	return &sender{player: r.players}
}

func (r *reader) readRecording(in io.Reader) error {
	source, err := recording.Open(in, nil)
	if err != nil {
		return err
	}
	c := r.newSender()
	for record, err := range recording.All(source) {
		if _, cutOff := errors.AsType[*recording.CutOff](err); cutOff {
			r.warn("ends early, and what comes before that is used: %v", err)
		} else if err != nil {
			return err
		} else if err := r.add(c, record); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readCapture(in *bufio.Reader) error {
	senders := map[*capture.Connection]*sender{}
	add := func(c *capture.Connection, record recording.Record) error {
		if senders[c] == nil {
			senders[c] = r.newSender()
		}
		return r.add(senders[c], record)
	}
	found, err := capture.Read(in, session.Options{OrderOnly: true}, add)
	for _, c := range found.Connections {
		if c.Err != nil {
			r.warn("does not have all of connection %d: %v", c.Number, c.Err)
		} else if c.MissedRequests {
			r.warn("missed a request of connection %d; what comes before that is used", c.Number)
		}
	}
	if found.Damage != nil {
		r.warn("is used in part: %v", found.Damage)
	}
	return err
}

// ownTags are of requests that a bot makes for itself, as it does those for snapshots. They are no player's doing.
var ownTags = []string{new(protocol.Handshake).Tag(), new(protocol.Step).Tag()}

func (r *reader) add(c *sender, record recording.Record) error {
	if _, isBundle := record.Message.(*protocol.TickDiffBundle); isBundle {
		c.ticks++
		r.sessions.last = max(r.sessions.last, c.ticks)
	}
	frame := record.Frame
	if record.Kind != recording.KindRequest || slices.Contains(ownTags, frame.Tag) || frame.AsksForSnapshot() {
		return nil
	}
	r.left -= int64(len(frame.Data))
	if r.left < 0 {
		return fmt.Errorf("its requests take the logs past the limit of %d bytes", MaxBytes)
	}
	message, err := parseRequest(frame)
	r.keep(r.sessions, c.player, c.ticks, message, err)
	r.sessions.records = len(r.sessions.requests)
	return nil
}

// parseRequest gives a request of either wire the form of the game's.
func parseRequest(frame *recording.Frame) (*protocol.Raw, error) {
	if frame.Encoding == protocol.MessagePack {
		return protocol.ParseRaw(frame.Data)
	}
	if known, _, err := protocol.CBOR.DecodeRequest(frame.Data); err == nil {
		return protocol.ParseRaw(protocol.MessagePack.EncodeCall(known.Tag(), 0, known))
	}
	var call struct {
		_      struct{} `cbor:",toarray"`
		Tag    string
		ID     int32
		Fields []any
	}
	if err := cbor.Unmarshal(frame.Data, &call); err != nil {
		return nil, err
	}
	converted, err := msgp.AppendIntf(nil, append([]any{call.Tag, call.ID}, call.Fields...))
	if err != nil {
		return nil, err
	}
	return protocol.ParseRaw(converted)
}
