package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/sim"
)

// ruleOfTag has the events of a join, each with a rule of its own.
var ruleOfTag = map[string]rule{tagRails: ruleRailSnapshot, tagTrains: ruleTrainSnapshot, tagTrainData: ruleTrainData}

func (j *judge) judgeUpgrade() {
	switch w := j.watcher; {
	case !w.reached():
		j.skip(ruleUpgrade, "the server was not reached: %v", w.ended)
	case w.conn != nil && j.native():
		j.pass(ruleUpgrade, "the server accepted a WebSocket that offered %s", wire.Subprotocol)
	case w.conn != nil:
		j.pass(ruleUpgrade, "the server accepted a TCP connection, which is all that this wire needs")
	case !errors.Is(w.ended, errWeLeft):
		j.fail(ruleUpgrade, dialFailure("the server took the connection, but gave no WebSocket", w.ended))
	}
}

func dialFailure(summary string, err error) *failure {
	received := err.Error()
	if errors.Is(err, context.DeadlineExceeded) {
		received = fmt.Sprint("no answer in ", client.DefaultRequestTimeout)
	}
	return problem("%s", summary).
		want("an open connection, which for a WebSocket is HTTP 101 Switching Protocols", received)
}

func (j *judge) judgeFrames() {
	form := "a length and one MessagePack array [tag, id, ...]"
	if j.native() {
		form = "a binary message with one CBOR array [tag, id, body]"
	}
	total := 0
	for _, c := range j.connections {
		total += len(c.messages)
		for _, m := range c.messages {
			j.judgeShape(m)
		}
		if refused, ok := errors.AsType[*wire.FrameError](c.ended); ok {
			j.fail(ruleFrames, problem("the server sent a frame that a client has to refuse").
				want(form, refused.Reason))
		}
	}
	if total > 0 {
		j.pass(ruleFrames, "%s, each %s", text.Plural(total, "message"), form)
	}
}

// judgeShape fails the rule that a misshapen message belongs to.
func (j *judge) judgeShape(m *message) {
	broken := cmp.Or(ruleOfTag[m.tag], ruleEvents)
	bad, undecoded := errors.AsType[*protocol.DecodeError](m.err)
	if undecoded && inEnvelope(bad) {
		broken = ruleFrames
	}
	switch skipped, isSkipped := m.Event.(*protocol.BadEvent); {
	case isSkipped:
		j.fail(ruleEvents, undecodable(skipped.Err))
	case j.failed(broken):
	case m.err != nil:
		j.fail(broken, undecodable(m.err).because(cause.OfFrame(bad)))
	case m.frame != nil && j.native():
		// Clients read missing fields as zero, which would show only later, as a wrong hash or id.
		if short := protocol.MissingField(m.frame); short != nil {
			f := problem("in %s, an array ends before its field %s", m.tag, short.Path)
			j.fail(broken, f.at("%s", short.Path).want(short.Expected, short.Got))
		}
	}
}

func inEnvelope(bad *protocol.DecodeError) bool {
	return bad.Tag == "" || bad.Path == "" || bad.Path == "tag" || (bad.Path == "id" && len(bad.Keys) == 0)
}

func undecodable(err error) *failure {
	if bad, ok := errors.AsType[*protocol.DecodeError](err); ok {
		return problem("%v", err).at("%s", bad.Path).want(bad.Expected, bad.Got)
	}
	return problem("%v", err)
}

func (j *judge) judgeJoin() {
	w := j.watcher
	j.fail(ruleHandshake, j.handshakeFailure(w))
	if w.handshake.answered() {
		j.pass(ruleHandshake, "accepted after %s", rounded(w.handshake.reply.at-w.handshake.sent))
	}
	if w.rejection() != nil || len(w.messages) == 0 {
		return
	}
	j.judgeTrainData()
	if !j.failed(ruleFrames) {
		j.fail(ruleRailSnapshot, w.missingEvent(tagRails))
		j.fail(ruleTrainSnapshot, w.missingEvent(tagTrains))
	}
}

func (j *judge) handshakeFailure(c *connection) *failure {
	asked := c.handshake
	switch rejection := c.rejection(); {
	case c.failedToBring(asked, asked.reply) && !j.failed(ruleFrames):
		return c.absent(asked, fmt.Sprintf("the reply to %s, with id %d", asked.request.Tag(), asked.id))
	case !asked.answered():
		return nil
	case rejection != nil:
		return problem("the server turned down the identity %s", client.Identity(c.client.Name)).
			at("rejection").want(0, describeResult(rejection))
	}
	if player := c.accepted(); player != nil && player.ID <= 0 {
		return problem("player ids start at 1").at("accepted.id").want("a positive number", player.ID)
	}
	_, f := j.decodeReply(asked, new(protocol.HandshakeReply))
	return f
}

