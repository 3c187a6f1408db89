package incidents

import (
	"sync"
	"sync/atomic"
	"time"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/reconcile"
)

// Bot is the value through which one bot reports.
type Bot struct {
	// verified is the last tick with a matching hash. The list is told of it when it needs to know.
	verified atomic.Uint32
	// overheard is set if its last report was given a probe.
	overheard atomic.Bool

	list     *List
	id       incident.BotID
	name     string
	recorder *recorder.Bot
	evidence Evidence
}

// Evidence hands over a copy of what a bot's replica holds, on any goroutine. ok is false before the first join.
type Evidence func() (peer incident.Peer, ok bool)

// Bot adds a bot. Its evidence is asked for only once it has loaded a snapshot.
func (l *List) Bot(index int, name string, recorder *recorder.Bot, evidence Evidence) *Bot {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serials++
	id := incident.BotID{Index: index, Serial: l.serials}
	l.bots[id] = &Bot{list: l, id: id, name: name, recorder: recorder, evidence: evidence}
	return l.bots[id]
}

// Loaded notes that the bot has started a replica from a snapshot.
func (b *Bot) Loaded(watermark buffer.TickUnifiedID) {
	b.list.mu.Lock()
	defer b.list.mu.Unlock()
	b.noteProgress()
	b.list.list.Loaded(b.id, watermark)
	b.verified.Store(watermark.Tick())
}

// Verified notes a tick whose hash matched. It takes no lock.
func (b *Bot) Verified(tick uint32) { b.verified.Store(tick) }

func (b *Bot) noteProgress() { b.list.list.Verified(b.id, b.verified.Load()) }

// Ended notes that the bot has ended.
func (b *Bot) Ended() {
	b.list.mu.Lock()
	defer b.list.mu.Unlock()
	b.noteProgress()
	for _, id := range b.list.list.Ended(b.id) {
		delete(b.list.bots, id)
	}
}

// Report adds a bot's incident to the list, and fills in who made it and when. It does not wait for the search.
func (b *Bot) Report(report incident.Report) {
	report.Bot, report.Name, report.At = b.id, b.name, time.Now()
	l := b.list
	l.mu.Lock()
	defer l.mu.Unlock()
	pending, role := l.list.Open(report)
	if role == incident.Further {
		return
	}
	j := &job{Pending: pending, save: b.recorder.Capture(report.Incident)}
	due := role == incident.First && l.isDue(report.Incident)
	switch {
	case role == incident.Better:
		for _, queued := range l.queue {
			if queued.Pending == pending {
				queued.save = j.save
			}
		}
	case !j.NeedsSearch() || len(l.queue) >= maxWaiting && !due:
		l.place(j, j.SkipSearch("too many others were waiting"))
	default:
		j.peers = l.askPeers(report.Incident, l.list.Peers(pending))
		j.probe = l.probeFor(report.Incident, due)
		b.overheard.Store(j.probe != nil)
		l.enqueue(j)
	}
}

// askPeers starts at once or at the end of the step, since a replica keeps its messages for only some hundred ticks.
func (l *List) askPeers(about *reconcile.Incident, ids []incident.BotID) func() incident.PeerEvidence {
	var sources []Evidence
	for _, id := range ids {
		sources = append(sources, l.bots[id].evidence)
	}
	peers := func(yield func(incident.Peer) bool) {
		for _, evidence := range sources {
			if peer, ok := evidence(); ok && !yield(peer) {
				return
			}
		}
	}
	answer := sync.OnceValue(func() incident.PeerEvidence { return incident.AskPeers(about, peers) })
	if !l.config.Stepped {
		go answer()
	}
	return answer
}
