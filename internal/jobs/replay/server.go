package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

// Server plays a recording to each client that joins, from its start, on either wire.
type Server struct {
	// Data is the recording's train data, or nil.
	Data *sim.TrainData

	input    playback.Input
	tickTime time.Duration
	log      func(string)

	open      context.Context
	stop      func()
	listeners []*wire.Listener
	clients   sync.WaitGroup
}

// InputsToServe is playback.Inputs, but needs no train data, which a client on the game's wire has itself.
func InputsToServe(path string) ([]playback.Input, error) {
	inputs, err := playback.Inputs(path, playback.Options{})
	if errors.Is(err, session.ErrNoTrainData) {
		return playback.Inputs(path, playback.Options{OrderOnly: true})
	}
	return inputs, err
}

// NewServer makes sure that the input has a world to start from. log may be called from several goroutines.
func NewServer(input playback.Input, tps float64, log func(string)) (*Server, error) {
	s := &Server{input: input, tickTime: time.Duration(float64(time.Second) / tps), log: log}
	if input.IsPipe() {
		return nil, fmt.Errorf("%s is a pipe, which cannot be read again for each client", input.Path)
	}
	if err := input.Read(nil, s.findStart); err != nil {
		return nil, fmt.Errorf("%s: %w", input.Path, err)
	}
	s.open, s.stop = context.WithCancel(context.Background())
	return s, nil
}

func (s *Server) findStart(source recording.Source) error {
	for record, err := range recording.All(source) {
		switch {
		case err != nil:
			return err
		case record.Kind == recording.KindTrainData:
			s.Data = record.Data
		case record.Kind == recording.KindLoad:
			return nil
		case record.Kind == recording.KindCheckpoint:
			s.Data = record.Checkpoint.Data()
			if s.Data == nil {
				return errors.New("it has no world to send, since only order was checked")
			}
			return s.Data.Unmodelled()
		}
	}
	return errors.New("it has no snapshot to start from")
}

// Listen serves one more wire, and returns the URL that clients use.
func (s *Server) Listen(url string) (string, error) {
	address, err := wire.ParseAddress(url)
	if err != nil {
		return "", err
	}
	listener, err := wire.Listen(address, s.Accept)
	if err != nil {
		return "", err
	}
	s.listeners = append(s.listeners, listener)
	return listener.Address().String(), nil
}

// Accept serves a connection until its client leaves or the server closes. It does not block.
func (s *Server) Accept(conn wire.Conn) {
	ctx, leave := context.WithCancel(s.open)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	c := &client{Server: s, conn: conn}
	s.clients.Go(func() {
		defer leave()
		for frame, err := conn.ReadFrame(); err == nil; frame, err = conn.ReadFrame() {
			if message, id, err := conn.Encoding().DecodeRequest(frame); err == nil {
				c.answer(ctx, request{message, id})
			}
		}
	})
}

// Close drops every connection and waits for their goroutines.
func (s *Server) Close() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	s.stop()
	s.clients.Wait()
}

type request struct {
	protocol.Request
	id int32
}

// client is one connection. It stays open after the end, so that a client under a debugger keeps its world.
type client struct {
	*Server
	conn wire.Conn

	// mu is held while a record is played, or a request answered.
	mu     sync.Mutex
	cursor *recording.Cursor
	// recorded is the recording's latest snapshot since the join.
	recorded reconcile.Snapshot
	// joined is set once the first snapshot has gone out, and tick is the newest since.
	joined bool
	tick   uint32
	// The handshake and the early events wait for that snapshot, and asked for a later one.
	early     []protocol.Message
	handshake request
	asked     []request
}

func (c *client) serve(ctx context.Context) {
	err := c.input.Read(nil, func(source recording.Source) error { return c.play(ctx, source) })
	if err != nil {
		c.log(fmt.Sprintf("the recording ends early, at tick %d: %v", c.tick, err))
	} else if ctx.Err() == nil {
		c.log(fmt.Sprintf("a client has been sent all of the recording, to tick %d", c.tick))
	}
}