// decodeReply reads a reply that has come. refusal is an error reply, and f a reply of the wrong form.
func (v *visit) decodeReply(asked *call, into protocol.Message) (refusal *protocol.ErrorReply, f *failure) {
	err := asked.reply.DecodeReply(into)
	switch refusal, refused := errors.AsType[*protocol.ErrorReply](err); {
	case refused:
		return refusal, nil
	case err != nil:
		return nil, undecodable(err)
	case v.native() && asked.reply.tag != asked.request.Tag():
		return nil, problem("a reply has to repeat its request's tag").
			at("tag").want(asked.request.Tag(), strconv.Quote(asked.reply.tag))
	}
	return nil, nil
}

// missingEvent finds that a join did not bring one of its events.
func (c *connection) missingEvent(tag string) *failure {
	if !c.failedToBring(c.handshake, c.first[tag]) {
		return nil
	}
	return c.absent(c.handshake, "the event "+tag)
}

// absent describes something that a request should have brought.
func (c *connection) absent(asked *call, what string) *failure {
	f := problem("%s did not come", what).want(what, fmt.Sprint("nothing in ", client.DefaultRequestTimeout))
	if c.lost() {
		f.Received = describeEnd(c.ended)
	}
	if c.unasked != nil && !asked.answered() {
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

// describeResult gives a refusal with its code, which is what a server's author has to send.
func describeResult(err error) string {
	switch reply, isReply := errors.AsType[*protocol.ErrorReply](err); {
	case isReply:
		return fmt.Sprintf("%s %.120q", reply.Tag(), secret.Hide(reply.Text))
	case err == nil:
		return "success"
	case reflect.ValueOf(err).CanInt():
		return fmt.Sprintf("%d (%v)", reflect.ValueOf(err).Int(), err)
	}
	return err.Error()
}

var trainDataFirst = tagTrainData + " before the snapshots"

// trainData reads what the server sent. Both results are nil if no such event has come and decoded.
func (c *connection) trainData() (*sim.TrainData, *failure) {
	m := c.first[tagTrainData]
	if m == nil || m.err != nil {
		return nil, nil
	}
	data, err := sim.ParseTrainData([]byte(m.Event.(*protocol.TrainData).Text))
	if err != nil {
		return nil, problem("the train data cannot be read").at("text").want("the text of a train.json", err)
	}
	return data, nil
}

func (j *judge) judgeTrainData() {
	w, m := j.watcher, j.watcher.first[tagTrainData]
	snapshotFirst := slices.ContainsFunc([]*message{w.first[tagRails], w.first[tagTrains]}, func(s *message) bool {
		return s != nil && (m == nil || s.index < m.index)
	})
	switch data, unreadable := w.trainData(); {
	case !j.native():
		j.skip(ruleTrainData, "this wire carries no train data")
	case m == nil && !j.failed(ruleFrames) && (snapshotFirst || w.failedToBring(w.handshake, nil)):
		j.fail(ruleTrainData, problem("the train data never came%s", w.strays.Clause()).want(trainDataFirst, "none"))
	case data == nil:
		j.fail(ruleTrainData, unreadable)
	default:
		if snapshotFirst {
			j.fail(ruleTrainData, problem("the train data came too late").want(trainDataFirst, "a snapshot first"))
		}
		if j.data == nil && data.Unmodelled() != nil {
			j.unmodelled = data.Unmodelled()
		} else if j.data == nil {
			j.data = data
			j.warnings = append(j.warnings, data.Warnings()...)
		}
		j.pass(ruleTrainData, "%s, before the snapshots", text.Plural(len(data.CarTypes()), "car type"))
	}
}

func (j *judge) judgeEvents() {
	for _, kind := range j.watcher.strays {
		switch _, ofJoin := ruleOfTag[kind.Nearest]; {
		case !kind.Mistake():
			j.warn("skipped %s", kind)
		case kind.Misspelt && kind.Nearest == kind.Tag:
			j.fail(ruleEvents, problem("clients skip %s", kind).at("id").want("an event", "a reply"))
		case kind.Misspelt && !ofJoin:
			j.fail(ruleEvents, problem("clients skip %s", kind).at("tag").want(kind.Nearest, strconv.Quote(kind.Tag)))
		}
	}
	events, tags := j.watcher.ordered(), map[string]bool{}
	for _, event := range events {
		tags[event.Tag()] = true
	}
	if len(events) > 0 {
		j.pass(ruleEvents, "%s of %s decoded", text.Plural(len(events), "event"), text.Plural(len(tags), "kind"))
	}
}
