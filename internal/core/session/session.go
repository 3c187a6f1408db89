// Package session turns the bytes of somebody else's connection, tapped or captured, into the records of a recording,
// and says whose fault it is when the client gives up.
package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/core/stray"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

const (
	// maxKeptBytes is the largest request or reply whose content is kept, and the most of a refused frame.
	maxKeptBytes = 1 << 20
	// maxAwaited bounds the requests that are remembered for their replies. Some never get one.
	maxAwaited = 4096
)

// Side is one end of a connection.
type Side int

// The two sides.
const (
	Client Side = iota
	Server
)

// ErrNoTrainData is why a connection cannot be checked that did not bring its train data.
var ErrNoTrainData = errors.New("the server sent no train data; pass --train-data, or --verify order")

// Options configures a Session.
type Options struct {
	// Data takes the place of the train data that the server sends.
	Data      *sim.TrainData
	OrderOnly bool
	Skips     []protocol.SkipRule
	// Emit gets each record, and may keep it. There is no header among them.
	Emit func(recording.Record)
}

// Session reads one connection on either wire, from its first byte. It is not safe for concurrent use.
type Session struct {
	// Greeted is set once the client has sent the game's handshake, and Joined once it has been sent a world.
	Greeted, Joined bool
	// AwaitsSnapshot is set while the client has asked for a world, and not been sent it.
	AwaitsSnapshot bool
	// Ended is set once the session reads no more.
	Ended bool
	// Err says why the rest of the connection cannot be checked. A bad frame is no error, but an incident. If the
	// server turned the player away, it is a protocol.Rejection.
	Err error

	options Options
	sides   [2]frames
	at      time.Time
	// awaited is the requests that have a reply, by id.
	awaited map[int32]protocol.Request

	// clientLost is set once what the client sends cannot be cut into frames.
	answered, clientLost bool

	snapshot reconcile.Snapshot
	// held is the events that came while the client waited for a snapshot, and may be newer than that.
	held   []recording.Record
	newest uint32
}

// New returns a session that has seen nothing.
func New(options Options) *Session {
	return &Session{
		options: options, sides: [2]frames{{side: Client}, {side: Server}},
		awaited: map[int32]protocol.Request{}, AwaitsSnapshot: true,
	}
}

// Write takes the next bytes that a side sent, however they are cut. It does not keep them.
func (s *Session) Write(from Side, at time.Time, data []byte) {
	f, take := &s.sides[from], [...]func([]byte){Client: s.takeRequest, Server: s.takeFrame}[from]
	if s.Ended || (from == Client && s.clientLost) {
		return
	}
	s.at = at
	f.unread.Write(data)
	for !s.Ended {
		frame, err := f.next()
		if err != nil {
			s.stopReading(from, err)
		}
		if frame == nil {
			return
		}
		take(frame)
	}
}

func (s *Session) stopReading(from Side, err error) {
	_, isClose := errors.AsType[closed](err)
	switch {
	case isClose:
		s.end(from, ", with "+err.Error())
	case errors.Is(err, ErrCompressed), errors.Is(err, ErrNoUpgrade):
		s.Ended, s.Err = true, err
	case from == Client:
		s.clientLost = true
	default:
		s.refuse(s.sides[Server].unread.Bytes(), fmt.Errorf("bad frame: %w", err))
	}
}

// Close says that a side has ended the connection. Only the first end counts.
func (s *Session) Close(by Side, at time.Time) {
	s.at = at
	s.end(by, "")
}

func (s *Session) end(by Side, how string) {
	record := recording.Record{Kind: recording.KindDisconnect}
	if by == Server {
		record.Reason = "the server closed the connection" + how
	}
	if !s.Ended {
		s.Ended = true
		s.emit(record)
	}
}

func (s *Session) emit(record recording.Record) {
	record.Time = cmp.Or(record.Time, s.at)
	s.options.Emit(record)
}

// frame is the form in which a frame is recorded. Of a secret it keeps only the length.
func (s *Session) frame(from Side, tag string, id int32, data []byte, keep bool) *recording.Frame {
	frame := &recording.Frame{Tag: tag, ID: id, Size: len(data), Encoding: s.sides[from].encoding()}
	if keep && len(data) <= maxKeptBytes {
		frame.Data = secret.Blank(data, tag)
	}
	return frame
}

func (s *Session) takeRequest(data []byte) {
	encoding := s.sides[Client].encoding()
	request, id, _ := encoding.DecodeRequest(data) // a real client sends much that trainbot does not know
	var tag string
	if request != nil {
		tag = request.Tag()
	} else if envelope, err := encoding.Decode(data, nil); err == nil {
		tag = secret.Hide(envelope.Tag())
	}
	if request != nil && request.NewReply() != nil && len(s.awaited) < maxAwaited {
		s.awaited[id] = request
	}
	// The identity is all that it takes to join as a player, and whatever comes before it may be a login.
	keep := s.Greeted && tag != ""
	if hello, is := request.(*protocol.Handshake); is {
		secret.AddSent(hello.Identity[strings.IndexByte(hello.Identity, ':')+1:])
		s.Greeted, keep = true, false
	}
	frame := s.frame(Client, tag, id, data, keep)
	s.AwaitsSnapshot = s.AwaitsSnapshot || frame.AsksForSnapshot()
	s.emit(recording.Record{Kind: recording.KindRequest, Frame: frame})
}

