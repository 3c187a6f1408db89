package wire

import (
	"bytes"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"example.com/trainbot/protocol"
)

// Large frames get fewer slots, which bounds the cache by bytes as well as by count.
var cacheTiers = [...]struct{ maxBytes, slots int }{{8 << 10, 256}, {512 << 10, 8}, {protocol.MaxMessageBytes, 3}}

// Decoder decodes each broadcast once for all the connections that get the same bytes. Frames are compared in
// full, so a connection that gets other bytes gets another message. It is safe for concurrent use.
type Decoder struct {
	skips []protocol.SkipRule
	seed  maphash.Seed
	tiers [len(cacheTiers)][]cacheSlot
}

type cacheSlot struct {
	decoding sync.Mutex
	entry    atomic.Pointer[cacheEntry]
}

type cacheEntry struct {
	encoding protocol.Encoding
	frame    []byte
	event    protocol.Message
}

// NewDecoder returns a Decoder that steps over the events in skips.
func NewDecoder(skips []protocol.SkipRule) *Decoder {
	d := &Decoder{skips: skips, seed: maphash.MakeSeed()}
	for i, tier := range cacheTiers {
		d.tiers[i] = make([]cacheSlot, tier.slots)
	}
	return d
}

// Decode is protocol.Encoding.Decode, with events shared between callers.
func (d *Decoder) Decode(encoding protocol.Encoding, frame []byte) (protocol.Envelope, error) {
	if event := encoding.Unread(frame); event != nil {
		return protocol.Envelope{Event: event}, nil
	}
	slot := d.slot(frame)
	if event := slot.lookup(encoding, frame); event != nil {
		return protocol.Envelope{Event: event}, nil
	}
	slot.decoding.Lock()
	defer slot.decoding.Unlock()
	if event := slot.lookup(encoding, frame); event != nil {
		return protocol.Envelope{Event: event}, nil
	}
	envelope, err := encoding.Decode(frame, d.skips)
	if err == nil && envelope.Event != nil {
		slot.entry.Store(&cacheEntry{encoding, bytes.Clone(frame), envelope.Event})
	}
	return envelope, err
}

func (d *Decoder) slot(frame []byte) *cacheSlot {
	tier := 0
	for tier < len(cacheTiers)-1 && len(frame) > cacheTiers[tier].maxBytes {
		tier++
	}
	// The tag and the tick lie near the start, and that is enough to spread the frames.
	hash := maphash.Bytes(d.seed, frame[:min(len(frame), 128)])
	return &d.tiers[tier][hash%uint64(len(d.tiers[tier]))]
}

func (s *cacheSlot) lookup(encoding protocol.Encoding, frame []byte) protocol.Message {
	if entry := s.entry.Load(); entry != nil && entry.encoding == encoding && bytes.Equal(entry.frame, frame) {
		return entry.event
	}
	return nil
}
