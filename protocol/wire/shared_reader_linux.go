package wire

import (
	"cmp"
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
)

// sharedReader is one goroutine that reads many parked sockets.
type sharedReader struct {
	epoll   int
	sockets map[int32]*movableSocket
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
		all.running = slices.Insert(all.running, 0, &sharedReader{epoll, map[int32]*movableSocket{}})
		go all.running[0].run()
	}
	r := all.running[0]
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(s.descriptor)}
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

func (r *sharedReader) run() {
	events := make([]unix.EpollEvent, socketsPerReader)
	var ready []*movableSocket
	for parked := 1; parked > 0; {
		count, _ := unix.EpollWait(r.epoll, events, idleMillis) // only a signal makes it fail
		ready, parked = r.lookUp(events[:max(count, 0)], ready[:0])
		for _, s := range ready {
			s.serve()
		}
		if parked >= gatherFrom && len(ready) < gatherFrom {
			_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(gatherTime))), nil) // time.Sleep takes 1 ms at least
		}
	}
}

// lookUp appends the sockets of the events, and returns how many are parked. With none, the reader is closed.
func (r *sharedReader) lookUp(events []unix.EpollEvent, ready []*movableSocket) ([]*movableSocket, int) {
	all := &sharedReaders
	all.Lock()
	defer all.Unlock()
	for _, event := range events {
		if s := r.sockets[event.Fd]; s != nil {
			ready = append(ready, s)
		}
	}
	if len(r.sockets) == 0 {
		all.running = slices.DeleteFunc(all.running, func(other *sharedReader) bool { return other == r })
		_ = unix.Close(r.epoll)
	}
	return ready, len(r.sockets)
}
