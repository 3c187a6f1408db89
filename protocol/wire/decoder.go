package wire

import (
	"bytes"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"example.com/trainbot/protocol"
)

const (
	// The cache has to reach as far back as bots lag, or each of them decodes and then keeps a message of its own.
	cachedFrames = 1024
	// Until a frame has come twice, the Decoder may well have only one user.
	cachedFramesAlone = 16
	// Snapshots have a budget apart, so that a wave of joins does not push the ticks out.
	snapshotBytes       = 64 << 10
	cachedTickBytes     = 2 << 20
	cachedSnapshotBytes = 12 << 20
	// A snapshot is of use only to the bots that joined at its tick, so it goes after this many later frames.
	snapshotLifetime = 128
	// startBytes reaches a bundle's tick on both wires.
	startBytes = 128
)

// Decoder decodes each broadcast once for all the connections that get the same bytes. Frames are compared in
// full, so a connection that gets other bytes gets another message. It is safe for concurrent use.
type Decoder struct {
	skips []protocol.SkipRule
	seed  maphash.Seed
	// latest has the last frames that came twice, by a hash of their start. It spares nearly every call the whole
	// hash and the lock, since all connections get a broadcast at about the same time.
	latest [128]atomic.Pointer[cachedFrame]

	mu               sync.Mutex
	byHash           map[uint64]*cachedFrame
	ticks, snapshots frameQueue
	added            int
	sawRepeat        bool
}

type cachedFrame struct {
	encoding protocol.Encoding
	bytes    []byte
	hash     uint64
	number   int

	decoding sync.Once
	envelope protocol.Envelope
	err      error
}

// frameQueue is oldest first.
type frameQueue struct {
	frames []*cachedFrame
	bytes  int
}

// NewDecoder returns a Decoder that steps over the events in skips.
func NewDecoder(skips []protocol.SkipRule) *Decoder {
	return &Decoder{skips: skips, seed: maphash.MakeSeed(), byHash: map[uint64]*cachedFrame{}}
}

// Decode is protocol.Encoding.Decode, with events shared between callers, for the frame that conn has just returned.
// The frame is not valid afterwards. With an error it returns a copy of the frame, for reading only.
//
// It frees the connection's buffer as early as it can. While one bot decodes or simulates a tick the others may all
// be waiting for it, and each would otherwise hold a buffer with the same bytes.
func (d *Decoder) Decode(conn Conn, frame []byte) (envelope protocol.Envelope, refused []byte, err error) {
	encoding := conn.Encoding()
	latest := &d.latest[maphash.Bytes(d.seed, frame[:min(len(frame), startBytes)])%uint64(len(d.latest))]
	cached := latest.Load()
	if !cached.is(encoding, frame) {
		if event := encoding.Unread(frame); event != nil {
			return protocol.Envelope{Event: event}, nil, nil
		}
		var known bool
		cached, known = d.findOrAdd(encoding, frame)
		if known && len(frame) < snapshotBytes {
			latest.Store(cached)
		}
	}
	conn.ReleaseFrame()
	cached.decoding.Do(func() {
		cached.envelope, cached.err = encoding.Decode(cached.bytes, d.skips)
		d.keepIfEvent(cached)
	})
	if cached.err != nil {
		refused = cached.bytes
	}
	return cached.envelope, refused, cached.err
}

func (c *cachedFrame) isEvent() bool { return c.err == nil && c.envelope.Event != nil }

func (c *cachedFrame) is(encoding protocol.Encoding, frame []byte) bool {
	return c != nil && c.encoding == encoding && bytes.Equal(c.bytes, frame)
}

func (d *Decoder) findOrAdd(encoding protocol.Encoding, frame []byte) (cached *cachedFrame, known bool) {
	hash := maphash.Bytes(d.seed, frame)
	d.mu.Lock()
	defer d.mu.Unlock()
	cached = d.byHash[hash]
	if cached.is(encoding, frame) {
		d.sawRepeat = true
		return cached, true
	}
	cached = &cachedFrame{encoding: encoding, bytes: bytes.Clone(frame), hash: hash}
	d.byHash[hash] = cached
	return cached, false
}

// keepIfEvent forgets a reply at once: it is for one connection, and a thousand of them would push the ticks out.
func (d *Decoder) keepIfEvent(c *cachedFrame) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !c.isEvent() {
		delete(d.byHash, c.hash)
		return
	}
	queue := &d.ticks
	if len(c.bytes) >= snapshotBytes {
		queue = &d.snapshots
	}
	d.added++
	c.number = d.added
	queue.frames = append(queue.frames, c)
	queue.bytes += len(c.bytes)
	d.trim(&d.ticks, cachedTickBytes, cachedFrames)
	d.trim(&d.snapshots, cachedSnapshotBytes, snapshotLifetime)
}

// trim leaves the two newest frames whatever their size, which may be the two halves of a snapshot.
func (d *Decoder) trim(queue *frameQueue, maxBytes, lifetime int) {
	if !d.sawRepeat {
		lifetime = cachedFramesAlone
	}
	for len(queue.frames) > 0 {
		oldest := queue.frames[0]
		if d.added-oldest.number < lifetime && (queue.bytes <= maxBytes || len(queue.frames) <= 2) {
			return
		}
		delete(d.byHash, oldest.hash)
		queue.frames[0] = nil
		queue.frames = queue.frames[1:]
		queue.bytes -= len(oldest.bytes)
	}
}
