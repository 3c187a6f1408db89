package swarm

import (
	"sync/atomic"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// member is one bot, and what the swarm knows of it.
type member struct {
	// The first group is touched on every bundle, and fits one line of cache.
	swarm *Swarm
	shard *metrics.Shard
	// verified is the span of its replica: from the snapshot's tick to the last tick with a matching hash.
	verified atomic.Uint64
	// lastBundle and timedFrom count from the swarm's start. lastBundle is zero on a new connection.
	lastBundle, timedFrom time.Duration
	lastTick              uint32

	index int
	name  string
	bot   *client.Bot

	// These belong to the bot's goroutine.
	due     time.Time
	skipped []string
	data    *sim.TrainData

	// These belong to the swarm's lock.
	earlier                 span
	everJoined, joined, out bool
	drifts                  int
}

func (s *Swarm) startMember(index int, due time.Time) error {
	m := &member{swarm: s, index: index, shard: s.collector.Shard(index), due: due}
	options := s.config.Bot
	options.Name, options.Group = s.name(index), s.group
	dialer := s.config.Dialer
	if ips := s.config.LocalIPs; len(ips) > 0 {
		dialer.LocalIP = ips[index%len(ips)]
	}
	options.Dial = dialer.Dial
	var endings []func()
	for _, behaviour := range s.config.Behaviours {
		if ended := behaviour(index, &options); ended != nil {
			endings = append(endings, ended)
		}
	}
	m.observe(&options)

	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if m.bot, err = client.Start(s.config.Address, options); err != nil {
		return err
	}
	s.collector.Time(metrics.SendLag, "", time.Since(due))
	s.active, s.alive[m] = append(s.active, m), true
	s.counts.Started++
	s.running.Go(func() {
		<-m.bot.Done()
		for _, ended := range endings {
			ended()
		}
		s.retire(m)
	})
	return nil
}

func (s *Swarm) retire(m *member) {
	stats, arrived := m.bot.Stats(), false
	m.bot.View(func(r *reconcile.Replica) { arrived = r.Done() || r.Halted() && m.bot.Err() == nil })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.notePasses(m)
	delete(s.alive, m)
	s.ended = addStats(s.ended, stats)
	s.arrived = s.arrived || (arrived && s.config.Bot.Ticks != 0)
	if m.out {
		s.away.giveUp()
	}
}

func addStats(a, b client.Stats) client.Stats {
	return client.Stats{Stats: a.Add(b.Stats), Resyncs: a.Resyncs + b.Resyncs, Reconnects: a.Reconnects + b.Reconnects}
}
