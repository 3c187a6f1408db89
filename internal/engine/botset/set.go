// Package botset starts, scales and stops the bots of a run, and keeps count of what happens to each of them.
package botset

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/internal/engine/incidents"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Config describes a set of bots.
type Config struct {
	URL string
	// Bot is the options that every bot starts from. Its Name is the prefix of their names.
	Bot        client.Options
	Behaviours []behaviour.Behaviour
	// GroupOf, if set, names the group of a bot whose link is impaired. It gives "" for any other.
	GroupOf func(index int) string

	Clock *clock.Run
	// TPS is the rate at which the server is meant to tick.
	TPS       float64
	Incidents *incidents.List
	Recorder  *recorder.Recorder
	Warn      func(client.Warning)
}

// Set is the bots of one run. It is safe for concurrent use.
type Set struct {
	config   Config
	expect   expectations
	arrivals arrivals
	running  sync.WaitGroup

	mu sync.Mutex
	// active is by index. A bot that has ended by itself keeps its place.
	active []*member
	// members are those whose account is open: they are running, or planned to be.
	members map[*member]bool
	alive   int
	groups  map[string]*group
	goals   result.Goals

	// mostConnected is since the last sample.
	connected, mostConnected int
	finishing                bool

	away                        absences
	absenceRecordings, restarts int
	lastFailure                 string
	unserved                    time.Duration
	data                        *sim.TrainData
	skipped, lacking            map[string]bool
	// shortOfCPU has a value for each of the last few samples.
	shortOfCPU []bool
	// pointless is set when going on could show nothing more, and lastTickReached when any bot has got there.
	pointless, lastTickReached bool

	sampling sync.Mutex
	samples  samples
}

// New returns a set with no bots yet.
func New(config Config) *Set {
	s := &Set{
		config: config, members: map[*member]bool{}, groups: map[string]*group{},
		skipped: map[string]bool{}, lacking: map[string]bool{}, data: config.Bot.TrainData,
	}
	s.expect.tick = max(TickTime, time.Duration(float64(time.Second)/config.TPS))
	s.expect.patience, s.expect.orderOnly = max(time.Second, 2*s.expect.tick), config.Bot.OrderOnly
	s.samples.start()
	return s
}

// Name returns the name of the bot at an index.
func Name(prefix string, index int) string { return fmt.Sprintf("%s-%d", prefix, index) }

func (s *Set) stallAfter() time.Duration {
	return cmp.Or(s.config.Bot.StallAfter, client.DefaultStallAfter)
}

func (s *Set) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// Size returns how many bots the set has been asked for.
func (s *Set) Size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.active)
}

// Bot returns the bot at an index below Size.
func (s *Set) Bot(index int) *client.Bot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.active[index].bot
}

