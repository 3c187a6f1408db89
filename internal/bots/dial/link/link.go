package link

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// Link is one bot's link, which outlives its connections. Its freezes and cuts come at fixed periods, from moments
// that the seed gives each bot. It is safe for concurrent use.
type Link struct {
	spec                  Spec
	options               Options
	firstFreeze, firstCut time.Time
	connections           atomic.Uint64
}

// Options are what a Link needs beside its Spec.
type Options struct {
	Seed uint64
	Bot  int
	// Lifted ends every impairment once it is closed, so that a run need not wait for a freeze to end.
	Lifted <-chan struct{}
	// OnHold, if set, is told when a freeze or the rate starts and stops holding data back. Holds may overlap.
	// It must not block.
	OnHold func(held bool)
}

// New returns a link whose periods start now.
func New(spec Spec, options Options) *Link {
	l := &Link{spec: spec, options: options}
	now, moments := time.Now(), random(options.Seed, forSchedule, uint64(options.Bot), 0)
	// The first period holds a whole freeze.
	l.firstFreeze = now.Add(time.Duration(moments.Float64() * float64(spec.FreezeEvery-spec.Freeze)))
	l.firstCut = now.Add(time.Duration(moments.Float64() * float64(spec.CutEvery)))
	return l
}

// RoundTrip is the most that latency and jitter add to a request and its reply.
func (s Spec) RoundTrip() time.Duration { return 2 * (s.Latency + s.Jitter) }

// Prepare makes the sockets of a dialer hold little, if this link is slow to read. With the usual buffers, the
// kernel would read megabytes on the bot's behalf, and the server would feel nothing.
func (l *Link) Prepare(dialer *net.Dialer) {
	if l.spec.Rate == 0 && l.spec.Freeze == 0 {
		return
	}
	// An eighth of a second's worth, which Linux doubles, keeps the rate up over a real round trip.
	const least, most, withoutRate = 4 << 10, 1 << 20, 8 << 10
	size := withoutRate
	if l.spec.Rate > 0 {
		size = int(min(max(l.spec.Rate/8, least), most))
	}
	Shrink(dialer, size)
}

// Shrink makes a dialer's sockets fill up soon, at both ends, when they are not read.
func Shrink(dialer *net.Dialer, size int) {
	earlier := dialer.Control
	dialer.Control = func(network, address string, socket syscall.RawConn) error {
		if earlier != nil {
			if err := earlier(network, address, socket); err != nil {
				return err
			}
		}
		var err error
		return errors.Join(socket.Control(func(fd uintptr) { err = shrinkBuffers(fd, size) }), err)
	}
}

// Wrap impairs a connection that has just been opened, and owns it from then on. It first waits as long as the TCP
// handshake would have taken over this link.
func (l *Link) Wrap(ctx context.Context, socket net.Conn) (net.Conn, error) {
	if !l.sleep(2*l.spec.Latency, ctx.Done()) || !l.awaitThaw(ctx.Done()) {
		_ = socket.Close()
		return nil, ctx.Err()
	}
	return newConn(l, socket, l.connections.Add(1)), nil
}

func (l *Link) isLifted() bool {
	select {
	case <-l.options.Lifted:
		return true
	default:
		return false
	}
}

// sleep returns false if stop came first. It ends early, with true, if the link is lifted.
func (l *Link) sleep(d time.Duration, stop <-chan struct{}) bool {
	if d <= 0 {
		return true
	}
	select {
	case <-time.After(d):
	case <-l.options.Lifted:
	case <-stop:
		return false
	}
	return true
}

// hold is sleep, with OnHold told of it.
func (l *Link) hold(d time.Duration, stop <-chan struct{}) bool {
	if d <= 0 || l.isLifted() {
		return true
	}
	if tell := l.options.OnHold; tell != nil {
		tell(true)
		defer tell(false)
	}
	return l.sleep(d, stop)
}

func (l *Link) awaitThaw(stop <-chan struct{}) bool {
	since := time.Since(l.firstFreeze)
	return l.spec.Freeze == 0 || since < 0 || l.hold(l.spec.Freeze-since%l.spec.FreezeEvery, stop)
}

func (l *Link) untilCut() time.Duration {
	return l.spec.CutEvery - (time.Since(l.firstCut)+l.spec.CutEvery)%l.spec.CutEvery
}

// delay is the time that one piece of data takes.
func (l *Link) delay(jitter *rand.Rand) time.Duration {
	share := 2 * (float64(jitter.Float64()) - 0.5)
	return max(0, l.spec.Latency+time.Duration(share*float64(l.spec.Jitter)))
}

// The seed feeds one stream of numbers for each of these purposes.
const (
	forAssignment = iota + 1
	forSchedule
	forJitter
)

func random(seed uint64, purpose, first, second uint64) *rand.Rand {
	return rand.New(rand.NewPCG(seed^purpose<<56^second<<24, first))
}

// Assign returns the group of the bot with that index, or nil if it is unimpaired. The answer does not depend on
// the number of bots, so it holds while a run grows, and the first N bots always have each share to within a bot
// or two.
//
// A share of 10% takes one bot, chosen by the seed, from every ten in a row. The next group does the same among the
// bots that are left.
func Assign(specs []Spec, seed uint64, index int) *Spec {
	rank, left := int64(index), int64(whole)
	for i := range specs {
		share := specs[i].Share
		run := rank * share / left
		from, to := ceilDiv(run*left, share), ceilDiv((run+1)*left, share)
		chosen := from + random(seed, forAssignment, uint64(run), uint64(i)).Int64N(to-from)
		if rank == chosen {
			return &specs[i]
		}
		if rank > chosen {
			rank--
		}
		rank, left = rank-run, left-share
	}
	return nil
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
