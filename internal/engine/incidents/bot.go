package incidents

import (
	"slices"
	"sync/atomic"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/reconcile"
)

// Bot is what the list knows of one bot.
type Bot struct {
	// verified is the span of its replica: from the snapshot's tick to the last tick with a matching hash.
	verified atomic.Uint64

	list     *List
	index    int
	name     string
	recorder *recorder.Bot

	// These belong to the list's lock. halted is set from a desync until the next replica.
	earlier span
	halted  bool
	drifts  int
	view    func(func(*reconcile.Replica)) bool
	// explained is the tick of the last snapshot that a cause has accounted for in full.
	explained *uint32
}

// Bot returns the value through which one bot reports.
func (l *List) Bot(index int, name string, recorder *recorder.Bot) *Bot {
	return &Bot{list: l, index: index, name: name, recorder: recorder}
}

// Started gives the list a way to read the bot's replica, where it looks for the events that another bot has missed.
func (b *Bot) Started(view func(func(*reconcile.Replica)) bool) {
	b.list.mu.Lock()
	defer b.list.mu.Unlock()
	b.view = view
}

// Loaded notes that the bot has started a replica at a tick.
func (b *Bot) Loaded(tick uint32) {
	b.list.mu.Lock()
	defer b.list.mu.Unlock()
	b.list.notePasses(b)
	b.earlier, b.halted, b.list.bots[b] = span(b.verified.Swap(uint64(tick)<<32|uint64(tick))), false, true
}

// LoadedAt is Loaded for a snapshot's watermark.
func (b *Bot) LoadedAt(watermark buffer.TickUnifiedID) {
	b.Loaded(watermark.Tick())
	b.list.mu.Lock()
	defer b.list.mu.Unlock()
	if !slices.Contains(b.list.watermarks, watermark) {
		b.list.watermarks = keepLast(b.list.watermarks, watermark, maxWatermarks)
	}
}

// Verified notes a tick whose hash matched. It takes no lock.
func (b *Bot) Verified(tick uint32) { b.verified.Store(b.verified.Load()>>32<<32 | uint64(tick)) }

// Ended notes that the bot has ended.
func (b *Bot) Ended() {
	b.list.mu.Lock()
	defer b.list.mu.Unlock()
	b.list.notePasses(b)
	if delete(b.list.bots, b); !b.halted {
		b.list.ended = keepLast(b.list.ended, b, maxAsked)
	}
}

func keepLast[T any](list []T, item T, most int) []T {
	return append(slices.Delete(list, 0, max(0, len(list)+1-most)), item)
}

// span packs the first and last tick that one replica verified.
type span uint64

func (s span) from() uint32 { return uint32(s >> 32) }

func (s span) passed(tick uint32) bool { return s.from() < tick && tick <= uint32(s) }

// notePasses records which incidents a bot's replicas have verified their way through.
func (l *List) notePasses(b *Bot) {
	for _, replica := range [...]span{b.earlier, span(b.verified.Load())} {
		for _, e := range l.entries {
			if replica.passed(e.FirstBadTick) {
				e.notePass(replica.from())
			}
		}
		for _, s := range l.waiting {
			if replica.passed(s.FirstBadTick) && (s.passedBy == nil || replica.from() < *s.passedBy) {
				s.passedBy = new(replica.from())
			}
		}
	}
}

func (e *entry) notePass(from uint32) {
	if e.passedBy == nil || from < *e.passedBy {
		e.passedBy = new(from)
	}
}

func (e *entry) scope() string {
	switch {
	case !e.Kind.IsDesync():
		return ""
	case e.Audit:
		return result.ScopeLateJoiners
	case e.Physics || e.passedBy == nil || *e.passedBy > e.oldest && *e.passedBy >= e.LastGoodTick:
		// A bot that joined after the fault, and before its hash, had no chance to meet it.
		return result.ScopeAll
	case *e.passedBy < e.oldest && (e.allSoon || e.Bots > 1):
		return result.ScopeLateJoiners
	case e.Bots == 1:
		return result.ScopeOne
	}
	return result.ScopeSome
}
