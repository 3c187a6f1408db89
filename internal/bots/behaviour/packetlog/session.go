package packetlog

import (
	"bufio"
	"errors"
	"fmt"
	"io"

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
			r.warn("ends early, and what comes before that is used: " + err.Error())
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
			r.warn(fmt.Sprintf("does not have all of connection %d: %v", c.Number, c.Err))
		} else if c.MissedRequests {
			r.warn(fmt.Sprintf("missed a request of connection %d; what comes before that is used", c.Number))
		}
	}
	if found.Damage != nil {
		r.warn("is used in part: " + found.Damage.Error())
	}
	return err
}

// ofConnection reports whether a request is one that a bot makes for itself, and no player's doing.
func ofConnection(frame *recording.Frame) bool {
	isHandshake, isStep := frame.Tag == new(protocol.Handshake).Tag(), frame.Tag == new(protocol.Step).Tag()
	return isHandshake || isStep || frame.AsksForSnapshot()
}

func (r *reader) add(c *sender, record recording.Record) error {
	if _, isBundle := record.Message.(*protocol.TickDiffBundle); isBundle {
		c.ticks++
		r.sessions.last = max(r.sessions.last, c.ticks)
	}
	if record.Kind != recording.KindRequest || ofConnection(record.Frame) {
		return nil
	}
	message, err := parseRequest(record.Frame)
	if err != nil {
		r.leftOut++
		return nil //nolint:nilerr // it is counted
	}
	r.left -= int64(len(record.Frame.Data))
	if r.left < 0 {
		return fmt.Errorf("its requests take the logs past the limit of %d bytes", MaxBytes)
	}
	r.sessions.records++
	r.sessions.requests[c.player] = append(r.sessions.requests[c.player], Request{c.ticks, message})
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
