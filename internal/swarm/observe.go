package swarm

import (
	"errors"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/observe/host"
	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

// catchUp is how long a bot's timings are left out after it has paused to use the witness.
const catchUp = 500 * time.Millisecond

// observe hooks the swarm's metrics, ledger and recorder into a bot.
func (m *member) observe(options *client.Options) {
	s, collector := m.swarm, m.swarm.collector
	m.name = options.Name
	OnEvent(options, m.onEvent)
	if !options.OrderOnly {
		OnTick(options, m.onTick)
	}
	record := func(recording.Record) {}
	if m.index == 0 && s.whole != nil {
		record = s.whole.Add
		options.Trace.Fed = func(event protocol.Message) { record(recording.Record{Kind: recording.KindMessage, Message: event}) }
	}
	options.Trace.Received = m.received
	options.Trace.InputApplied = func(took time.Duration) { collector.Time(metrics.InputLatency, "", took) }
	options.Trace.Sent = func(bytes int, late time.Duration) {
		collector.Count(metrics.BytesSent, "", int64(bytes))
		collector.Time(metrics.SendLag, "", late)
	}
	options.Trace.Replied = m.replied
	options.Trace.Loaded = func(snapshot reconcile.Snapshot, data *sim.TrainData) {
		if data != m.data {
			m.data = data
			record(recording.Record{Kind: recording.KindTrainData, Data: data})
		}
		record(recording.Record{Kind: recording.KindLoad, Snapshot: snapshot})
		m.loaded(snapshot.Trains.ServerTick)
	}
	options.Trace.Compared = func(snapshot reconcile.Snapshot, audit bool) {
		kind := recording.KindReference
		if audit {
			kind = recording.KindAudit
		}
		record(recording.Record{Kind: kind, Snapshot: snapshot})
		m.timedFrom = time.Since(s.started) + catchUp
	}
}

func (m *member) onTick(tick client.Tick) {
	if !tick.Verified {
		return
	}
	m.verified.Store(m.verified.Load()>>32<<32 | uint64(tick.Number))
	if m.swarm.verifiedBy.Load() == nil {
		m.swarm.verifiedBy.Store(new(tick.Replica.Scheme()))
	}
}

func (m *member) received(event protocol.Message, bytes int, at time.Time) {
	gap, spread := time.Duration(-1), time.Duration(-1)
	switch e := event.(type) {
	case *protocol.TickDiffBundle:
		if e.ServerTick <= m.lastTick {
			break
		}
		now := at.Sub(m.swarm.started)
		if sinceFirst := m.swarm.arrivals.note(e.ServerTick, now); now > m.timedFrom {
			if spread = sinceFirst; m.lastBundle != 0 {
				gap = now - m.lastBundle
			}
		}
		m.lastTick, m.lastBundle = e.ServerTick, now
	case *protocol.Skipped:
		m.noteSkipped(e.Rule.Tag)
	}
	m.shard.Frame(bytes, gap, spread)
}

func (m *member) noteSkipped(tag string) {
	for _, seen := range m.skipped {
		if seen == tag {
			return
		}
	}
	m.skipped = append(m.skipped, tag)
	m.swarm.mu.Lock()
	defer m.swarm.mu.Unlock()
	m.swarm.skipped[tag] = true
}

func (m *member) loaded(tick uint32) {
	s := m.swarm
	if m.lastBundle == 0 || uint64(m.lastTick) > uint64(tick)+arrivalSlots {
		if tick < m.lastTick {
			s.arrivals.forget() // the server has gone back
		}
		m.lastTick = tick
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.notePasses(m)
	m.earlier = span(m.verified.Swap(uint64(tick)<<32 | uint64(tick)))
	if m.data != nil {
		s.data = m.data
	}
}

func (m *member) replied(tag string, took time.Duration, err error) {
	collector := m.swarm.collector
	if errors.Is(err, client.ErrNotJoined) {
		return
	}
	// A time-out is timed too: leaving it out would make a silent server look fast.
	if collector.Time(metrics.RequestTime, tag, took); errors.Is(err, client.ErrTimeout) {
		collector.Count(metrics.Errors, metrics.ClassRequestTimeout, 1)
	} else if err != nil {
		collector.Count(metrics.Errors, metrics.ClassRequestRefused, 1)
	}
}

func (m *member) onEvent(event client.Event) {
	s := m.swarm
	switch e := event.(type) {
	case client.Joined:
		m.onJoined(e)
	case client.Disconnected:
		m.onDisconnected(e.Err)
	case client.JoinFailed:
		m.onJoinFailed(e.Err)
	case client.Resynced:
		s.collector.Time(metrics.ResyncTime, "", e.Took)
	case client.Warning:
		s.Warn(e.Text)
	case client.Incident:
		if m.index == 0 && s.whole != nil {
			s.whole.Add(recording.Record{Kind: recording.KindIncident, Incident: e.Incident})
		}
		if e.Kind == reconcile.KindProtocol {
			s.collector.Count(metrics.Errors, metrics.ClassProtocol, 1)
		}
		s.file(m, e.Incident)
	}
}

func (m *member) onJoined(e client.Joined) {
	s := m.swarm
	s.mu.Lock()
	defer s.mu.Unlock()
	if !m.everJoined {
		e.Took = time.Since(m.due)
		s.counts.Joined++
	}
	s.collector.Time(metrics.JoinTime, "", e.Took)
	if m.out {
		s.away.back(time.Now())
	}
	m.everJoined, m.joined, m.out = true, true, false
}

func (m *member) onDisconnected(cause error) {
	s := m.swarm
	m.lastBundle = 0
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.joined, m.out = false, cause != nil && !errors.Is(cause, client.ErrDropped); m.out {
		s.away.gone(time.Now())
		s.collector.Count(metrics.Errors, metrics.ClassConnectionLost, 1)
	}
}

func (m *member) onJoinFailed(err error) {
	s, class := m.swarm, metrics.ClassOther
	_, rejected := errors.AsType[protocol.Rejection](err)
	switch lack := host.Lack(err); {
	case lack != "":
		class = lack
		s.mu.Lock()
		s.lacking[lack] = true
		s.mu.Unlock()
	case host.Refused(err):
		class = metrics.ClassRefused
	case rejected:
		class = metrics.ClassRejected
	case errors.Is(err, client.ErrTimeout):
		class = metrics.ClassJoinTimeout
	}
	if _, counted := errors.AsType[*reconcile.Incident](err); !counted {
		s.collector.Count(metrics.Errors, class, 1)
	}
}
