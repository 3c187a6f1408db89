// Package playerload measures what bots that play as players do cost a server: the phases of their joins, their
// traffic by tag, and what became of the requests of a packet log.
package playerload

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/protocol"
)

// The phases of a player's join, and their sum.
const (
	PhaseHandshake   = "handshake"
	PhaseQueries     = "queries"
	PhaseTerrain     = "terrain"
	PhaseBlockStates = "block_states"
	PhaseTotal       = "total"
)

var phases = []string{PhaseHandshake, PhaseQueries, PhaseTerrain, PhaseBlockStates, PhaseTotal}

const (
	// MaxTags bounds each table by tag, since the tags are the server's or a log's to choose.
	MaxTags = 128
	// OtherTags is the row of the tags that came after those.
	OtherTags = "(other)"
)

// Collector takes the measurements of all bots of a run. The zero value is empty. It is safe for concurrent use.
type Collector struct {
	mu             sync.Mutex
	sent, received table
	// times holds join_time by phase, and request_time by tag.
	times  metrics.Window
	joins  *result.PlayerJoins
	replay *result.PacketReplay

	// connected is the bots' time up to since, and bots how many have been connected from then on.
	connected time.Duration
	since     time.Time
	bots      int
}

type table map[string]*result.Traffic

func (t *table) row(tag string) *result.Traffic {
	row := (*t)[tag]
	if row == nil && len(*t) >= MaxTags {
		tag = OtherTags
		row = (*t)[tag]
	}
	if row == nil {
		if *t == nil {
			*t = table{}
		}
		row = &result.Traffic{Tag: tag}
		(*t)[tag] = row
	}
	return row
}

// Behaviour counts a bot's traffic.
func (c *Collector) Behaviour(_ int, options *client.Options) (ended func()) {
	options.Observe(client.Observer{
		Exchanged: c.exchanged, Received: c.countEvent, Replied: c.replied, Event: c.onEvent,
	})
	return nil
}

func (c *Collector) exchanged(frame client.Frame) {
	if frame.Sent {
		c.count(&c.sent, frame.Tag, frame.Bytes)
	} else {
		c.count(&c.received, frame.Tag, frame.Bytes)
	}
}

func (c *Collector) countEvent(event protocol.Message, bytes int, _ time.Time) {
	if event != nil {
		c.count(&c.received, event.Tag(), bytes)
	}
}

func (c *Collector) onEvent(event client.Event) {
	switch event.(type) {
	case client.Joined:
		c.connect(1)
	case client.Disconnected:
		c.connect(-1)
	}
}

func (c *Collector) count(t *table, tag string, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	row := t.row(tag)
	row.Count, row.Bytes = row.Count+1, row.Bytes+int64(bytes)
}

func (c *Collector) replied(tag string, took time.Duration, err error) {
	if errors.Is(err, client.ErrNotJoined) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.times.Time(metrics.Labelled(metrics.RequestTime, c.sent.row(tag).Tag), took)
}

func (c *Collector) connect(bots int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.bots > 0 {
		c.connected += time.Duration(c.bots) * now.Sub(c.since)
	}
	c.since, c.bots = now, c.bots+bots
}

// Phase times one phase of a join.
func (c *Collector) Phase(name string, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.times.Time(metrics.Labelled(metrics.JoinTime, name), took)
}

// CountJoins changes the counts of joins. They are part of the result from the first call on.
func (c *Collector) CountJoins(change func(*result.PlayerJoins)) { update(c, &c.joins, change) }

// CountReplay changes the counts of a packet log. They are part of the result from the first call on.
func (c *Collector) CountReplay(change func(*result.PacketReplay)) { update(c, &c.replay, change) }

func update[T any](c *Collector, counts **T, change func(*T)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if *counts == nil {
		*counts = new(T)
	}
	change(*counts)
}

// Result returns what has been measured so far.
func (c *Collector) Result() *result.PlayerLoad {
	c.connect(0)
	c.mu.Lock()
	defer c.mu.Unlock()
	seconds, stats := c.connected.Seconds(), c.times.Stats()
	r := &result.PlayerLoad{BotSeconds: seconds, Sent: c.sent.rows(seconds), Received: c.received.rows(seconds)}
	for i := range r.Sent {
		r.Sent[i].ReplyTime = timesOf(stats[metrics.Labelled(metrics.RequestTime, r.Sent[i].Tag)])
	}
	if c.replay != nil {
		r.Replay = new(*c.replay)
	}
	if c.joins != nil {
		r.Joins = new(*c.joins)
		r.Joins.Phases = []result.JoinPhase{}
		for _, name := range phases {
			if t := timesOf(stats[metrics.Labelled(metrics.JoinTime, name)]); t != nil {
				r.Joins.Phases = append(r.Joins.Phases, result.JoinPhase{Name: name, Times: *t})
			}
		}
	}
	return r
}

func timesOf(stat metrics.Stat) *result.Times {
	if stat.Spread == nil {
		return nil
	}
	return &result.Times{Count: stat.Count, Spread: *stat.Spread}
}

func (t *table) rows(botSeconds float64) []result.Traffic {
	rows, total := make([]result.Traffic, 0, len(*t)), int64(0)
	for _, row := range *t {
		rows, total = append(rows, *row), total+row.Bytes
	}
	for i := range rows {
		row := &rows[i]
		row.Share = float64(row.Bytes) / float64(max(total, 1))
		if botSeconds > 0 {
			row.PerBotSecond, row.BytesPerBotSecond = float64(row.Count)/botSeconds, float64(row.Bytes)/botSeconds
		}
	}
	slices.SortFunc(rows, func(a, b result.Traffic) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Tag, b.Tag))
	})
	return rows
}
