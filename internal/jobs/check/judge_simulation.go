package check

import (
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

const needsTrainData = "it needs the server's train.json; pass --train-data"

// ruleOfCause gives the rule that each kind of mistake breaks, and the section if that is not the rule's own.
var ruleOfCause = map[cause.Kind]statedRule{
	cause.HashTiming:    {rule: ruleHashTiming},
	cause.Encoding:      {rule: ruleBundleHashes},
	cause.IDs:           {rule: ruleIDs},
	cause.Diff:          {ruleMotion, "docs/spec/wire.md#diffs"},
	cause.Physics:       {ruleMotion, "docs/spec/motion.md#speed-and-distance"},
	cause.SilentChange:  {ruleMotion, "docs/spec/wire.md#events"},
	cause.StaleSnapshot: {rule: ruleLateJoin},
	cause.LostEvent:     {rule: ruleBroadcasts},
	cause.Unknown:       {rule: ruleMotion},
}

// watchedCause is the cause of the watcher's incident, if that is about a flaw in some tick.
func (j *judge) watchedCause(tick uint32) *cause.Cause {
	if i := j.watched.incident; i != nil && i.LastGoodTick <= tick && tick <= i.FirstBadTick+1 && j.firstFailed(ruleRailHash, ruleTrainHash) == "" {
		return j.cause(i)
	}
	return nil
}

// judgeSimulation decides the rules that need a replica's hashes.
func (j *judge) judgeSimulation() {
	r := j.watched
	if j.data == nil {
		for _, name := range []rule{ruleBundleHashes, ruleHashTiming, ruleMotion} {
			if !j.native() {
				j.skip(name, needsTrainData)
			}
		}
		return
	}
	if r.unverified != nil {
		j.fail(ruleHashTiming, failure{
			Text: "the bundles carry no real hash", Path: "unitsHash and railGraphHash",
			Expected: fmt.Sprintf("real hashes at least every %d ticks", reconcile.UnverifiedTicks), Received: "only " + describeHash(protocol.DummyHash),
		})
	}
	if r.incident != nil && r.incident.Kind == reconcile.KindGap {
		j.judgeGap(j.watcher, r)
	} else if r.incident != nil && !j.explainedByEarlierRule(r.incident) {
		j.judgeMismatch(r)
	}
	verified := int(r.replica.Stats().Verified)
	// What was verified before a desync says little of the rest, unless the desync is known to be something else's.
	if verified == 0 || (j.failed(ruleMotion) && !j.results[ruleMotion].Cause.Known()) {
		return
	}
	j.pass(ruleBundleHashes, "%s matched", counted(verified, "hash"))
	if r.verified&(powered|coasted|braked) == 0 {
		if r.incident == nil {
			j.skip(ruleHashTiming, "no train moved, so a hash taken at the wrong moment would have matched too")
			j.skip(ruleMotion, "no train moved")
		}
		return
	}
	j.pass(ruleHashTiming, "%s matched the end of their own tick, with trains moving", counted(verified, "hash"))
	if r.incident == nil {
		text := fmt.Sprintf("%s verified, with %s", counted(int(r.lastVerified-r.start.Trains.ServerTick), "tick"), strings.Join(r.verified.names(), ", "))
		if unseen := (^r.verified).names(); len(unseen) > 0 {
			text += "; not seen: " + strings.Join(unseen, ", ")
		}
		j.pass(ruleMotion, "%s", text)
	}
}

// explainedByEarlierRule reports whether a mismatch only follows from a failure that has been reported.
func (j *judge) explainedByEarlierRule(incident *reconcile.Incident) bool {
	if len(j.snapshotFailures(j.watcher.snapshot())) > 0 || j.failed(ruleEvents) {
		return true
	}
	return j.firstFlaw != nil && *j.firstFlaw <= incident.FirstBadTick
}

func (j *judge) judgeMismatch(r *replay) {
	incident := r.incident
	found := j.causeOfMismatch(r)
	text := fmt.Sprintf("the hash of tick %d is not that of a client's state", incident.FirstBadTick)
	if incident.Kind == reconcile.KindSimulation {
		text = fmt.Sprintf("a client cannot simulate tick %d: %s", incident.FirstBadTick, incident.Detail)
	}
	f, broken := j.mismatch(text, incident, found, r), ruleOfCause[found.Kind]
	f.Manual = broken.manual
	switch {
	case strings.HasPrefix(f.Received, describeHash(protocol.DummyHash)):
		f.Text, f.Cause, f.Manual, broken.rule = "a bundle has one real hash; both have to be real, or neither", nil, "", ruleBundleHashes
	case (found.Kind == cause.SilentChange || found.Kind == cause.Unknown) && j.followsSteps(incident):
		f.Text, f.Manual, broken.rule = "the world changes, with no event, when another client joins or asks for snapshots: "+f.Text, "", ruleOthersUnharmed
	case found.Kind == cause.Encoding && j.failed(ruleTrainHash), found.Kind == cause.Encoding && j.failed(ruleRailHash):
		return // the snapshots have shown it
	case found.Kind == cause.Encoding && found.Field == "nodes" && len(incident.Diff) > 0:
		// The lists are hashed rightly, and not trimmed.
		f.Manual, broken.rule = "docs/spec/motion.md#positions", ruleMotion
	case found.Kind == cause.Unknown && r.failsFirstHash() && j.everyJoinFails():
		against := j.joinAgainstBundle()
		if statesAgree := incident.DiffTick != nil && len(incident.Diff) == 0; against == nil && !statesAgree {
			break
		}
		if broken.rule = ruleBundleHashes; against != nil {
			f = *against
		}
		if j.firstRequested() < 0 {
			f.Text += "; either joiners do not get the server's state, or the bundles hash something else"
			j.fail(ruleLateJoin, f)
		}
	}
	j.fail(broken.rule, f)
}

// followsSteps reports whether a mismatch came right after another client was given a snapshot, and a replica that
// starts from that snapshot does well until the next such step.
func (j *judge) followsSteps(incident *reconcile.Incident) bool {
	stepBefore := func(i *reconcile.Incident) int {
		return slices.IndexFunc(j.later, func(s *laterSnapshot) bool {
			return i != nil && i.LastGoodTick > i.SnapshotTick && i.LastGoodTick < s.Trains.ServerTick && s.Trains.ServerTick <= i.FirstBadTick
		})
	}
	at := stepBefore(incident)
	if at < 0 {
		return false
	}
	// The snapshot may show the world before the harm or after it.
	for _, s := range j.later[at:min(at+2, len(j.later))] {
		if stepBefore(j.replay(s.Snapshot, j.watcher.stream(), nil).incident) > at {
			return true
		}
	}
	return false
}
