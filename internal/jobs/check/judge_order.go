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
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// entry is something that has taken an id. A bundle is two: its diffs, and the hash of the tick before.
type entry struct {
	seq         uint32
	what, field string
	event       protocol.Ordered
}

// tickEntries is the entries of one tick. It is open once its bundle has come, and has a hash once the next one has.
type tickEntries struct {
	events, hashes []entry
	open           bool
}

// idFlaw is the first thing that is wrong with the ids of a tick.
type idFlaw struct {
	*failure
	tick uint32
	// atStart is set if the first id that should have come is the one at fault.
	atStart bool
}

// tickJump is two ticks with no bundle between them, where there should be one.
type tickJump struct{ from, to uint32 }

func shortTag(event protocol.Ordered) string { return strings.TrimPrefix(event.Tag(), "va:event:") }

// entriesByTick sorts the watcher's events, with any that only others received. Those are no flaw of numbering.
func (j *judge) entriesByTick() map[uint32]tickEntries {
	ticks, held := map[uint32]tickEntries{}, map[buffer.TickUnifiedID]protocol.Ordered{}
	for _, c := range j.connections {
		for _, event := range c.ordered() {
			// Clients apply an event that comes twice only once.
			if earlier := held[idOf(event)]; earlier != nil && (c != j.watcher || reflect.DeepEqual(earlier, event)) {
				continue
			}
			held[idOf(event)] = event
			tick, seq := event.Order()
			t, e := ticks[tick], entry{seq, "a " + shortTag(event) + " event", "tickSequenceId", event}
			bundle, isBundle := event.(*protocol.TickDiffBundle)
			if isBundle {
				e.what, e.field = "the diffs", "diffTickSequenceId"
			}
			if isBundle && tick > 0 {
				before, hash := ticks[tick-1], entry{bundle.HashTickSequenceID, "the hash", "hashTickSequenceId", event}
				before.hashes = append(before.hashes, hash)
				ticks[tick-1], t.open = before, true
			}
			t.events = append(t.events, e)
			ticks[tick] = t
		}
	}
	return ticks
}

// flaw checks the ids of one tick, from the one after some.
func (t tickEntries) flaw(tick, after uint32) *idFlaw {
	bySeq := func(a, b entry) int { return cmp.Compare(a.seq, b.seq) }
	slices.SortStableFunc(t.events, bySeq)
	slices.SortStableFunc(t.hashes, bySeq)
	want := after + 1
	for i, e := range slices.Concat(t.events, t.hashes) {
		if e.seq == want {
			want++
			continue
		} else if i < len(t.events) && e.seq <= after && after > 0 {
			continue // the snapshot includes it
		}
		f := problem("in tick %d, no event has the id %d", tick, want)
		if e.seq < want {
			f = problem("in tick %d, %s got an id that is not the next", tick, e.what)
		}
		f.at("%s of %s of tick %d", e.field, shortTag(e.event), idOf(e.event).Tick()).want(want, e.seq)
		return &idFlaw{f, tick, want == after+1}
	}
	return nil
}

// judgeOrder decides ids and watermarks, and the part of the cadence that is about tick numbers.
func (j *judge) judgeOrder() {
	ticks, watermark := j.entriesByTick(), j.watcher.snapshot.Watermark()
	var flaws []*idFlaw
	var jumps []tickJump
	judged, previous := 0, watermark.Tick()
	for _, tick := range slices.Sorted(maps.Keys(ticks)) {
		// An id that is missing near the end may only be late.
		nearEnd := uint64(tick)+reconcile.DefaultGapWindow > uint64(j.watcher.newest) && judged > 0
		t, after := ticks[tick], uint32(0)
		switch {
		case tick < watermark.Tick(), nearEnd:
			continue
		case tick == watermark.Tick():
			after = watermark.Seq()
		case !t.open:
			continue
		case tick != previous+1:
			j.firstFlaw = cmp.Or(j.firstFlaw, new(previous))
			jumps = append(jumps, tickJump{previous, tick})
		}
		previous = tick
		if len(t.hashes) == 0 {
			continue
		}
		judged++
		if flaw := t.flaw(tick, after); flaw != nil {
			j.firstFlaw = cmp.Or(j.firstFlaw, &tick)
			flaws = append(flaws, flaw)
		}
	}
	// An event that could not be read may have had any id, and the record of events ends at it.
	if !j.failed(ruleFrames, ruleEvents) {
		j.judgeTickJumps(jumps)
		j.judgeIDs(j.blameWatermark(flaws), judged)
	}
	j.judgeWatermarks(ticks, judged)
}

