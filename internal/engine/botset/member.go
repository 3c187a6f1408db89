package botset

import (
	"slices"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/internal/engine/incidents"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// The first bots never park, so that a run follows the server without delay.
const awakeBots = 16

// member is one bot, and what the set knows of it.
type member struct {
	set       *Set
	shard     *metrics.Shard
	incidents *incidents.Bot
	lastTick  uint32 // belongs to the bot's goroutine
	clock     clock.Bot

	mu      sync.Mutex
	account account
	wait    tickWait
	// unjoinedAt and dialledAt are when the present absence and its latest join began, in the account's serverTime.
	unjoinedAt, dialledAt time.Duration

	group    *group
	recorder *recorder.Bot
	bot      *client.Bot

	// These belong to the bot's goroutine.
	skipped  []string
	failure  error          // of its last join, while it is not joined
	reported reconcile.Kind // of the incident that accounts for the end of its connection, if one does
	excused  bool           // whether its link could explain why it was last not served
	restarts int            // of the server, that it knows of

	// These belong to the set's lock. A bot is out while the server keeps it away.
	everJoined, joined, out, stopped, ended bool
	// backFrom is the number of the last absence that it came back from.
	backFrom int
}

// setJoined needs the set's lock.
func (m *member) setJoined(joined bool) {
	s := m.set
	if joined && !m.joined {
		s.connected++
	} else if m.joined && !joined {
		s.connected--
	}
	m.joined, s.mostConnected = joined, max(s.mostConnected, s.connected)
}

// attach adds the hooks through which the engine sees a bot.
func (m *member) attach(index int, options *client.Options) {
	collector := m.group.collector
	options.Observe(client.Observer{
		Event: m.onEvent, Received: m.received, Tick: m.tickClosed, Loaded: m.loaded,
		Replied: m.replied, Dialing: m.dialing,
		MayPark:      index >= awakeBots && options.OnEvent == nil && !m.clock.Run.Stepped(),
		InputApplied: func(took time.Duration) { collector.Time(metrics.InputLatency, "", took) },
		Sent: func(bytes int, late time.Duration) {
			collector.Count(metrics.BytesSent, "", int64(bytes))
			collector.Time(metrics.SendLag, "", late)
		},
	})
	if options.OnEvent == nil {
		options.OnEvent = func(client.Event) {} // spares the bot a queue that nobody reads
	}
}

func (m *member) dialing(client.Dialing) {
	m.update(func(a *account) {
		if a.phase != joined {
			m.dialledAt = a.serverTime()
			m.wait.dialled(a)
		}
		a.dialled()
	})
}

// update brings the bot's account up to now, and then changes or reads it.
func (m *member) update(change func(*account)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.account.advance(m.clock.Present())
	change(&m.account)
}

func (m *member) received(event protocol.Message, bytes int, at time.Time) {
	gap, spread := time.Duration(-1), time.Duration(-1)
	switch e := event.(type) {
	case *protocol.TickDiffBundle:
		if e.ServerTick > m.lastTick {
			m.lastTick = e.ServerTick
			gap, spread = m.timeTick(at)
		}
	case *protocol.Skipped:
		if !slices.Contains(m.skipped, e.Rule.Tag) {
			m.skipped = append(m.skipped, e.Rule.Tag)
			m.set.locked(func() { m.set.skipped[e.Rule.Tag] = true })
		}
	}
	m.incidents.Overhear(event)
	m.shard.Frame(bytes, gap, spread)
}

func (m *member) timeTick(at time.Time) (gap, spread time.Duration) {
	spread = m.set.arrivals.note(m.lastTick, m.clock.Run.At(at))
	m.mu.Lock()
	defer m.mu.Unlock()
	m.account.advance(m.clock.Read(at))
	gap = m.wait.tick(&m.account)
	if m.wait.behind() {
		spread = -1
	}
	return gap, spread
}

func (m *member) tickClosed(tick client.Tick) {
	if tick.Verified {
		m.incidents.Verified(tick.Number)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.account.tickClosed(tick.Verified)
}

func (m *member) loaded(snapshot reconcile.Snapshot, data *sim.TrainData) {
	s, tick := m.set, snapshot.Trains.ServerTick
	m.incidents.Loaded(snapshot.Watermark())
	m.update((*account).loaded)
	s.mu.Lock()
	defer s.mu.Unlock()
	if data != nil {
		s.data = data
	}
	if m.joined && uint64(m.lastTick) <= uint64(tick)+arrivalSlots {
		return // a resync's snapshot may be older than the bundles that came meanwhile
	}
	if tick < m.lastTick && m.restarts == s.restarts {
		s.arrivals.forget()
		if !m.joined && m.reported == "" {
			s.restarts++
		}
	}
	m.lastTick, m.restarts = tick, s.restarts
}

// evidence hands over a copy of what the bot's replica holds, for the search into another bot's incident.
func (m *member) evidence() (peer incident.Peer, ok bool) {
	m.set.locked(func() {}) // waits for the rest of start
	ok = m.bot.View(func(r *reconcile.Replica) {
		held := r.Report(reconcile.KindMismatch, "")
		peer = incident.Peer{SnapshotTick: held.SnapshotTick, Tick: held.FirstBadTick, Evidence: held.Evidence}
	})
	return peer, ok
}

// stats may wait for the bot to apply a message, so call it with no lock.
func (m *member) stats() result.Stats {
	stats := m.bot.Stats()
	counts := result.StatsOf(stats.Stats)
	counts.Resyncs, counts.Reconnects = stats.Resyncs, stats.Reconnects
	return counts
}

// audits is the goal of a bot that has ended. It is empty unless one fell due.
func (m *member) audits() result.Goal {
	stats := m.bot.Stats()
	due, made := int(stats.AuditsDue), int(stats.Audits)
	goal := result.Goal{What: "audits", Planned: due, Checked: min(made, due), Withheld: max(0, due-made)}
	if stats.AuditsElsewhere > 0 {
		goal.Withheld = max(0, goal.Withheld-int(stats.AuditsElsewhere))
		goal.Why = "the witness got into another world than the first bot's, as behind a load balancer that sets no " +
			"cookie; name one server, or pass --audit 0"
	} else if goal.Withheld > 0 {
		goal.Why = "the server gave no second player a snapshot that the first bot could reach, or left that bot " +
			"waiting for an id; --audit 0 runs without audits"
	}
	return goal
}

// endWaits counts the gap and the join that are still open when a bot ends, each with its age.
func (m *member) endWaits(a *account) {
	if a.phase == joining || a.phase == away {
		if age := a.serverTime() - m.unjoinedAt; a.overdue(age) {
			m.group.collector.Time(metrics.JoinTime, "", age)
			m.wait.begin(a, age, false)
		}
	}
	m.shard.Frame(0, m.wait.end(a), -1)
	a.ended()
}