// Resize starts bots or finishes the newest, and leaves the others as they are. New bots were planned from due.
// Call it from one goroutine at a time.
func (s *Set) Resize(size int, due time.Duration) error {
	for index := s.Size(); index < size; index++ {
		if err := s.start(index, due); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.active[size:] {
		s.stop(m)
	}
	s.active = slices.Delete(s.active, size, len(s.active))
	return nil
}

func (s *Set) start(index int, due time.Duration) (err error) {
	m := &member{set: s, clock: clock.Bot{Run: s.config.Clock}, unjoinedAt: due}
	m.account = newAccount(&s.expect, due, m.clock.Present())
	options := s.config.Bot
	options.Name, options.Clock = Name(options.Name, index), &m.clock
	var endings []func()
	for _, behaviour := range s.config.Behaviours {
		if ended := behaviour(index, &options); ended != nil {
			endings = append(endings, ended)
		}
	}
	m.group = s.groupOf(index)
	if m.group.name != result.Unimpaired {
		// A link adds its round trip to the bot's time-outs.
		added := cmp.Or(options.StallAfter, s.stallAfter()) - s.stallAfter()
		m.account.link = impairment{impaired: true, roundTrip: max(0, added)}
	}
	m.shard, m.recorder = m.group.collector.Shard(index), s.config.Recorder.Attach(index, &options)
	m.incidents = s.config.Incidents.Bot(index, options.Name, m.recorder, m.evidence)
	m.attach(index, &options)
	// A goroutine that waited for each bot would cost it a second stack.
	options.Observe(client.Observer{Ended: func() {
		s.locked(func() {}) // waits for the rest of start
		defer s.running.Done()
		for _, ended := range endings {
			ended()
		}
		s.retire(m)
	}})

	s.mu.Lock()
	defer s.mu.Unlock()
	if m.bot, err = client.Start(s.config.URL, options); err != nil {
		return err
	}
	m.group.collector.Time(metrics.SendLag, "", s.config.Clock.Now()-due)
	m.restarts, s.active, s.members[m] = s.restarts, append(s.active, m), true
	s.alive++
	m.group.bots.Started++
	s.running.Add(1)
	return nil
}

// stop ends a bot's planned time. The bot may go on for a while, to see out what is in doubt.
func (s *Set) stop(m *member) {
	if m.stopped {
		return
	}
	m.update(func(a *account) { a.endPlan(s.config.Clock.Now()) })
	m.bot.Finish()
	m.stopped = true
	if m.ended {
		s.closeAccount(m)
	}
}

func (s *Set) retire(m *member) {
	stats, audits, done := m.stats(), m.audits(), false
	m.bot.View(func(r *reconcile.Replica) { done = r.Done() || r.Halted() && m.bot.Err() == nil })
	m.incidents.Ended()
	m.update(m.endWaits)
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.out {
		s.away.giveUp(time.Now())
	}
	m.group.ended.stats = m.group.ended.stats.Add(stats)
	s.goals = s.goals.With(audits)
	s.alive--
	m.ended = true
	if m.stopped {
		s.closeAccount(m)
	} else if done && s.config.Bot.Ticks != 0 {
		s.lastTickReached = true
		s.stop(m)
	}
}

func (s *Set) closeAccount(m *member) {
	delete(s.members, m)
	m.update(func(a *account) { m.group.ended.add(m, a) })
}

func (s *Set) list() []*member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.members))
}

// Storm cuts every connection at once.
func (s *Set) Storm() {
	for _, m := range s.list() {
		m.bot.Drop()
	}
}

// IsOver reports whether the bots have nothing left to show. allStarted says that no more will be started.
func (s *Set) IsOver(allStarted bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastTickReached {
		// The last tick has gone by, so a bot that is between connections has nothing to come back for.
		for m := range s.members {
			if m.everJoined && !m.joined && m.bot.State() != client.StateJoined {
				s.stop(m)
			}
		}
	}
	return s.pointless || (s.alive == 0 && (s.lastTickReached || (allStarted && len(s.active) > 0)))
}

// Finish ends the planned time of every bot, and returns at once. Each bot first sees out any open gap, stall or
// diff check. The channel is closed when all have ended, which is bounded by their time-outs.
func (s *Set) Finish() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unserved, s.finishing = s.timeUnserved(), true
	for m := range s.members {
		s.stop(m)
	}
	wire.UnparkAll()
	bot, ended := s.config.Bot, make(chan struct{})
	requestTimeout := cmp.Or(bot.RequestTimeout, client.DefaultRequestTimeout)
	overdue := time.AfterFunc(max(s.stallAfter(), requestTimeout)+2*time.Second, s.Abort)
	go func() {
		s.running.Wait()
		overdue.Stop()
		close(ended)
	}()
	return ended
}

// Abort ends every bot at once.
func (s *Set) Abort() {
	var closing sync.WaitGroup
	for _, m := range s.list() {
		closing.Go(m.bot.Close)
	}
	closing.Wait()
}

// timeUnserved is how long the bots that wait for a tick have all been waiting.
func (s *Set) timeUnserved() time.Duration {
	shortest, longest := time.Duration(math.MaxInt64), time.Duration(0)
	for m := range s.members {
		m.update(func(a *account) {
			longest = max(longest, m.wait.age(a))
			if m.wait.served {
				shortest = min(shortest, a.serverTime()-m.wait.servedAt)
			}
		})
	}
	return min(shortest, longest)
}

// Fill adds all that the set has seen to a result. Its metrics are as of the last Sample.
func (s *Set) Fill(r *result.Result) {
	s.fillSamples(r)
	s.mu.Lock()
	defer s.mu.Unlock()
	r.Bots, r.Data, r.Skipped = s.counts(), s.data, slices.Sorted(maps.Keys(s.skipped))
	r.Away, r.AwayOmitted, r.Restarts = s.away.all(time.Now()), s.away.omitted, s.restarts
	r.Unserved, r.LastFailure, r.Goals = s.unserved, s.lastFailure, r.Goals.With(s.goals...)
}
