package server

import (
	"sync"
	"sync/atomic"
	"time"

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
	conn         wire.Conn
	unintroduced *time.Timer
	sent, read   atomic.Int64
	// These belong to the inbox's lock.
	waiting, waitingBytes int
	// These belong to the server's lock.
	player *player
	seat   int
	gone   bool

	wake chan struct{}

	mu                    sync.Mutex
	queue                 [][]byte
	backlog, backlogBytes int
	closed                bool
}

// Accept serves a connection that is already open, and closes it when the client leaves or the server closes. It does
// not block. It needs no listener, so a server can run on in-memory connections in virtual time.
func (s *Server) Accept(conn wire.Conn) {
	p := &peer{conn: conn, wake: make(chan struct{}, 1)}
	p.unintroduced = time.AfterFunc(handshakeTimeout, p.close)
	admitted := s.inbox.admit(p, func() {
		s.tasks.Go(p.writeAll)
		s.tasks.Go(func() { s.readAll(p) })
	})
	if !admitted {
		p.unintroduced.Stop()
		p.close()
	}
	s.noteActivity()
}

func (s *Server) noteActivity() {
	if s.config.OnActivity != nil {
		s.config.OnActivity()
	}
}

func (s *Server) readAll(p *peer) {
	rank := 0
	for {
		frame, err := p.conn.ReadFrame()
		if err != nil {
			break
		}
		r := request{peer: p, arrived: time.Now(), bytes: len(frame)}
		r.message, r.id, r.err = p.conn.Encoding().DecodeRequest(frame)
		if handshake, ok := r.message.(*protocol.Handshake); ok && s.config.Rank != nil {
			rank = s.config.Rank(handshake.Identity)
		}
		if r.rank = rank; !s.inbox.put(r) {
			break
		}
		p.read.Add(1)
		s.noteActivity()
	}
	p.unintroduced.Stop()
	p.close()
	s.inbox.dismiss(request{peer: p, rank: rank, left: true})
	s.noteActivity()
}

func (p *peer) send(frame []byte) {
	p.mu.Lock()
	p.backlog, p.backlogBytes = p.backlog+1, p.backlogBytes+len(frame)
	behind := p.backlogBytes > hardBacklogBytes || (p.backlog > maxBacklogFrames && p.backlogBytes > maxBacklogBytes)
	closed := p.closed
	if !closed {
		p.queue = append(p.queue, frame)
	}
	p.mu.Unlock()
	p.sent.Add(1)
	if behind && !closed {
		p.close()
	}
	p.signal()
}

func (p *peer) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *peer) writeAll() {
	var batch [][]byte
	for range p.wake {
		p.mu.Lock()
		batch, p.queue = p.queue, batch[:0]
		closed := p.closed
		p.mu.Unlock()
		if closed {
			return
		}
		for i, frame := range batch {
			if p.conn.WriteFrame(frame) != nil {
				p.close()
				return
			}
			batch[i] = nil
			p.mu.Lock()
			p.backlog, p.backlogBytes = p.backlog-1, p.backlogBytes-len(frame)
			p.mu.Unlock()
		}
	}
}

func (p *peer) close() {
	p.mu.Lock()
	p.closed, p.queue = true, nil
	p.mu.Unlock()
	_ = p.conn.Close()
	p.signal()
}

func (p *peer) isClosed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closed
}
