package check

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// judge decides the rules from a visit that is over. It has no clock and does no I/O.
type judge struct {
	*visit
	results
	warnings []string

	// data is nil if there is no train data to simulate with.
	data   *sim.TrainData
	scheme sim.Scheme
	// later holds the snapshots after the watcher's, by watermark.
	later []*laterSnapshot
	// watched is the watcher's stream as a bot would have followed it.
	watched *replay
	// firstFlaw is the first tick whose ids are wrong or whose bundle is missing, if there is one.
	firstFlaw *uint32
	// misnumbered lists the ticks whose ids are wrong.
	misnumbered []uint32
}

// laterSnapshot is a snapshot that a step brought.
type laterSnapshot struct {
	reconcile.Snapshot
	step *step
}

func judgeVisit(v *visit, cutShort bool) result.Result {
	j := &judge{visit: v, results: results{}}
	if j.judgeUpgrade(); v.watcher.conn != nil {
		j.judgeFrames()
		j.judgeJoin()
		j.judgeEvents()
		j.collectSnapshots()
		j.judgeSnapshots()
	}
	if v.watcher.snapshot().Complete() {
		j.watched = j.replayWatcher()
	}
	if j.watched != nil && !j.rewound() {
		j.judgeOrder()
		j.judgeCadence()
		j.judgeSimulation()
		j.judgeLateJoins()
		j.judgeSnapshotRequests()
		j.judgeUnknownRequest()
		j.judgeOthersUnharmed()
		j.judgeSlowReader()
	}
	j.judgeActions()
	var checks []result.Check
	whyNot := j.whyNotReached(cutShort)
	for _, stated := range slices.Concat(watchRules, actionRules) {
		j.skip(stated.rule, "%s", whyNot)
		check := j.results[stated.rule]
		if check.Rule = string(stated.rule); check.Manual == "" {
			check.Manual = stated.manual
		}
		checks = append(checks, check)
	}
	return j.result(checks, cutShort)
}

func (j *judge) result(checks []result.Check, cutShort bool) result.Result {
	r := result.Result{CutShort: cutShort, Check: &result.CheckRun{Reached: j.reached(), Checks: checks}, Data: j.data, Warnings: j.warnings}
	if j.watched != nil {
		r.Stats.Stats, r.Scheme = j.watched.replica.Stats(), &j.scheme
	}
	// A server may quote a client's token back at it.
	for i := range checks {
		checks[i].Text, checks[i].Received = secret.Hide(checks[i].Text), secret.Hide(checks[i].Received)
	}
	for i, warning := range r.Warnings {
		r.Warnings[i] = secret.Hide(warning)
	}
	return r
}

// whyNotReached is the reason for a rule that nothing was found for.
func (j *judge) whyNotReached(cutShort bool) string {
	if !j.reached() {
		return "the server was not reached"
	}
	if at := slices.IndexFunc(watchRules, func(s statedRule) bool { return j.failed(s.rule) }); at >= 0 {
		return mendFirst(watchRules[at].rule)
	}
	if cutShort {
		return "the check was interrupted"
	}
	return "the time was up before there was evidence for it"
}

// connections returns the watcher's, and then those of the later joins that got a connection.
func (j *judge) connections() []*connection {
	all := []*connection{j.watcher}
	for _, s := range j.stepsOf(stepJoin) {
		if s.by.conn != nil {
			all = append(all, s.by)
		}
	}
	return all
}

func (j *judge) collectSnapshots() {
	for _, s := range j.steps {
		var snapshot reconcile.Snapshot
		switch s.kind {
		case stepJoin:
			snapshot = s.by.snapshot()
		case stepSnapshot:
			for _, asked := range s.calls {
				if half := asked.request.NewReply(); asked.reply != nil && asked.reply.DecodeReply(half) == nil {
					snapshot.Take(half)
				}
			}
		default:
			continue
		}
		if snapshot.Complete() && (s.kind == stepJoin || snapshot.Aligned()) {
			j.later = append(j.later, &laterSnapshot{snapshot, s})
		}
	}
	slices.SortStableFunc(j.later, func(a, b *laterSnapshot) int { return cmp.Compare(a.Watermark(), b.Watermark()) })
}

// undecodable words a message that does not decode.
func undecodable(err error) failure {
	f := failure{Text: err.Error()}
	if bad, ok := errors.AsType[*protocol.DecodeError](err); ok {
		f.Path, f.Expected, f.Received = bad.Path, bad.Expected, bad.Got
	}
	return f
}

func rounded(d time.Duration) time.Duration { return d.Round(10 * time.Millisecond) }
