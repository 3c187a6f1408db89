package wire

import (
	"bytes"
	"cmp"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Another reader starts when each has this many sockets. One core is always left to the bots that act.
	socketsPerReader = 256
	// Waking for each socket of a broadcast would cost more than reading it. So a reader with gatherFrom sockets or
	// more lets frames gather for a moment, once it has caught up. Their times are late by that much at most.
	gatherFrom = 64
	gatherTime = 200 * time.Microsecond
	// idleMillis is how soon a reader ends after its last socket has left.
	idleMillis = 100
	// recentReads is how many different reads a reader knows again.
	recentReads = 16
	// hangUps are left to the socket's own goroutine, since a socket gives its error only once.
	hangUps = unix.EPOLLRDHUP | unix.EPOLLHUP | unix.EPOLLERR
)

// sharedReader is one goroutine that reads many parked sockets.
type sharedReader struct {
	epoll   int
	sockets map[int32]*movableSocket
	buffer  [maxReadAhead]byte
	recent  []*[]byte // newest first
}

// sharedReaders also guards the sockets of each.
var sharedReaders struct {
	sync.Mutex
	running []*sharedReader
}

// addToSharedReader returns nil if the system refuses.
func addToSharedReader(s *movableSocket) *sharedReader {
	all := &sharedReaders
	all.Lock()
	defer all.Unlock()
	slices.SortFunc(all.running, func(a, b *sharedReader) int { return cmp.Compare(len(a.sockets), len(b.sockets)) })
	count := len(all.running)
	if count == 0 || (len(all.running[0].sockets) >= socketsPerReader && count < runtime.GOMAXPROCS(0)-1) {
		epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
		if err != nil {
			return nil
		}
		all.running = slices.Insert(all.running, 0, &sharedReader{epoll: epoll, sockets: map[int32]*movableSocket{}})
		go all.running[0].run()
	}
	r := all.running[0]
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET | hangUps, Fd: int32(s.descriptor)}
	if unix.EpollCtl(r.epoll, unix.EPOLL_CTL_ADD, s.descriptor, &event) != nil {
		return nil
	}
	r.sockets[event.Fd] = s
	return r
}

func (r *sharedReader) remove(s *movableSocket) {
	sharedReaders.Lock()
	defer sharedReaders.Unlock()
	_ = unix.EpollCtl(r.epoll, unix.EPOLL_CTL_DEL, s.descriptor, nil) // it was added, and is open
	delete(r.sockets, int32(s.descriptor))
}

// UnparkAll gives every parked connection of the process back to its own goroutine.
func UnparkAll() {
	var parked []*movableSocket
	sharedReaders.Lock()
	for _, r := range sharedReaders.running {
		parked = slices.AppendSeq(parked, maps.Values(r.sockets))
	}
	sharedReaders.Unlock()
	for _, s := range parked {
		s.countCall(0)
	}
}

func (r *sharedReader) run() {
	events, ready := make([]unix.EpollEvent, socketsPerReader), make([]*movableSocket, socketsPerReader)
	for parked := 1; parked > 0; {
		count, _ := unix.EpollWait(r.epoll, events, idleMillis) // only a signal makes it fail
		count = max(count, 0)
		parked = r.lookUp(events[:count], ready)
		for i, s := range ready[:count] {
			if s != nil {
				r.serve(s, events[i].Events&hangUps != 0)
			}
		}
		if parked >= gatherFrom && count < gatherFrom {
			_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(gatherTime))), nil) // time.Sleep takes 1 ms at least
		}
	}
}

// lookUp finds the sockets of the events, and returns how many are parked. With none, the reader is closed.
func (r *sharedReader) lookUp(events []unix.EpollEvent, ready []*movableSocket) int {
	all := &sharedReaders
	all.Lock()
	defer all.Unlock()
	for i, event := range events {
		ready[i] = r.sockets[event.Fd]
	}
	if len(r.sockets) == 0 {
		all.running = slices.DeleteFunc(all.running, func(other *sharedReader) bool { return other == r })
		_ = unix.Close(r.epoll)
	}
	return len(r.sockets)
}

// serve reads a socket once. It stays parked if it got just what another socket has had, and has no more.
func (r *sharedReader) serve(s *movableSocket, hungUp bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reader != r {
		return
	}
	if hungUp {
		s.unpark()
		return
	}
	n, errno := receive(uintptr(s.descriptor), r.buffer[:])
	if errno == unix.EAGAIN {
		return
	}
	var known bool
	if n > 0 {
		read := notedRead{at: time.Since(processStart)}
		read.bytes, known = r.keep(r.buffer[:n])
		s.noted = append(s.noted, read)
	}
	if !known || n == len(r.buffer) || len(s.noted) == maxNoted {
		s.unpark()
	}
}

// keep returns a copy of a read that never changes, and whether it had one already.
func (r *sharedReader) keep(read []byte) (kept *[]byte, known bool) {
	for _, recent := range r.recent {
		if bytes.Equal(*recent, read) {
			return recent, true
		}
	}
	kept = new(bytes.Clone(read))
	r.recent = slices.Insert(r.recent[:min(len(r.recent), recentReads-1)], 0, kept)
	return kept, false
}
