package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

func (j *judge) judgeUpgrade() {
	switch w := j.watcher; {
	case !j.reached():
		j.skip(ruleUpgrade, "the server was not reached: %v", w.dialErr)
	case w.conn != nil && j.native():
		j.pass(ruleUpgrade, "the server accepted a WebSocket that offered %s", wire.Subprotocol)
	case w.conn != nil:
		j.pass(ruleUpgrade, "the server accepted a TCP connection, which is all that this wire needs")
	case !errors.Is(w.ended, errWeLeft):
		j.fail(ruleUpgrade, dialFailure("the server took the connection, but gave no WebSocket", w.dialErr))
	}
}

func dialFailure(text string, err error) failure {
	f := failure{Text: text, Expected: "an open connection, which for a WebSocket is HTTP 101 Switching Protocols", Received: err.Error()}
	if errors.Is(err, context.DeadlineExceeded) {
		f.Received = fmt.Sprint("no answer in ", client.DefaultRequestTimeout)
	}
	return f
}

// ruleFor returns the rule that a message breaks if it does not decode.
func ruleFor(m *message) rule {
	bad, ok := errors.AsType[*protocol.DecodeError](m.err)
	switch {
	case ok && (bad.Tag == "" || bad.Path == "" || bad.Path == "tag" || (bad.Path == "id" && len(bad.Keys) == 0)):
		return ruleFrames
	case m.tag == tagRails:
		return ruleRailSnapshot
	case m.tag == tagTrains:
		return ruleTrainSnapshot
	case m.tag == tagTrainData:
		return ruleTrainData
	}
	return ruleEvents
}

// judgeFrames also lays each message that is misshapen at the door of its own rule.
func (j *judge) judgeFrames() {
	total := 0
	for _, c := range j.connections() {
		total += len(c.messages)
		for _, m := range c.messages {
			if bad, ok := m.Event.(*protocol.BadEvent); ok {
				j.fail(ruleEvents, undecodable(bad.Err))
			} else if m.err != nil && !j.failed(ruleFor(m)) {
				f := undecodable(m.err)
				f.Cause = cause.Find(&reconcile.Incident{Kind: reconcile.KindProtocol, Detail: f.Text}, nil)
				j.fail(ruleFor(m), f)
			} else if m.frame != nil && j.native() && !j.failed(ruleFor(m)) {
				// Clients read missing fields as zero, which would show only later, as a wrong hash or id.
				if short := protocol.MissingField(m.frame); short != nil {
					f := failure{Path: short.Path, Expected: short.Expected, Received: short.Got}
					f.Text = fmt.Sprintf("in %s, an array ends before its field %s", m.tag, short.Path)
					j.fail(ruleFor(m), f)
				}
			}
		}
		if refused, ok := errors.AsType[*wire.FrameError](c.ended); ok {
			j.fail(ruleFrames, failure{Text: "the server sent a frame that a client has to refuse", Expected: j.frameForm(), Received: refused.Reason})
		}
	}
	if total > 0 {
		j.pass(ruleFrames, "%s, each %s", counted(total, "message"), j.frameForm())
	}
}

func (j *judge) frameForm() string {
	if j.native() {
		return "a binary message with one CBOR array [tag, id, body]"
	}
	return "a length and one MessagePack array [tag, id, ...]"
}

func (j *judge) judgeJoin() {
	w := j.watcher
	if f := j.handshakeFailure(w); f != nil {
		j.fail(ruleHandshake, *f)
	} else if reply := w.handshake().reply; reply != nil {
		j.pass(ruleHandshake, "accepted after %s", rounded(reply.at-w.handshake().sent))
	}
	if j.data = j.TrainData; w.rejection() != nil || len(w.messages) == 0 {
		return
	}
	j.judgeTrainData()
	for name, tag := range map[rule]string{ruleRailSnapshot: tagRails, ruleTrainSnapshot: tagTrains} {
		if w.failedToBring(w.handshake(), w.first[tag]) && !j.failed(ruleFrames) {
			j.fail(name, absent(w, w.handshake(), "the event "+tag))
		}
	}
}

