package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// ruleOfCause gives the rule that each kind of mistake breaks, if that is not ruleMotion.
var ruleOfCause = map[cause.Kind]rule{
	cause.HashTiming: ruleHashTiming, cause.Encoding: ruleBundleHashes, cause.IDs: ruleIDs,
	cause.StaleSnapshot: ruleLateJoin, cause.LostEvent: ruleBroadcasts,
}

// sectionOfCause gives the part of the manual for the kinds that break ruleMotion.
var sectionOfCause = map[cause.Kind]string{
	cause.Diff:         "docs/spec/wire.md#diffs",
	cause.Physics:      "docs/spec/motion.md#speed-and-distance",
	cause.SilentChange: "docs/spec/wire.md#events",
}

// replayWatcher follows the watcher's stream. The watcher is a late joiner too, so a server that gives every joiner a
// wrong state would seem to fail at hashes or motion. In that case the replay starts from a requested snapshot, since
// only such a one can tell wrong joins from wrong hashes.
func (j *judge) replayWatcher() *replay {
	joined := j.replay(j.watcher.snapshot, j.watcher, j.later)
	at := slices.IndexFunc(j.later, func(s *step) bool { return s.kind == stepSnapshot })
	if !joined.failsFirstHash() || at < 0 {
		return joined
	}
	requested := j.replay(j.later[at].snapshot, j.watcher, j.later[at+1:])
	wrongJoin := func(s *step) bool { return s.kind == stepJoin && requested.audits[s] != nil }
	if slices.ContainsFunc(j.later, wrongJoin) && requested.incident == nil && requested.Stats().Verified > 0 {
		return requested
	}
	return joined
}

// watchedCause is the cause of the watcher's incident, if that is about a flaw in some tick.
func (j *judge) watchedCause(tick uint32) *cause.Cause {
	i := j.watched.incident
	if i == nil || tick < i.LastGoodTick || tick > i.FirstBadTick+1 || j.failed(ruleRailHash, ruleTrainHash) {
		return nil
	}
	return j.cause(i)
}

// judgeSimulation decides the rules that need a replica's hashes.
func (j *judge) judgeSimulation() {
	if j.data == nil {
		j.skipWithoutData(ruleBundleHashes, ruleHashTiming, ruleMotion)
		return
	}
	r := j.watched
	if r.unverified {
		j.fail(ruleHashTiming, problem("the bundles carry no real hash").at("unitsHash and railGraphHash").want(
			fmt.Sprintf("real hashes at least every %d ticks", reconcile.UnverifiedTicks),
			"only "+describeHash(protocol.DummyHash)))
	}
	if r.metGap() {
		j.judgeGap(j.watcher, r)
	} else if r.incident != nil && !j.explainedByEarlierRule(r.incident) {
		j.judgeMismatch(r)
	}
	// What was verified before a desync says little of the rest, unless the desync is known to be something else's.
	if r.Stats().Verified > 0 && (!j.failed(ruleMotion) || j.results[ruleMotion].Cause.Known()) {
		j.passSimulation(r)
	}
}

func (j *judge) passSimulation(r *replay) {
	hashes := fmt.Sprint(r.Stats().Verified, " hashes")
	if r.Stats().Verified == 1 {
		hashes = "1 hash"
	}
	j.pass(ruleBundleHashes, "%s matched", hashes)
	moved := slices.ContainsFunc(motions[:3], r.verifiedMotion)
	if moved {
		j.pass(ruleHashTiming, "%s matched the end of their own tick, with trains moving", hashes)
	}
	if r.incident != nil {
		return
	} else if !moved {
		j.skip(ruleHashTiming, "no train moved, so a hash taken at the wrong moment would have matched too")
		j.skip(ruleMotion, "no train moved")
		return
	}
	ticks := text.Plural(int(r.lastVerified-r.start.Trains.ServerTick), "tick")
	seen := slices.DeleteFunc(slices.Clone(motions), func(name string) bool { return !r.verifiedMotion(name) })
	kinds := strings.Join(seen, ", ")
	if unseen := slices.DeleteFunc(slices.Clone(motions), r.verifiedMotion); len(unseen) > 0 {
		kinds += "; not seen: " + strings.Join(unseen, ", ")
	}
	j.pass(ruleMotion, "%s verified, with %s", ticks, kinds)
}

// explainedByEarlierRule reports whether a mismatch only follows from a failure that has been reported.
func (j *judge) explainedByEarlierRule(incident *reconcile.Incident) bool {
	afterFlaw := j.firstFlaw != nil && *j.firstFlaw <= incident.FirstBadTick
	return afterFlaw || j.failed(ruleEvents) || !j.sound(j.watcher.snapshot)
}

