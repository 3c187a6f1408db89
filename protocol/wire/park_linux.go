package wire

import (
	"net"
	"time"
)

const (
	// maxNoted is the most reads that wait for one connection. A busier one is better off with its own goroutine.
	maxNoted = 128
	// Parked connections wake in this many groups, since waking a thread costs more than a batch does.
	wakeGroups = 10
)

var processStart = time.Now()

// parking is what a socket has received while it was parked.
type parking struct {
	// noted belongs to the socket's lock, and the rest to the goroutine that calls ReadFrame.
	noted, batch []notedRead
	next         int
	wake         *time.Timer
	batchAt      time.Time
	readThrough  func(time.Time)
}

// notedRead is the bytes of one read, which all the sockets that got the same have in common.
type notedRead struct {
	bytes *[]byte
	at    time.Duration // since processStart
}

func (c *socketConn) allowParking() {
	if socket, plain := c.in.stream.(*net.TCPConn); plain {
		c.in.stream = &movableSocket{Conn: socket, polled: socket}
	}
}

func (c *socketConn) Park(readThrough func(time.Time)) {
	s, movable := c.in.stream.(*movableSocket)
	if !movable || c.in.parked != nil || c.in.early != nil || c.in.err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parking = parking{wake: time.NewTimer(ParkDelay), batchAt: time.Now(), readThrough: readThrough}
	if s.leavePoller() {
		c.in.parked = s
	}
}

func (c *socketConn) Arrival() (at time.Time, more bool) {
	if c.in.parked == nil {
		return time.Now(), false
	}
	s := c.in.stream.(*movableSocket)
	if s.next == 0 { // the frame had been read before Park
		return s.batchAt, len(c.in.unread) > 0
	}
	return processStart.Add(s.batch[s.next-1].at), len(c.in.unread) > 0 || s.next < len(s.batch)
}

// fill gives r the next noted read, or else its socket back.
func (s *movableSocket) fill(r *reader) {
	for s.next == len(s.batch) {
		r.idle()
		s.readThrough(s.batchAt)
		if polled := s.awaitBatch(); polled != nil {
			s.readThrough(time.Time{})
			r.parked = nil
			r.watchSocket(polled)
			return
		}
	}
	r.add(*s.batch[s.next].bytes)
	s.next++
}

// awaitBatch returns the socket if it is no longer parked, and has nothing noted.
func (s *movableSocket) awaitBatch() polledSocket {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.batch)
	if s.reader != nil {
		offset := time.Duration(s.descriptor%wakeGroups) * ParkDelay / wakeGroups
		s.wake.Reset(ParkDelay - (time.Since(processStart)+offset)%ParkDelay)
		s.mu.Unlock()
		<-s.wake.C
		s.mu.Lock()
	}
	s.batch, s.noted, s.next, s.batchAt = s.noted, s.batch[:0], 0, time.Now()
	if s.reader == nil && len(s.batch) == 0 {
		return s.polled
	}
	return nil
}
