package link

import (
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxBytesInFlight bounds one direction of one connection, as a TCP window would.
	maxBytesInFlight = 1 << 20
	// packetOverhead is what each packet costs in memory, so that tiny ones are bounded too.
	packetOverhead = 64
	maxPacketBytes = 16 << 10
	// A rate is met in this many steps a second.
	stepsPerSecond = 50
)

// packet is some bytes on their way, or the end of the stream.
type packet struct {
	data []byte
	end  error
	due  time.Time
}

// direction is the packets on their way from one end to the other. They keep their order, whatever the jitter.
type direction struct {
	link    *Link
	closed  <-chan struct{}
	limiter *rate.Limiter // nil without a rate
	// packetBytes is the most that may pass the limiter at once.
	packetBytes int

	mu      sync.Mutex
	changed sync.Cond
	jitter  *rand.Rand
	packets []packet
	bytes   int
	stopped bool
}

func newDirection(l *Link, closed <-chan struct{}, number uint64) *direction {
	jitter := random(l.options.Seed, forJitter, uint64(l.options.Bot), number)
	d := &direction{link: l, closed: closed, jitter: jitter, packetBytes: maxPacketBytes}
	d.changed.L = &d.mu
	if l.spec.Rate > 0 {
		step := int(max(l.spec.Rate/stepsPerSecond, 1))
		// Room for two steps makes up for a timer that fires late.
		d.limiter, d.packetBytes = rate.NewLimiter(rate.Limit(l.spec.Rate), 2*step), min(step, maxPacketBytes)
	}
	return d
}

// pace waits until the rate allows for so many bytes. Like put and take, it is false once the connection is closed.
func (d *direction) pace(bytes int) bool {
	return d.limiter == nil || d.link.hold(d.limiter.ReserveN(time.Now(), bytes).Delay(), d.closed)
}

// put waits for room, and sends a packet on its way.
func (d *direction) put(p packet) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.bytes >= maxBytesInFlight && !d.stopped {
		d.changed.Wait()
	}
	if !d.stopped {
		p.due = time.Now().Add(d.link.delay(d.jitter))
		d.packets, d.bytes = append(d.packets, p), d.bytes+len(p.data)+packetOverhead
		d.changed.Broadcast()
	}
	return !d.stopped
}

// take waits until the oldest packet has arrived.
func (d *direction) take() (packet, bool) {
	p, ok := d.oldest()
	return p, ok && d.link.sleep(time.Until(p.due), d.closed) && d.link.awaitThaw(d.closed)
}

func (d *direction) oldest() (packet, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.packets) == 0 && !d.stopped {
		d.changed.Wait()
	}
	if d.stopped {
		return packet{}, false
	}
	p := d.packets[0]
	d.packets[0] = packet{}
	d.packets, d.bytes = d.packets[1:], d.bytes-len(p.data)-packetOverhead
	d.changed.Broadcast()
	return p, true
}

func (d *direction) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopped, d.packets = true, nil
	d.changed.Broadcast()
}