func (j *judge) judgeMismatch(r *replay) {
	incident, found := r.incident, j.causeOfMismatch(r)
	f := problem("the hash of tick %d is not that of a client's state", incident.FirstBadTick)
	if incident.Kind == reconcile.KindSimulation {
		f = problem("a client cannot simulate tick %d: %s", incident.FirstBadTick, incident.Detail)
	}
	f.because(found).showing(incident)
	_, hash := differingHash(incident.Symptom)
	switch {
	case len(incident.Diff) == 0 && hash.Server == protocol.DummyHash:
		f.Text = "a bundle has one real hash; both have to be real, or neither"
		j.fail(ruleBundleHashes, f.because(nil))
	case (found.Is(cause.SilentChange) || !found.Known()) && j.followsSteps(incident):
		f.Text = "the world changes, with no event, when another client joins or asks for snapshots: " + f.Text
		j.fail(ruleOthersUnharmed, f)
	case found.Is(cause.Encoding) && j.failed(ruleTrainHash, ruleRailHash): // the snapshots have shown it
	case found.Is(cause.Encoding) && found.Field == sim.FieldNodes.Name() && len(incident.Diff) > 0:
		f.Manual = "docs/spec/motion.md#positions" // the lists are hashed rightly, and not trimmed
		j.fail(ruleMotion, f)
	case !found.Known() && j.noClientVerifies(r):
		j.judgeFirstHashes(incident, f)
	default:
		f.Manual = sectionOfCause[found.Kind]
		j.fail(cmp.Or(ruleOfCause[found.Kind], ruleMotion), f)
	}
}

// causeOfMismatch searches for the cause of the watcher's incident. While no lever changes, joins that are some ticks
// old look just like hashes that are as many ticks early. So if that may be the question, the search is given the whole
// visit, and not only the ticks up to the next snapshot.
func (j *judge) causeOfMismatch(r *replay) *cause.Cause {
	found := cause.Find(r.incident, j.data)
	if (found.Known() && !found.Is(cause.HashTiming)) || !j.noClientVerifies(r) {
		return found
	}
	whole := *j
	whole.later = j.later[max(0, len(j.later)-1):]
	return cause.Find(whole.replay(r.start, j.watcher, nil).incident, j.data)
}

// noClientVerifies tells a lasting mistake from a single slip just before the watcher's first hash.
func (j *judge) noClientVerifies(watched *replay) bool {
	return watched.failsFirstHash() && !slices.ContainsFunc(j.connections[1:], func(c *connection) bool {
		return c.snapshot.Complete() && j.replayOf(c).Stats().Verified > 0
	})
}

// judgeFirstHashes is for a server whose first hash fails for every client, with no known cause.
func (j *judge) judgeFirstHashes(incident *reconcile.Incident, f *failure) {
	if against := j.joinAgainstBundle(); against != nil {
		f = against
	} else if statesAgree := incident.DiffTick != nil && len(incident.Diff) == 0; !statesAgree {
		j.fail(ruleMotion, f)
		return
	}
	if len(ofKind(j.later, stepSnapshot)) == 0 {
		f.Text += "; either joiners do not get the server's state, or the bundles hash something else"
		j.fail(ruleLateJoin, f)
	}
	j.fail(ruleBundleHashes, f)
}

// joinAgainstBundle finds a join's snapshot that has another hash than a bundle gives for the very same id. No step
// lies between the two, so the motion is not at fault.
func (j *judge) joinAgainstBundle() *failure {
	hashed := map[buffer.TickUnifiedID]*protocol.TickDiffBundle{}
	for _, bundle := range eventsIn[*protocol.TickDiffBundle](j.watcher.stream()) {
		if bundle.UnitsHash != protocol.DummyHash {
			hashed[buffer.NewTickUnifiedID(bundle.ServerTick-1, bundle.HashTickSequenceID-1)] = bundle
		}
	}
	for _, c := range j.connections {
		s := c.snapshot
		if !s.Complete() || hashed[s.Watermark()] == nil {
			continue
		}
		bundle := hashed[s.Watermark()]
		field, hash := differingHash(reconcile.Symptom{
			Trains: reconcile.HashPair{Local: s.Trains.UnitsHash, Server: bundle.UnitsHash},
			Rails:  reconcile.HashPair{Local: s.Rails.Snapshot.GraphHash, Server: bundle.RailGraphHash},
		})
		if hash.Differs() {
			const format = "a join's snapshot and a bundle have different hashes for the end of tick %d"
			return problem(format, s.Trains.ServerTick).
				at("%s of the bundle of tick %d", field, bundle.ServerTick).wantHash(hash)
		}
	}
	return nil
}

// followsSteps reports whether a mismatch came right after another client was given a snapshot, and a replica that
// starts from that snapshot does well until the next such step.
func (j *judge) followsSteps(incident *reconcile.Incident) bool {
	stepBefore := func(i *reconcile.Incident) int {
		if i == nil || i.LastGoodTick <= i.SnapshotTick {
			return -1
		}
		return slices.IndexFunc(j.later, func(s *step) bool {
			return i.LastGoodTick < s.servedIn() && s.servedIn() <= i.FirstBadTick
		})
	}
	at := stepBefore(incident)
	// The snapshot may show the world before the harm or after it.
	return at >= 0 && slices.ContainsFunc(j.later[at:min(at+2, len(j.later))], func(s *step) bool {
		return stepBefore(j.replay(s.snapshot, j.watcher, nil).incident) > at
	})
}
