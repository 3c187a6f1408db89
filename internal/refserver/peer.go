package refserver

import (
	"context"
	"sync"
	"time"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

const (
	// A reader is dropped once it is behind by this many frames and bytes, or by the hard limit alone.
	maxBacklogFrames = 1000
	maxBacklogBytes  = 4 << 20
	hardBacklogBytes = 4 * protocol.MaxMessageBytes
	// A client is served this many requests a tick, and dropped once it has more than these waiting.
	requestsPerTick    = 64
	maxWaitingRequests = 4096
	maxWaitingBytes    = 4 * protocol.MaxRequestBytes

	handshakeTimeout = 30 * time.Second
)

// peer is one connection. It has a goroutine each way, so a slow client holds up nobody else.
type peer struct {
	conn           wire.Conn
	open           context.Context
	close          context.CancelFunc
	handshakeTimer *time.Timer
	// These belong to the inbox's lock.
	waiting, waitingBytes int
	// These belong to the server's lock.
	client *world.Client // nil until it has joined
	gone   bool

	// wake tells the writer of new frames, and drained tells that it has written all that it had.
	wake, drained chan struct{}

	mu                    sync.Mutex
	queue                 [][]byte
	backlog, backlogBytes int
}

// Accept serves a connection that is already open, and closes it when the client leaves or the server closes. It does
// not block. It needs no listener, so a server can run on in-memory connections in virtual time.
func (s *Server) Accept(conn wire.Conn) {
	p := &peer{conn: conn, wake: make(chan struct{}, 1), drained: make(chan struct{}, 1)}
	p.open, p.close = context.WithCancel(s.open)
	context.AfterFunc(p.open, func() { _ = conn.Close() })
	s.accepting.Lock()
	defer s.accepting.Unlock()
	if !p.IsClosed() {
		p.handshakeTimer = time.AfterFunc(handshakeTimeout, p.close)
		s.tasks.Go(p.writeAll)
		s.tasks.Go(func() { s.readAll(p) })
	}
}

func (s *Server) readAll(p *peer) {
	rank, introduced := 0, false
	for frame, err := p.conn.ReadFrame(); err == nil; frame, err = p.conn.ReadFrame() {
		r := request{peer: p, bytes: len(frame)}
		r.message, r.id, r.err = p.Encoding().DecodeRequest(frame)
		if handshake, ok := r.message.(*protocol.Handshake); ok {
			introduced = true
			if s.config.Rank != nil {
				rank = s.config.Rank(handshake.Identity)
			}
		}
		r.rank = rank
		ignored := introduced && r.err != nil && isUnmodelled(p.Encoding(), frame)
		// A player's join brings one of these for every block, which is far more than the inbox takes.
		if state, ok := r.message.(*protocol.RequestBlockState); ok && introduced && r.err == nil {
			s.world.RequestBlockState(state.Position)
		} else if step, ok := r.message.(*protocol.Step); ok && r.err == nil {
			s.step(r, step.Ticks)
		} else if !ignored && !s.inbox.put(r) {
			break
		}
		s.serveIfStepped()
	}
	p.handshakeTimer.Stop()
	// In this order, a client that has seen the connection close cannot come back to find its identity in use.
	s.inbox.put(request{peer: p, rank: rank, left: true})
	s.serveIfStepped()
	p.close()
}

// Encoding, Send, IsClosed and Backlog make a peer a world.Link.
func (p *peer) Encoding() protocol.Encoding { return p.conn.Encoding() }

func (p *peer) IsClosed() bool { return p.open.Err() != nil }

func (p *peer) Send(frame []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.backlog, p.backlogBytes = p.backlog+1, p.backlogBytes+len(frame)
	if p.backlogBytes > hardBacklogBytes || (p.backlog > maxBacklogFrames && p.backlogBytes > maxBacklogBytes) {
		p.close()
	}
	if !p.IsClosed() {
		p.queue = append(p.queue, frame)
		signal(p.wake)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (p *peer) writeAll() {
	defer signal(p.drained)
	defer p.close()
	var batch [][]byte
	for {
		select {
		case <-p.open.Done():
			return
		case <-p.wake:
		}
		p.mu.Lock()
		batch, p.queue = p.queue, batch[:0]
		p.mu.Unlock()
		for i, frame := range batch {
			if p.conn.WriteFrame(frame) != nil {
				return
			}
			batch[i] = nil
			p.mu.Lock()
			p.backlog, p.backlogBytes = p.backlog-1, p.backlogBytes-len(frame)
			p.mu.Unlock()
		}
		signal(p.drained)
	}
}

func (p *peer) Backlog() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.IsClosed() || p.backlog == 0 {
		return nil
	}
	return p.drained
}

// isUnmodelled reports whether a frame is mining or crafting. The game answers neither and no train depends on them,
// but any real player's packet log is full of them, so they are taken in silence and not refused as unknown.
func isUnmodelled(encoding protocol.Encoding, frame []byte) bool {
	head, err := encoding.Decode(frame, nil)
	return err == nil && (head.Tag() == "va:mining" || head.Tag() == "va:oneClickCraft")
}
