package check

import (
	"cmp"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// judge decides the rules from a visit that is over. It has no clock and does no I/O.
type judge struct {
	*visit
	results
	missedRules map[rule]bool

	// data is nil if there is no train data to simulate with.
	data   *sim.TrainData
	scheme sim.Scheme
	pauses []pause
	// later has the steps that brought a snapshot, by its watermark.
	later []*step
	// watched is the watcher's stream as a bot would have followed it.
	watched *replay
	// stopped is set if that stream ended before the visit did.
	stopped *failure
	// firstFlaw is the first tick whose ids are wrong or whose bundle is missing, if there is one.
	firstFlaw *uint32
	// misnumbered lists the ticks whose ids are wrong.
	misnumbered []uint32
	// unmodelled is why the server's own train data is not used.
	unmodelled error
}

func judgeVisit(v *visit, cutShort bool) result.Result {
	j := &judge{visit: v, results: results{}, missedRules: map[rule]bool{}, data: v.TrainData}
	j.pauses = pausesOf(v.watcher)
	j.judgeUpgrade()
	if v.watcher.conn != nil {
		j.collectSteps()
		j.judgeFrames()
		j.judgeJoin()
		j.judgePlayerIDs()
		j.judgeEvents()
		j.judgeSnapshots()
	}
	if v.watcher.snapshot.Complete() {
		j.watched, j.stopped = j.replayWatcher(), j.earlyStop()
	}
	if j.watched != nil && !j.rewound() {
		j.judgeOrder()
		j.judgeCadence()
		j.judgeSimulation()
		j.judgeSilentClients()
		j.judgeLateJoins()
		j.judgeSnapshotRequests()
		j.judgeUnknownRequest()
		j.judgeOthersUnharmed()
		j.judgeSlowReader()
		j.judgeHangUps()
	}
	j.judgeActions()
	j.skipTheRest(cutShort)
	return j.result(cutShort)
}

func (j *judge) collectSteps() {
	for _, s := range j.steps {
		var requested reconcile.Snapshot
		for _, asked := range s.calls {
			if half := asked.request.NewReply(); asked.read(half) {
				requested.Take(half)
			}
		}
		if requested.Complete() && requested.Aligned() {
			s.snapshot = requested
		}
		if s.kind == stepJoin {
			s.snapshot = s.by.snapshot
		}
		if s.snapshot.Complete() {
			j.later = append(j.later, s)
		}
	}
	slices.SortStableFunc(j.later, func(a, b *step) int {
		return cmp.Compare(a.snapshot.Watermark(), b.snapshot.Watermark())
	})
}

// skipTheRest gives a reason to each rule that nothing was found for.
func (j *judge) skipTheRest(cutShort bool) {
	firstFailed := slices.IndexFunc(watchRules(), func(r rule) bool { return j.failed(r) })
	for _, r := range allRules {
		switch {
		case !j.watcher.reached():
			j.skip(r, "the server was not reached")
		case firstFailed >= 0:
			j.skipFor(r, allRules[firstFailed])
		case cutShort:
			j.miss(r, "the check was interrupted")
		default:
			j.miss(r, "the time was up before there was evidence for it")
		}
	}
}

// skipWithoutData skips some rules if nothing can be simulated, and that is not the server's fault.
func (j *judge) skipWithoutData(rules ...rule) {
	for _, r := range rules {
		if j.unmodelled != nil {
			j.skip(r, "the server's %v", j.unmodelled)
		} else if j.data == nil && !j.native() {
			j.skip(r, "it needs the server's train.json; pass --train-data")
		}
	}
}

// result hides secrets, since a server may quote a client's token back at it.
func (j *judge) result(cutShort bool) result.Result {
	r := result.Result{CutShort: cutShort, Unreachable: !j.watcher.reached(), Data: j.data}
	for _, judged := range allRules {
		check := j.results[judged]
		check.Rule, check.Manual = judged.name, cmp.Or(check.Manual, judged.manual)
		check.Text, check.Received = secret.Hide(check.Text), secret.Hide(check.Received)
		r.Checks = append(r.Checks, check)
		if check.Result != result.RuleSkipped {
			r.Goals = r.Goals.With(result.Goal{What: "rules", Planned: 1, Checked: 1, All: true})
		} else if j.missedRules[judged] {
			why := judged.name + ": " + check.Text
			r.Goals = r.Goals.With(result.Goal{What: "rules", Planned: 1, All: true, Why: why})
		}
	}
	for _, warning := range j.warnings {
		r.Warnings = append(r.Warnings, secret.Hide(warning))
	}
	if j.watched != nil {
		r.Stats, r.Scheme = result.StatsOf(j.watched.Stats()), &j.scheme
	}
	return r
}

func rounded(d time.Duration) time.Duration { return d.Round(10 * time.Millisecond) }