func (j *judge) handshakeFailure(c *connection) *failure {
	asked := c.handshake()
	if c.failedToBring(asked, asked.reply) && !j.failed(ruleFrames) {
		return new(absent(c, asked, fmt.Sprintf("the reply to %s, with id %d", asked.request.Tag(), asked.id)))
	} else if asked.reply == nil {
		return nil
	}
	if err := c.rejection(); err != nil {
		return &failure{Text: "the server turned down the identity " + client.Identity(c.client.Name), Path: "rejection", Expected: "0", Received: describeResult(err)}
	}
	var welcome protocol.HandshakeReply
	_, f := j.decodeReply(asked, &welcome)
	if f == nil && welcome.Accepted != nil && welcome.Accepted.ID <= 0 {
		return &failure{Text: "player ids start at 1", Path: "accepted.id", Expected: "a positive number", Received: fmt.Sprint(welcome.Accepted.ID)}
	}
	return f
}

// decodeReply reads a reply that has come. refusal is an error reply, and f a reply of the wrong form.
func (v *visit) decodeReply(asked *call, into protocol.Message) (refusal *protocol.ErrorReply, f *failure) {
	err := asked.reply.DecodeReply(into)
	if refusal, refused := errors.AsType[*protocol.ErrorReply](err); refused {
		return refusal, nil
	} else if err != nil {
		return nil, new(undecodable(err))
	}
	if v.native() && asked.reply.tag != asked.request.Tag() {
		return nil, &failure{Text: "a reply has to repeat its request's tag", Path: "tag", Expected: asked.request.Tag(), Received: fmt.Sprintf("%q", asked.reply.tag)}
	}
	return nil, nil
}

// absent words something that a request should have brought.
func absent(c *connection, asked *call, what string) failure {
	f := failure{Text: what + " did not come", Expected: what, Received: fmt.Sprint("nothing in ", client.DefaultRequestTimeout)}
	if c.lost() {
		f.Received = describeEnd(c.ended)
	}
	if c.unasked != nil && asked.reply == nil {
		f.Text += fmt.Sprintf("; a reply came with id %d, which no request had", c.unasked.ID)
	}
	f.Text += c.strays.Clause()
	return f
}

func describeEnd(err error) string {
	if errors.Is(err, io.EOF) {
		return "the end of the connection"
	}
	return "the end of the connection: " + err.Error()
}

func (j *judge) judgeTrainData() {
	w := j.watcher
	m := w.first[tagTrainData]
	snapshotFirst := slices.ContainsFunc([]*message{w.first[tagRails], w.first[tagTrains]}, func(s *message) bool {
		return s != nil && (m == nil || s.index < m.index)
	})
	switch {
	case !j.native():
		j.skip(ruleTrainData, "this wire carries no train data")
	case m == nil && j.failed(ruleFrames):
	case m == nil && (snapshotFirst || w.failedToBring(w.handshake(), nil)):
		j.fail(ruleTrainData, failure{Text: "the train data never came" + w.strays.Clause(), Expected: tagTrainData + " before the snapshots", Received: "none"})
	case m != nil && m.err == nil:
		data, err := sim.ParseTrainData([]byte(m.Event.(*protocol.TrainData).Text))
		if err != nil {
			j.fail(ruleTrainData, failure{Text: "the train data cannot be read", Path: "text", Expected: "the text of a train.json", Received: err.Error()})
			return
		}
		if snapshotFirst {
			j.fail(ruleTrainData, failure{Text: "the train data came too late", Expected: tagTrainData + " before the snapshots", Received: "a snapshot first"})
		}
		if j.data == nil {
			j.data, j.warnings = data, append(j.warnings, data.Warnings()...)
		}
		j.pass(ruleTrainData, "%s, before the snapshots", counted(len(data.CarTypes()), "car type"))
	}
}

func (j *judge) judgeEvents() {
	tags := map[string]bool{}
	for _, event := range j.watcher.ordered() {
		tags[event.Tag()] = true
	}
	for _, kind := range j.watcher.strays {
		switch {
		case !kind.Mistake():
			j.warnings = append(j.warnings, "skipped "+kind.String())
		case kind.Misspelt && kind.Nearest != kind.Tag && !slices.Contains([]string{tagRails, tagTrains, tagTrainData}, kind.Nearest):
			j.fail(ruleEvents, failure{Text: "clients skip " + kind.String(), Path: "tag", Expected: kind.Nearest, Received: fmt.Sprintf("%q", kind.Tag)})
		case kind.Misspelt && kind.Nearest == kind.Tag:
			j.fail(ruleEvents, failure{Text: "clients skip " + kind.String(), Path: "id", Expected: "an event", Received: "a reply"})
		}
	}
	if len(tags) > 0 {
		j.pass(ruleEvents, "%s of %s decoded", counted(len(j.watcher.ordered()), "event"), counted(len(tags), "kind"))
	}
}