// judgeTickJumps blames the watermark only for a lone jump right after it.
func (j *judge) judgeTickJumps(jumps []tickJump) {
	if len(jumps) == 0 {
		return
	}
	from, to := jumps[0].from, jumps[0].to
	broken, f := ruleCadence, problem("no bundle came for tick %d; every tick needs one, even with no diffs", from+1)
	if len(jumps) == 1 && from == j.watcher.snapshot.Watermark().Tick() {
		broken = ruleWatermarks
		f = problem("the first bundle after a snapshot of tick %d is not that of the next tick", from)
	}
	if len(jumps) == 1 {
		f.Cause = j.watchedCause(from + 1)
	}
	j.fail(broken, f.at("serverTick").want(from+1, to))
}

// blameWatermark takes a lone flaw right after the watcher's snapshot, and returns the others.
func (j *judge) blameWatermark(flaws []*idFlaw) []*idFlaw {
	watermark := j.watcher.snapshot.Watermark()
	if len(flaws) == 0 || flaws[0].tick != watermark.Tick() || !flaws[0].atStart {
		return flaws
	}
	if len(flaws) > 1 && flaws[1].tick <= flaws[0].tick+joinerAt/2 {
		return flaws
	}
	flaws[0].Text = fmt.Sprintf("the ids do not go on from the snapshot's watermark %s", watermark)
	j.fail(ruleWatermarks, flaws[0].because(j.watchedCause(flaws[0].tick)))
	return flaws[1:]
}

func (j *judge) judgeIDs(flaws []*idFlaw, judged int) {
	if len(flaws) == 0 {
		if judged > 0 {
			j.pass(ruleIDs, "in each of %s the ids run from 1 with none missing, and the hash has the last",
				text.Plural(judged, "tick"))
		}
		return
	}
	for _, flaw := range flaws {
		j.misnumbered = append(j.misnumbered, flaw.tick)
	}
	f := flaws[0].because(j.watchedCause(flaws[0].tick))
	if j.blameOtherClients(j.misnumbered, *f) {
		j.skip(ruleIDs, "the ids are wrong only where another client acts; see %s", ruleOthersUnharmed.name)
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

func (j *judge) judgeWatermarks(ticks map[uint32]tickEntries, judged int) {
	joins := 0
	for _, c := range j.connections {
		s := c.snapshot
		if !s.Complete() {
			continue
		}
		joins++
		// The game's rail watermark is inferred, and a join there goes by the train snapshot's.
		if j.native() && !s.Aligned() {
			ofRails := buffer.NewTickUnifiedID(s.Rails.Snapshot.GraphTick, s.Rails.Snapshot.GraphTickSequenceID)
			j.fail(ruleWatermarks, problem("the two snapshots of a join have different watermarks").
				at("snapshot.graphTick and snapshot.graphTickSequenceId").want(s.Watermark(), ofRails))
		}
	}
	if j.results[ruleIDs].Result != result.RulePassed {
		return
	}
	for _, s := range j.later {
		watermark := s.snapshot.Watermark()
		if hashes := ticks[watermark.Tick()].hashes; len(hashes) > 0 && watermark.Seq() >= hashes[0].seq {
			j.fail(ruleWatermarks, problem("the watermark %s names an id that no event had taken", watermark).
				at("watermarkTickSequenceId").want(fmt.Sprint("at most ", hashes[0].seq-1), watermark.Seq()))
		}
	}
	if judged > 0 {
		j.pass(ruleWatermarks, "the stream goes on from the watermark of %s", text.Plural(joins, "join"))
	}
}
