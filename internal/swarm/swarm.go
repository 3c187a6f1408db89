// Package swarm runs many bots against one server, and counts what happens to them. Load tests, soak runs,
// scenarios and the Locust worker are all one swarm with another plan and another behaviour.
package swarm

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/internal/observe/recorder"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/sim"
)

// Behaviour sets up what one bot does, by changing its options. It must keep any hook that is already there. The
// function that it returns, if any, runs once the bot has ended.
type Behaviour func(index int, options *client.Options) (ended func())

// Config describes a swarm.
type Config struct {
	Address string
	// Bot is the options that every bot starts from. Its Name is the prefix of their names.
	Bot        client.Options
	Group      client.GroupOptions
	Dialer     wire.Dialer
	LocalIPs   []net.IP
	Behaviours []Behaviour

	// OutDir takes a recording for each incident. With "", none is written.
	OutDir string
	// RecordTo names a file for all that the first bot receives.
	RecordTo string
	// Expected, if set, marks the incidents that do not count. They get recordings only with RecordExpected.
	Expected       func(*Incident) bool
	RecordExpected bool

	// OnIncident and OnWarning run once for each new one, on any goroutine, and must not block.
	OnIncident func(Incident)
	OnWarning  func(string)
}

// Swarm is a set of bots. It is safe for concurrent use.
type Swarm struct {
	config     Config
	address    wire.Address
	group      *client.Group
	started    time.Time
	collector  *metrics.Collector
	arrivals   arrivals
	verifiedBy atomic.Pointer[sim.Scheme]
	archive    *archive
	whole      *recorder.Live
	running    sync.WaitGroup

	mu      sync.Mutex
	active  []*member // by index; a bot that has ended by itself keeps its place
	alive   map[*member]bool
	ended   client.Stats
	counts  Bots
	ledger  ledger
	away    absences
	data    *sim.TrainData
	skipped map[string]bool
	lacking map[string]bool
	notes   warnings
	// over is set when there is no point in going on, and arrived when a bot has reached its last tick.
	over, arrived bool

	sampling sync.Mutex
	samples  samples
}

// Bots counts a swarm's bots.
type Bots struct {
	Started int `json:"started"`
	// Joined counts those that joined at least once.
	Joined int `json:"joined"`
}

// New returns a swarm with no bots yet.
func New(config Config) (*Swarm, error) {
	address, err := wire.ParseAddress(config.Address)
	if err != nil {
		return nil, err
	}
	config.Bot.Name = cmp.Or(config.Bot.Name, client.DefaultName)
	config.Group.WitnessName = cmp.Or(config.Group.WitnessName, config.Bot.Name+"-witness")
	s := &Swarm{
		config: config, address: address, group: client.NewGroup(config.Group), started: time.Now(), collector: metrics.NewCollector(),
		alive: map[*member]bool{}, skipped: map[string]bool{}, lacking: map[string]bool{}, data: config.Bot.TrainData,
	}
	if config.RecordTo != "" {
		if s.whole, err = recorder.Create(config.RecordTo, s.header(s.name(0))); err != nil {
			return nil, err
		}
	}
	s.samples.start()
	s.archive = startArchive(s)
	return s, nil
}

// scheme is nil until it is known. A behaviour may have given the bots groups of their own.
func (s *Swarm) scheme() *sim.Scheme {
	if scheme, known := s.group.Scheme(); known {
		return &scheme
	}
	return s.verifiedBy.Load()
}

func (s *Swarm) name(index int) string { return fmt.Sprintf("%s-%d", s.config.Bot.Name, index) }

// Size returns how many bots the swarm has been asked for.
func (s *Swarm) Size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.active)
}

// Scale starts bots or finishes the newest, and leaves the others as they are. New bots are timed from due.
func (s *Swarm) Scale(size int, due time.Time) error {
	for index := s.Size(); index < size; index++ {
		if err := s.startMember(index, due); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.active[size:] {
		m.bot.Finish()
	}
	s.active = slices.Delete(s.active, size, len(s.active))
	return nil
}

func (s *Swarm) members() []*member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.alive))
}

// Bot returns the bot at an index below Size.
func (s *Swarm) Bot(index int) *client.Bot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.active[index].bot
}

// Storm cuts every connection at once.
func (s *Swarm) Storm() {
	for _, m := range s.members() {
		m.bot.Drop()
	}
}

// Finish is Wind, then Close.
func (s *Swarm) Finish() {
	s.Wind()
	s.Close()
}

// Wind ends every bot once it has seen out what is in doubt, and waits for that.
func (s *Swarm) Wind() {
	for _, m := range s.members() {
		m.bot.Finish()
	}
	overdue := time.AfterFunc(s.grace(), s.closeBots)
	s.running.Wait()
	overdue.Stop()
}

// grace is long enough for a finishing bot to notice a stall, or to fetch a diff.
func (s *Swarm) grace() time.Duration {
	return max(cmp.Or(s.config.Bot.StallAfter, client.DefaultStallAfter), cmp.Or(s.config.Bot.RequestTimeout, client.DefaultRequestTimeout)) + 2*time.Second
}

func (s *Swarm) closeBots() {
	var closing sync.WaitGroup
	for _, m := range s.members() {
		closing.Go(m.bot.Close)
	}
	closing.Wait()
}

// Close ends every bot at once, and waits for the recordings. Call it, or Finish, exactly once.
func (s *Swarm) Close() {
	s.closeBots()
	s.running.Wait()
	s.archive.close()
	if s.whole != nil {
		if err := s.whole.Close(); err != nil {
			s.Warn(err.Error())
		}
	}
	s.Sample(nil)
}

const maxWarnings = 50

// warnings are each kept once.
type warnings struct{ list []string }

// Warn tells the user something, unless it has been said before.
func (s *Swarm) Warn(text string) {
	s.mu.Lock()
	fresh := len(s.notes.list) < maxWarnings && !slices.Contains(s.notes.list, text)
	if fresh {
		s.notes.list = append(s.notes.list, text)
	}
	s.mu.Unlock()
	if fresh && s.config.OnWarning != nil {
		s.config.OnWarning(text)
	}
}
