package metrics

import (
	"runtime"
	"sync"
	"time"
)

// Collector takes samples from many bots at once.
type Collector struct {
	shards []Shard

	mu   sync.Mutex
	rare Window
}

// Shard takes what every bot reports on every frame, so that bots on different cores rarely wait for each other.
type Shard struct {
	mu          sync.Mutex
	gap, spread Histogram
	bytes       int64
	_           [64]byte // keeps neighbours off this cache line
}

// NewCollector returns an empty collector.
func NewCollector() *Collector {
	return &Collector{shards: make([]Shard, min(runtime.GOMAXPROCS(0), 32))}
}

// Shard returns the shard for a bot.
func (c *Collector) Shard(bot int) *Shard { return &c.shards[bot%len(c.shards)] }

// Frame counts a received frame. A negative gap or spread means that there is none.
func (s *Shard) Frame(bytes int, gap, spread time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bytes += int64(bytes)
	if gap >= 0 {
		s.gap.record(gap.Microseconds())
	}
	if spread >= 0 {
		s.spread.record(spread.Microseconds())
	}
}

// Time adds a sample to a trend, and to one of its parts if a label is given.
func (c *Collector) Time(metric, label string, d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rare.Time(metric, d)
	if label != "" {
		c.rare.Time(Labelled(metric, label), d)
	}
}

// Count adds to a counter, and to one of its parts if a label is given.
func (c *Collector) Count(metric, label string, n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rare.Count(metric, n)
	if label != "" {
		c.rare.Count(Labelled(metric, label), n)
	}
}

// Drain moves everything collected so far into a window.
func (c *Collector) Drain(into *Window) {
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		into.Trend(TickGap).add(&s.gap)
		into.Trend(TickSpread).add(&s.spread)
		into.Count(BytesReceived, s.bytes)
		s.gap.reset()
		s.spread.reset()
		s.bytes = 0
		s.mu.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	into.Add(&c.rare)
	c.rare.Reset()
}
