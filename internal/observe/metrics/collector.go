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
	mu    sync.Mutex
	bytes int64
	// Samples are counted a batch at a time. One by one, each would find its bucket out of the cache.
	batched     int
	batch       [256]struct{ gap, spread time.Duration }
	gap, spread Histogram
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
	if s.bytes += int64(bytes); gap < 0 && spread < 0 {
		return
	}
	s.batch[s.batched].gap, s.batch[s.batched].spread = gap, spread
	if s.batched++; s.batched == len(s.batch) {
		s.countBatch()
	}
}

func (s *Shard) countBatch() {
	for _, sample := range s.batch[:s.batched] {
		if sample.gap >= 0 {
			s.gap.record(sample.gap.Microseconds())
		}
		if sample.spread >= 0 {
			s.spread.record(sample.spread.Microseconds())
		}
	}
	s.batched = 0
}

// Time adds a sample to a trend, and to one of its parts if a label is given.
func (c *Collector) Time(metric, label string, d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rare.Time(metric, d); label != "" {
		c.rare.Time(Labelled(metric, label), d)
	}
}

// Count adds to a counter, and to one of its parts if a label is given.
func (c *Collector) Count(metric, label string, n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rare.Count(metric, n); label != "" {
		c.rare.Count(Labelled(metric, label), n)
	}
}

// Drain moves everything collected so far into a window.
func (c *Collector) Drain(into *Window) {
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		s.countBatch()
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
