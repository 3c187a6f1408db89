package refserver

import (
	"slices"
	"sync"
	"time"

	"example.com/trainbot/protocol"
)

// request is something that a peer sent, or the news that it has left.
type request struct {
	peer    *peer
	id      int32
	message protocol.Request
	err     error
	left    bool
	bytes   int
	rank    int
	arrived time.Time
}

// inbox is the one queue that the requests of all connections share.
type inbox struct {
	mu       sync.Mutex
	requests []request
}

// put reports whether the peer is still within its limits.
func (in *inbox) put(r request) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	r.peer.waiting, r.peer.waitingBytes = r.peer.waiting+1, r.peer.waitingBytes+r.bytes
	r.arrived = time.Now()
	in.requests = append(in.requests, r)
	return r.peer.waiting <= maxWaitingRequests && r.peer.waitingBytes <= maxWaitingBytes
}

// take returns the requests that had arrived by a time, but only so many of each peer, so that a flood from one cannot
// hold up the tick. It reports whether any were left for that reason.
func (in *inbox) take(arrivedBy time.Time) (taken []request, more bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	served := map[*peer]int{}
	in.requests = slices.DeleteFunc(in.requests, func(r request) bool {
		hadItsShare := served[r.peer] >= requestsPerTick
		more = more || hadItsShare
		if r.arrived.After(arrivedBy) || (hadItsShare && !r.left) {
			return false
		}
		served[r.peer]++
		r.peer.waiting, r.peer.waitingBytes = r.peer.waiting-1, r.peer.waitingBytes-r.bytes
		taken = append(taken, r)
		return true
	})
	return taken, more
}
