// Package incidents feeds an incident.List from live bots. It adds what the list leaves out: a lock, the time, a
// goroutine for the searches, and the recordings.
package incidents

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/reconcile"
)

const (
	// maxWaiting bounds the evidence that is held for searches.
	maxWaiting = 64
	// A search waits this long for the other bots to get to the bad tick, and looks at them every othersPoll.
	othersPatience = time.Second
	othersPoll     = 2 * time.Millisecond
	// othersSteps is othersPatience in a stepped run.
	othersSteps = 20
	// closePatience is how long the end of a run waits before it starts no more searches.
	closePatience = 10 * time.Second
)

// Config says what a List does with an incident.
type Config struct {
	incident.Config
	Recorder *recorder.Recorder
	// Stepped keeps all work to the calls of Settle, when the bots are idle.
	Stepped bool
	// StartProbe, if set, is called for better evidence after a mismatch. One probe runs at a time.
	StartProbe func() *client.Probe
	// OnIncident runs once for each new incident, when its cause has been searched for. It may run on any goroutine,
	// and must not block.
	OnIncident func(result.Incident)
}

// List is the incidents of one live run. It is safe for concurrent use.
type List struct {
	config Config
	// probe is the latest.
	probe atomic.Pointer[client.Probe]

	mu      sync.Mutex
	list    *incident.List
	bots    map[incident.BotID]*Bot
	serials int
	looks   map[incident.Look]uint
	// queue is worked through by one goroutine, so that searches never take more than one core.
	queue []*job
	// idle is signalled when the queue is empty, and whenever its first has to wait for other bots.
	idle                sync.Cond
	closedAt            time.Time
	finishing, settling bool
	// recorded is the last probe whose pairs went to the recorder.
	recorded *client.Probe
}

// job is a report on its way into the list.
type job struct {
	*incident.Pending
	save    recorder.SaveFunc
	peers   func() incident.PeerEvidence
	probe   *client.Probe
	started bool
	// steps counts the calls of Settle that it has waited through.
	steps int
}

// New returns an empty list.
func New(config Config) *List {
	l := &List{config: config, list: incident.NewList(config.Config), bots: map[incident.BotID]*Bot{}}
	l.looks = map[incident.Look]uint{}
	l.idle.L = &l.mu
	return l
}

// All returns the incidents so far, and by kind how many reports came after the list was full.
func (l *List) All() ([]result.Incident, map[reconcile.Kind]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.list.All()
}

// UpdateScopes looks at which incidents the bots have verified their way through. Call it about once a second.
func (l *List) UpdateScopes() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.noteProgress()
	l.list.UpdateScopes()
}

func (l *List) noteProgress() {
	for _, b := range l.bots {
		b.noteProgress()
	}
}

func (l *List) enqueue(j *job) {
	l.queue = append(l.queue, j)
	if len(l.queue) == 1 {
		go l.work()
	}
}

func (l *List) work() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) > 0 {
		if !l.canStart(l.queue[0]) {
			l.idle.Broadcast()
			l.unlocked(func() { time.Sleep(othersPoll) })
			continue
		}
		j := l.takeNext()
		l.place(j, l.search(j))
		l.queue = slices.Delete(l.queue, 0, 1)
	}
	l.idle.Broadcast()
}

// takeNext starts the first job. Of the reports of one tick that is the one with the oldest snapshot, so that it does
// not depend on which bot's goroutine came first.
func (l *List) takeNext() *job {
	first := l.queue[0]
	for i, j := range l.queue {
		before := cmp.Or(cmp.Compare(j.SnapshotTick, first.SnapshotTick), j.Bot.Index-first.Bot.Index) < 0
		if before && j.FirstBadTick == first.FirstBadTick && l.canStart(j) {
			l.queue[0], l.queue[i], first = j, first, j
		}
	}
	first.started = true
	return first
}

func (l *List) canStart(j *job) bool {
	if _, ended := j.pairs(); !ended {
		return false
	}
	l.noteProgress()
	switch {
	case !l.closedAt.IsZero():
		return true
	case l.config.Stepped:
		return l.settling && (j.steps > othersSteps || l.list.OthersHaveReached(j.Pending))
	}
	return time.Since(j.At) > othersPatience || l.list.OthersHaveReached(j.Pending)
}

// search lets go of the lock while it runs.
func (l *List) search(j *job) (found incident.Outcome) {
	if !l.closedAt.IsZero() && time.Since(l.closedAt) > closePatience {
		return j.SkipSearch("the run had ended")
	}
	pairs, _ := j.pairs()
	if j.probe != nil && j.probe != l.recorded {
		l.recorded = j.probe
		l.config.Recorder.AddPairs(pairs)
	}
	search := l.list.BeginSearch(j.Pending, pairs...)
	l.unlocked(func() { found = search.Run(j.peers()) })
	return found
}

// place lets go of the lock while it announces.
func (l *List) place(j *job, found incident.Outcome) {
	changes := l.list.Place(j.Pending, found)
	if len(changes.Announce) > 0 && j.probe == nil {
		delete(l.looks, incident.LookOf(j.Incident)) // a new bug that looks like an old one gets a probe next time
	}
	l.config.Recorder.Discard(changes.Unused...)
	if changes.Save != nil {
		j.save(changes.Save, func(path string) {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.config.Recorder.Discard(l.list.SetRecording(j.Pending, path)...)
		})
	}
	l.unlocked(func() {
		for _, news := range changes.Announce {
			l.config.OnIncident(news)
		}
	})
}

func (l *List) unlocked(do func()) {
	l.mu.Unlock()
	defer l.mu.Lock()
	do()
}

// Settle waits for the searches that can be made now. A stepped run calls it between ticks, so that nothing depends on
// how long they take.
func (l *List) Settle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, j := range l.queue {
		j.steps++
		if l.config.Stepped {
			j.peers()
		}
	}
	l.settling = true
	for len(l.queue) > 0 && (l.queue[0].started || l.canStart(l.queue[0])) {
		l.idle.Wait()
	}
	l.settling = false
}

// Close waits for the searches that are left. No bot may report after it.
func (l *List) Close() {
	l.Finish()
	l.mu.Lock()
	l.closedAt = time.Now()
	for len(l.queue) > 0 {
		l.idle.Wait()
	}
	l.mu.Unlock()
	l.UpdateScopes()
}
