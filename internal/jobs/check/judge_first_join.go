package check

import (
	"fmt"
	"slices"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// replayWatcher follows the watcher's stream. The watcher is a late joiner too, so a server that gives every joiner a
// wrong state would seem to fail at hashes or motion. In that case the replay starts from a requested snapshot.
func (j *judge) replayWatcher() *replay {
	joined := j.replay(j.watcher.snapshot(), j.watcher.stream(), j.later)
	at := j.firstRequested()
	if !joined.failsFirstHash() || at < 0 {
		return joined
	}
	requested := j.replay(j.later[at].Snapshot, j.watcher.stream(), j.later[at+1:])
	for s, difference := range requested.audits {
		if s.step.kind == stepJoin && difference != nil && requested.incident == nil && requested.replica.Stats().Verified > 0 {
			return requested
		}
	}
	return joined
}

// firstRequested returns the index in later of the first snapshot that came of a request, or -1. Only such a one can
// tell wrong joins from wrong hashes.
func (j *judge) firstRequested() int {
	return slices.IndexFunc(j.later, func(s *laterSnapshot) bool { return s.step.kind == stepSnapshot })
}

// causeOfMismatch searches for the cause of the watcher's incident. While no lever changes, joins that are some ticks
// old look just like hashes that are as many ticks early. So if that may be the question, the search is given the whole
// visit, and not only the ticks up to the next snapshot.
func (j *judge) causeOfMismatch(r *replay) *cause.Cause {
	found := cause.Find(r.incident, j.data)
	if !r.failsFirstHash() || (found.Known() && !found.Is(cause.HashTiming)) || !j.everyJoinFails() {
		return found
	}
	whole := *j
	whole.later = j.later[max(0, len(j.later)-1):]
	return cause.Find(whole.replay(r.start, j.watcher.stream(), nil).incident, j.data)
}

// everyJoinFails tells a lasting mistake from a single slip just before the watcher's first hash.
func (j *judge) everyJoinFails() bool {
	return !slices.ContainsFunc(j.connections()[1:], func(c *connection) bool {
		return c.snapshot().Complete() && j.replay(c.snapshot(), c.stream(), nil).replica.Stats().Verified > 0
	})
}

func (r *replay) failsFirstHash() bool {
	return r.incident != nil && r.incident.Kind != reconcile.KindGap && r.replica.Stats().Verified == 0
}

// joinAgainstBundle finds a join's snapshot that has another hash than a bundle gives for the very same id. No step lies
// between the two, so the motion is not at fault. The result is nil if there is none.
func (j *judge) joinAgainstBundle() *failure {
	hashed := map[buffer.TickUnifiedID]*protocol.TickDiffBundle{}
	for _, event := range j.watcher.ordered() {
		if bundle, ok := event.(*protocol.TickDiffBundle); ok && bundle.UnitsHash != protocol.DummyHash {
			hashed[buffer.NewTickUnifiedID(bundle.ServerTick-1, bundle.HashTickSequenceID-1)] = bundle
		}
	}
	for _, c := range j.connections() {
		s := c.snapshot()
		if !s.Complete() || hashed[s.Watermark()] == nil {
			continue
		}
		bundle := hashed[s.Watermark()]
		path, ofJoin, ofBundle := "unitsHash", s.Trains.UnitsHash, bundle.UnitsHash
		if ofJoin == ofBundle {
			path, ofJoin, ofBundle = "railGraphHash", s.Rails.Snapshot.GraphHash, bundle.RailGraphHash
		}
		if ofJoin != ofBundle {
			return &failure{
				Text: fmt.Sprintf("a join's snapshot and a bundle have different hashes for the end of tick %d", s.Trains.ServerTick),
				Path: fmt.Sprint(path, " of the bundle of tick ", bundle.ServerTick), Expected: describeHash(ofJoin), Received: describeHash(ofBundle),
			}
		}
	}
	return nil
}
