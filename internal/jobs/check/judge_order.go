package check

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// entry is something that has taken an id. A bundle is two.
type entry struct {
	seq    uint32
	isHash bool
	event  protocol.Ordered
}

func (e entry) describe() (what, path string) {
	if _, isBundle := e.event.(*protocol.TickDiffBundle); !isBundle {
		return "a " + strings.TrimPrefix(e.event.Tag(), "va:event:") + " event", "tickSequenceId"
	} else if e.isHash {
		return "the hash", "hashTickSequenceId"
	}
	return "the diffs", "diffTickSequenceId"
}

// tickEntries is the entries of one tick. It is open once its bundle has come, and closed once the next one has.
type tickEntries struct {
	entries      []entry
	open, closed bool
}

// idFlaw is the first thing that is wrong with the ids of a tick.
type idFlaw struct {
	tick uint32
	failure
	// atWatermark is set if the id right after the watcher's snapshot is the one at fault.
	atWatermark bool
}

// entriesByTick sorts the watcher's events, with any that only others received. Those are no flaw of numbering.
func (j *judge) entriesByTick() map[uint32]*tickEntries {
	ticks, held := map[uint32]*tickEntries{}, map[buffer.TickUnifiedID]protocol.Ordered{}
	add := func(tick uint32, e entry) *tickEntries {
		if ticks[tick] == nil {
			ticks[tick] = new(tickEntries)
		}
		ticks[tick].entries = append(ticks[tick].entries, e)
		return ticks[tick]
	}
	for _, c := range j.connections() {
		for _, event := range c.ordered() {
			// Clients apply an event that comes twice only once.
			if earlier := held[idOf(event)]; earlier != nil && (c != j.watcher || reflect.DeepEqual(earlier, event)) {
				continue
			}
			held[idOf(event)] = event
			tick, seq := event.Order()
			t := add(tick, entry{seq: seq, event: event})
			if bundle, ok := event.(*protocol.TickDiffBundle); ok && tick > 0 {
				t.open, add(tick-1, entry{bundle.HashTickSequenceID, true, event}).closed = true, true
			}
		}
	}
	return ticks
}

// flaw checks the ids of one tick, from the one after some.
func (t *tickEntries) flaw(tick, after uint32) *idFlaw {
	rank := map[bool]int{false: 0, true: 1}
	slices.SortStableFunc(t.entries, func(a, b entry) int { return cmp.Or(rank[a.isHash]-rank[b.isHash], cmp.Compare(a.seq, b.seq)) })
	want := after + 1
	for _, e := range t.entries {
		if e.seq == want {
			want++
			continue
		} else if !e.isHash && e.seq <= after && after > 0 {
			continue // the snapshot includes it
		}
		what, path := e.describe()
		text := fmt.Sprintf("in tick %d, no event has the id %d", tick, want)
		if e.seq < want {
			text = fmt.Sprintf("in tick %d, %s got an id that is not the next", tick, what)
		}
		bundleTick, _ := e.event.Order()
		return &idFlaw{tick, failure{
			Text: text, Path: fmt.Sprintf("%s of %s of tick %d", path, strings.TrimPrefix(e.event.Tag(), "va:event:"), bundleTick),
			Expected: fmt.Sprint(want), Received: fmt.Sprint(e.seq),
		}, want == after+1}
	}
	return nil
}

// judgeOrder decides ids and watermarks, and the part of the cadence that is about tick numbers.
func (j *judge) judgeOrder() {
	ticks, watermark := j.entriesByTick(), j.watcher.snapshot().Watermark()
	var flaws []idFlaw
	var jumps []tickJump
	judged, previous := 0, watermark.Tick()
	for _, tick := range slices.Sorted(maps.Keys(ticks)) {
		t, first := ticks[tick], tick == watermark.Tick()
		// An id that is missing near the end may only be late.
		if tick < watermark.Tick() || uint64(tick)+reconcile.DefaultGapWindow > uint64(j.watcher.newest) && judged > 0 {
			continue
		}
		if t.open && !first {
			if tick != previous+1 {
				j.firstFlaw = cmp.Or(j.firstFlaw, new(previous))
				jumps = append(jumps, tickJump{previous, tick})
			}
			previous = tick
		}
		if !t.closed || (!t.open && !first) {
			continue
		}
		after := map[bool]uint32{true: watermark.Seq()}[first]
		judged++
		if flaw := t.flaw(tick, after); flaw != nil {
			flaw.atWatermark = flaw.atWatermark && first
			flaws, j.firstFlaw = append(flaws, *flaw), cmp.Or(j.firstFlaw, &tick)
		}
	}
	j.judgeTickJumps(jumps)
	j.judgeIDs(flaws, judged)
	j.judgeWatermarks(ticks, judged)
}