// play ends where the recorded connection did. The replica follows along, to answer requests for a snapshot.
func (c *client) play(ctx context.Context, source recording.Source) error {
	c.cursor = recording.NewCursor(nil, recording.Options{OrderOnly: c.Data == nil || c.Data.Unmodelled() != nil})
	ticks := time.NewTicker(c.tickTime)
	defer ticks.Stop()
	for record, err := range recording.All(source) {
		if err != nil || (c.joined && record.Kind == recording.KindDisconnect) {
			return err
		}
		if _, isBundle := record.Message.(*protocol.TickDiffBundle); isBundle && c.joined {
			select {
			case <-ticks.C:
			case <-ctx.Done():
				return nil
			}
		}
		if err := c.take(record); err != nil {
			return err
		}
	}
	return nil
}

func (c *client) take(record recording.Record) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch err := c.cursor.Feed(record); {
	case err != nil:
		return err
	case record.Kind == recording.KindMessage && !c.joined:
		c.early = append(c.early, record.Message)
	case record.Kind == recording.KindMessage:
		c.send(record.Message)
	case c.joined && record.Snapshot.Complete():
		c.recorded = record.Snapshot
		c.sendSnapshot()
	case record.Kind == recording.KindLoad:
		c.join(record.Snapshot)
	case record.Kind == recording.KindCheckpoint && !c.joined:
		for _, event := range c.cursor.Replica().Pending() {
			c.early = append(c.early, event)
		}
		c.join(playback.SnapshotOf(c.cursor.Replica()))
	}
	return nil
}

func (c *client) join(snapshot reconcile.Snapshot) {
	if c.Data != nil && c.conn.Encoding() == protocol.CBOR {
		c.send(&protocol.TrainData{Text: c.Data.Text()})
	}
	c.send(snapshot.Rails)
	c.send(snapshot.Trains)
	c.reply(c.handshake, &protocol.HandshakeReply{Accepted: &protocol.Player{ID: 1, Seat: -1}})
	c.joined, c.tick = true, snapshot.Trains.ServerTick
	for _, event := range c.early {
		c.send(event)
	}
}

// send leaves out the events of which a recording keeps only the tag.
func (c *client) send(event protocol.Message) {
	if bundle, isBundle := event.(*protocol.TickDiffBundle); isBundle {
		c.tick = bundle.ServerTick
	}
	if _, unknown := event.(*protocol.Unknown); !unknown {
		_ = c.conn.WriteFrame(c.conn.Encoding().EncodeEvent(event)) // the reader notices that the client has gone
	}
}

func (c *client) reply(r request, body protocol.Message) {
	_ = c.conn.WriteFrame(c.conn.Encoding().EncodeCall(r.Tag(), r.id, body))
}

// answer gives the queries of a join empty replies, and refuses what would change the world.
func (c *client) answer(ctx context.Context, r request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, isHandshake := r.Request.(*protocol.Handshake)
	isQuery := func(query protocol.Request) bool { return query.Tag() == r.Tag() }
	switch {
	case isHandshake && c.handshake.Request == nil:
		c.handshake = r
		c.clients.Go(func() { c.serve(ctx) })
	case c.joined && (&recording.Frame{Tag: r.Tag()}).AsksForSnapshot():
		c.asked = append(c.asked[max(0, len(c.asked)-1):], r)
		c.sendSnapshot()
	case slices.ContainsFunc(protocol.JoinQueries(), isQuery):
		c.reply(r, r.NewReply())
	case r.NewReply() != nil && c.conn.Encoding() == protocol.CBOR:
		refusal := &protocol.ErrorReply{Text: "this server plays a recording, which no request can change"}
		_ = c.conn.WriteFrame(protocol.CBOR.EncodeCall(refusal.Tag(), r.id, refusal))
	}
}

// sendSnapshot answers from the replica. After a desync only the recorded server knew its state, so the answer waits
// for a snapshot of that server's.
func (c *client) sendSnapshot() {
	snapshot, replica := c.recorded, c.cursor.Replica()
	switch {
	case len(c.asked) == 0 || replica == nil:
		return
	case replica.World() != nil && !replica.Halted():
		snapshot = playback.SnapshotOf(replica)
	case !snapshot.Complete() || snapshot.Trains.ServerTick <= replica.LastGoodTick():
		return
	}
	for _, r := range c.asked {
		if _, wantsRails := r.Request.(*protocol.GetRailSnapshot); wantsRails {
			c.reply(r, snapshot.Rails)
		} else {
			c.reply(r, snapshot.Trains)
		}
	}
	c.asked = nil
}