func (s *Session) takeFrame(data []byte) {
	envelope, err := s.sides[Server].encoding().Decode(data, s.options.Skips)
	if err == nil && envelope.Event == nil {
		err = s.takeReply(envelope)
	} else if err == nil {
		err = s.takeEvent(stray.WithoutSecrets(envelope).Event)
	}
	if err != nil {
		s.refuse(data, err)
	} else if s.snapshot.Complete() && (s.Joined || s.answered || s.options.Data != nil) {
		s.load()
	}
}

// refuse ends the session, since what follows a bad frame cannot be trusted.
func (s *Session) refuse(data []byte, err error) {
	frame := s.frame(Server, "", 0, data[:min(len(data), maxKeptBytes)], s.Greeted)
	incident := &reconcile.Incident{
		Kind: reconcile.KindProtocol, Detail: secret.Hide(err.Error()), Diff: []reconcile.Difference{},
	}
	if s.Joined {
		incident.FirstBadTick = s.newest + 1
	}
	s.Ended = true
	s.emit(recording.Record{Kind: recording.KindRefused, Frame: frame, Reason: incident.Detail})
	s.emit(recording.Record{Kind: recording.KindIncident, Incident: incident})
}

func (s *Session) takeReply(envelope protocol.Envelope) error {
	request := s.awaited[envelope.ID]
	delete(s.awaited, envelope.ID)
	tag, keep := secret.Hide(envelope.Tag()), false
	var err error
	switch request.(type) {
	case nil:
	case *protocol.Handshake, *protocol.GetRailSnapshot, *protocol.GetTrainSnapshots:
		tag, err = request.Tag(), s.takeWorld(envelope, request.NewReply())
	default:
		// The answers to the queries of a join are about other players too.
		isQuery := func(query protocol.Request) bool { return query.Tag() == request.Tag() }
		tag, keep = request.Tag(), !slices.ContainsFunc(protocol.JoinQueries(), isQuery)
	}
	frame := s.frame(Server, tag, envelope.ID, envelope.Frame(), keep)
	s.emit(recording.Record{Kind: recording.KindReply, Frame: frame})
	return err
}

// takeWorld reads the replies that a client needs for its world.
func (s *Session) takeWorld(envelope protocol.Envelope, reply protocol.Message) error {
	err := envelope.DecodeReply(reply)
	if _, refused := errors.AsType[*protocol.ErrorReply](err); refused {
		return nil
	} else if err != nil {
		return err
	}
	if !s.snapshot.Take(reply) && !s.Joined {
		s.Err = protocol.Refusal(reply) // the client may try again on the same connection
		s.answered = s.Err == nil
	}
	return nil
}

func (s *Session) takeEvent(event protocol.Message) error {
	switch e := event.(type) {
	case *protocol.Unread, *protocol.BadEvent:
		return nil
	case *protocol.TrainData:
		return s.takeTrainData(e.Text)
	case *protocol.Notification:
		e.MessageID = secret.Hide(e.MessageID)
	case *protocol.TickDiffBundle:
		s.newest = max(s.newest, e.ServerTick)
	case *protocol.RailNode, *protocol.RailNodeRemoved,
		*protocol.RailConnectionCreated, *protocol.RailConnectionRemoved:
		if s.Joined {
			s.snapshot = reconcile.Snapshot{}
		}
	}
	if s.AwaitsSnapshot && s.snapshot.Take(event) {
		return nil // one that nobody asked for is the replica's to judge
	}
	record := recording.Record{Kind: recording.KindMessage, Time: s.at, Message: event}
	if s.AwaitsSnapshot && len(s.held) < buffer.DefaultLimit {
		s.held = append(s.held, record)
	}
	if s.Joined {
		s.emit(record)
	}
	return nil
}

func (s *Session) takeTrainData(text string) (err error) {
	if s.options.Data != nil || s.options.OrderOnly {
		return nil
	}
	s.options.Data, err = sim.ParseTrainData([]byte(text))
	if err != nil {
		return fmt.Errorf("the server's train data: %w", err)
	}
	return nil
}

// load starts afresh where the client does. At a resync that may ask for the trains alone, so the rails are kept until
// an event changes them.
func (s *Session) load() {
	snapshot, resync := s.snapshot, s.Joined
	switch {
	case resync:
		snapshot.Rails = snapshot.Rails.At(snapshot.Trains)
		s.emit(recording.Record{Kind: recording.KindReference, Snapshot: snapshot})
	case s.options.OrderOnly:
	case s.options.Data == nil:
		s.Ended, s.Err = true, ErrNoTrainData
		return
	default:
		s.emit(recording.Record{Kind: recording.KindTrainData, Data: s.options.Data})
	}
	held := s.held
	s.Joined, s.AwaitsSnapshot = true, false
	s.held, s.snapshot.Trains, s.newest = nil, nil, snapshot.Trains.ServerTick
	s.emit(recording.Record{Kind: recording.KindLoad, Snapshot: snapshot})
	for _, record := range held {
		event, ordered := record.Message.(protocol.Ordered)
		if !resync || (ordered && buffer.NewTickUnifiedID(event.Order()) > snapshot.Watermark()) {
			_ = s.takeEvent(record.Message) // only train data can fail, and that is never held
		}
	}
}