// tickJump is two ticks with no bundle between them, where there should be one.
type tickJump struct{ from, to uint32 }

// judgeTickJumps blames the watermark only for a lone jump right after it.
func (j *judge) judgeTickJumps(jumps []tickJump) {
	if len(jumps) == 0 || j.firstFailed(ruleFrames, ruleEvents) != "" {
		return // the record of events ends at a message that does not decode
	}
	previous, tick := jumps[0].from, jumps[0].to
	atWatermark := len(jumps) == 1 && previous == j.watcher.snapshot().Watermark().Tick()
	f := failure{Path: "serverTick", Expected: fmt.Sprint(previous + 1), Received: fmt.Sprint(tick)}
	name := ruleCadence
	if f.Text = fmt.Sprintf("no bundle came for tick %d; every tick needs one, even with no diffs", previous+1); atWatermark {
		name, f.Text = ruleWatermarks, fmt.Sprintf("the first bundle after a snapshot of tick %d is not that of the next tick", previous)
	}
	if len(jumps) == 1 {
		f.Cause = j.watchedCause(previous + 1)
	}
	j.fail(name, f)
}

func (j *judge) judgeIDs(flaws []idFlaw, judged int) {
	if j.failed(ruleEvents) || j.failed(ruleFrames) {
		return // an event that could not be read may have had any id
	}
	if len(flaws) > 0 && flaws[0].atWatermark && (len(flaws) == 1 || flaws[1].tick > flaws[0].tick+joinerAt/2) {
		f := flaws[0].failure
		f.Text = fmt.Sprintf("the ids do not go on from the snapshot's watermark %s", j.watcher.snapshot().Watermark())
		f.Cause, flaws = j.watchedCause(flaws[0].tick), flaws[1:]
		j.fail(ruleWatermarks, f)
	}
	for _, flaw := range flaws {
		j.misnumbered = append(j.misnumbered, flaw.tick)
	}
	if len(flaws) == 0 {
		if judged > 0 {
			j.pass(ruleIDs, "in each of %s the ids run from 1 with none missing, and the hash has the last", counted(judged, "tick"))
		}
		return
	}
	f := flaws[0].failure
	f.Cause = j.watchedCause(flaws[0].tick)
	if j.blameOtherClients(j.misnumbered, f) {
		j.skip(ruleIDs, "the ids are wrong only where another client acts; see %s", ruleOthersUnharmed)
		return
	}
	if len(flaws) > 1 {
		f.Text += fmt.Sprintf("; the ids are wrong in %d of %d ticks", len(flaws), judged)
	}
	if clause := j.watcher.strays.Clause(); clause != "" {
		f.Text += clause + "; if such an event takes an id, pass --skip-event TAG:TICKKEY:SEQKEY"
	}
	j.fail(ruleIDs, f)
}

func (j *judge) judgeWatermarks(ticks map[uint32]*tickEntries, judged int) {
	joins := 0
	for _, c := range j.connections() {
		s := c.snapshot()
		if !s.Complete() {
			continue
		}
		// The game's rail watermark is inferred, and a join there goes by the train snapshot's.
		if joins++; j.native() && !s.Aligned() {
			j.fail(ruleWatermarks, failure{
				Text: "the two snapshots of a join have different watermarks", Path: "snapshot.graphTick and snapshot.graphTickSequenceId",
				Expected: s.Watermark().String(), Received: buffer.NewTickUnifiedID(s.Rails.Snapshot.GraphTick, s.Rails.Snapshot.GraphTickSequenceID).String(),
			})
		}
	}
	if j.results[ruleIDs].Result != result.RulePassed {
		return
	}
	for _, s := range j.later {
		if t := ticks[s.Watermark().Tick()]; t != nil && t.closed {
			hash := t.entries[slices.IndexFunc(t.entries, func(e entry) bool { return e.isHash })]
			if s.Watermark().Seq() >= hash.seq {
				j.fail(ruleWatermarks, failure{
					Text: fmt.Sprintf("the watermark %s names an id that no event had taken", s.Watermark()), Path: "watermarkTickSequenceId",
					Expected: fmt.Sprint("at most ", hash.seq-1), Received: fmt.Sprint(s.Watermark().Seq()),
				})
			}
		}
	}
	if judged > 0 {
		j.pass(ruleWatermarks, "the stream goes on from the watermark of %s", counted(joins, "join"))
	}
}
