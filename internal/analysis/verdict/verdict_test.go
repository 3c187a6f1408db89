package verdict

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/host"
	"example.com/trainbot/reconcile"
)

const second = time.Second

type change = func(*result.Result)

// healthy is a run of two bots for five seconds, with some changes.
func healthy(changes ...change) *result.Result {
	r := &result.Result{
		Elapsed: 5 * second, Plan: result.Plan{Bots: 2, TPS: 20, StallAfter: 5 * second},
		Bots:     result.Bots{Started: 2, Joined: 2},
		Stats:    result.StatsOf(reconcile.Stats{Ticks: 200, MovingTicks: 200, Verified: 50}),
		Metrics:  map[string]metrics.Stat{},
		Coverage: &result.Coverage{Checked: 10 * second},
	}
	for _, change := range changes {
		change(r)
	}
	return r
}

func with(incident result.Incident, kind reconcile.Kind) change {
	incident.Kind = kind
	return func(r *result.Result) { r.Incidents = append(r.Incidents, incident) }
}

func incident(kind reconcile.Kind) change { return with(result.Incident{}, kind) }
func starved(kind reconcile.Kind) change  { return with(result.Incident{Starved: true}, kind) }
func expected(kind reconcile.Kind) change { return with(result.Incident{Expected: true}, kind) }

func omitted(kind reconcile.Kind) change {
	return func(r *result.Result) { r.Omitted = map[reconcile.Kind]int{kind: 1} }
}

func covered(c result.Coverage) change         { return func(r *result.Result) { r.Coverage = &c } }
func unserved(d time.Duration) change          { return func(r *result.Result) { r.Unserved = d } }
func requested(q result.Requests) change       { return func(r *result.Result) { r.Requests = q } }
func searched(c result.Capacity) change        { return func(r *result.Result) { r.Capacity = &c } }
func grouped(g map[string]result.Group) change { return func(r *result.Result) { r.Groups = g } }

func thresholds(passed ...bool) change {
	return func(r *result.Result) {
		for _, p := range passed {
			r.Thresholds = append(r.Thresholds, metrics.Outcome{Passed: p})
		}
	}
}

func running(r *result.Result)   { r.Running = true }
func noHash(r *result.Result)    { r.Verified = 0 }
func orderOnly(r *result.Result) { r.OrderOnly, r.Verified, r.MovingTicks = true, 0, 0 }
func noJoin(r *result.Result)    { r.Bots.Joined, r.Stats = 0, result.Stats{} }
func short(r *result.Result)     { r.Self.ShortOf = []string{host.CPU} }
func noPorts(r *result.Result)   { r.Self = host.Tally{Samples: 1, ShortOf: []string{host.Ports}} }

func refused(r *result.Result) {
	r.Metrics[metrics.Labelled(metrics.Errors, metrics.ClassRefused)] = metrics.Stat{Count: 1}
}

func failedScenario(r *result.Result) {
	r.Scenarios = append(r.Scenarios, result.Scenario{Failures: []result.Failure{{}}})
}

func TestTheFirstRuleThatAppliesDecides(t *testing.T) {
	const mismatch, gap, stall, outage = reconcile.KindMismatch, reconcile.KindGap, reconcile.KindStall,
		reconcile.KindOutage
	low := covered(result.Coverage{Checked: 89 * second, Away: 11 * second})
	mostlyStarved := covered(result.Coverage{Checked: second, Own: 2 * second, Starved: 2 * second})
	held, impaired := searched(result.Capacity{Bots: 1}), grouped(map[string]result.Group{"mobile": {}})
	is := func(want Decision, why string, changes ...change) {
		t.Helper()
		assert.Equal(t, want, Decide(healthy(changes...)), why)
	}

	pass := Decision{Verdict: Pass}
	is(pass, "a healthy run", thresholds(true))
	is(pass, "a shortage that harmed nothing", short)
	is(pass, "order alone was to be checked", orderOnly)
	is(pass, "nine tenths are enough", covered(result.Coverage{Checked: 9 * second, Stuck: second}))
	is(pass, "a replay has no coverage", func(r *result.Result) { r.Coverage = nil })
	is(pass, "a wait below the limit", unserved(5*second-1))
	is(pass, "one answer", requested(result.Requests{Answered: 1, Unanswered: 9}))
	is(pass, "a server that only streams", requested(result.Requests{Unanswered: 3, UnansweredTimetables: 3}))
	is(pass, "starved briefly",
		covered(result.Coverage{Checked: 2 * second, Own: 2 * second, Starved: 2 * second}))
	is(pass, "an expected mismatch", expected(mismatch),
		func(r *result.Result) { r.Verified, r.Mismatched = 0, 1 })
	is(pass, "the time that an expected stall takes", expected(stall), low, unserved(time.Minute))
	is(pass, "the time that an expected gap takes", expected(gap), low)
	is(pass, "the overload that ends a search", held, incident(stall), incident(outage), low, unserved(time.Minute))
	is(pass, "our own overload at the end of a search", held, mostlyStarved)
	is(Decision{Verdict: Broken, Rule: LowCoverage}, "the impaired bots count too", low,
		grouped(map[string]result.Group{result.Unimpaired: {Coverage: result.Coverage{Checked: second}}}))

	is(Decision{Verdict: Desync, Rule: Incident, Index: 1}, "a desync outranks an outage", incident(outage),
		incident(reconcile.KindSimulation))
	is(Decision{Verdict: Desync, Rule: Incident}, "a desync in a search", held, incident(gap))
	is(Decision{Verdict: Desync, Rule: Incident}, "a desync is final at once, and no shortage explains it", running,
		starved(mismatch))
	is(Decision{Verdict: Desync, Rule: OmittedIncident, Kind: gap}, "past the list's limit", incident(stall),
		omitted(gap))

	is(Decision{Verdict: Broken, Rule: Incident}, "a stall outranks a threshold", thresholds(false), incident(stall))
	is(Decision{Verdict: Broken, Rule: Incident, Index: 1}, "no shortage explains a bad frame", starved(stall),
		starved(reconcile.KindProtocol))
	is(Decision{Verdict: Broken, Rule: Incident}, "a bad link does not explain that no bot got in", impaired, noJoin,
		incident(outage))
	is(Decision{Verdict: Broken, Rule: NothingChecked}, "no hash", noHash)
	is(Decision{Verdict: Broken, Rule: NothingChecked}, "no tick", orderOnly, noJoin, impaired)
	is(Decision{Verdict: Broken, Rule: LowCoverage}, "under nine tenths", low, thresholds(false))
	is(Decision{Verdict: Broken, Rule: LowCoverage}, "a mismatch costs no coverage", low, expected(mismatch))
	is(Decision{Verdict: Broken, Rule: LowCoverage}, "no shortage makes a server stop listening", low, noPorts, refused)
	is(Decision{Verdict: Broken, Rule: Unserved}, "a silent end", unserved(5*second))
	is(Decision{Verdict: Broken, Rule: Unserved}, "a silent end after an expected gap", unserved(5*second),
		expected(gap))
	is(Decision{Verdict: Broken, Rule: NoReplies}, "no answer", requested(result.Requests{Unanswered: 1}), held)

	is(Decision{Verdict: Inconclusive, Rule: StillRunning}, "no early pass, and no early threshold", running,
		thresholds(false), noHash)
	is(Decision{Verdict: Inconclusive, Rule: Incident, Doubt: Shortage}, "a stall while starved", starved(stall),
		thresholds(false))
	is(Decision{Verdict: Broken, Rule: Incident}, "a stall that the link did not excuse", impaired, incident(stall))
	is(Decision{Verdict: Inconclusive, Rule: LowCoverage, Doubt: Shortage}, "no ports", low, noPorts)
	is(Decision{Verdict: Inconclusive, Rule: LowCoverage, Doubt: Shortage}, "a starved outage", low, starved(outage))
	is(Decision{Verdict: Broken, Rule: LowCoverage}, "lost time is never a link's", low, impaired)
	is(Decision{Verdict: Inconclusive, Rule: NothingChecked, Doubt: AllImpaired}, "a link too slow for a hash", noHash,
		impaired, covered(result.Coverage{Own: 10 * second}))
	is(Decision{Verdict: Inconclusive, Rule: NothingChecked, Doubt: Shortage}, "no CPU to check with", noHash,
		mostlyStarved)
	is(Decision{Verdict: Inconclusive, Rule: Starved}, "mostly no CPU", mostlyStarved,
		func(r *result.Result) { r.Plan.Duration = r.Elapsed })
	is(pass, "a brief pause in a run that waits for its ticks", mostlyStarved)
	is(Decision{Verdict: Inconclusive, Rule: Starved}, "a long one",
		covered(result.Coverage{Checked: second, Own: 4 * second, Starved: 4 * second}))
	is(Decision{Verdict: Inconclusive, Rule: Threshold, Doubt: Shortage}, "a threshold while short", thresholds(false),
		short)
	is(Decision{Verdict: Inconclusive, Rule: NoStepHeld, Doubt: Shortage}, "short in the deciding step",
		searched(result.Capacity{Steps: []result.Step{{ShortOf: host.CPU}}}))

	is(Decision{Verdict: Failed, Rule: Threshold, Index: 1}, "a threshold", thresholds(true, false), failedScenario)
	is(Decision{Verdict: Failed, Rule: Scenario}, "a scenario", failedScenario, short)
	is(Decision{Verdict: Failed, Rule: Scenario}, "a failed scenario is final at once", failedScenario, running, noHash,
		mostlyStarved, thresholds(false))
	is(Decision{Verdict: Failed, Rule: NoStepHeld}, "short only outside the deciding step", short,
		searched(result.Capacity{Steps: []result.Step{{}}}))
}

func TestWhatWasNotCheckedIsNotCountedAsHeld(t *testing.T) {
	goal := func(g result.Goal) change { return func(r *result.Result) { r.Goals = append(r.Goals, g) } }
	half := func(r *result.Result) { r.Plan.MinCoverage = new(0.5) }
	withheld, missed := goal(result.Goal{Planned: 10, Checked: 8, Withheld: 2}), goal(result.Goal{Planned: 1})
	for want, runs := range map[Verdict][][]change{
		Pass: {
			{goal(result.Goal{Planned: 10, Checked: 9, Withheld: 1})},
			{withheld, half},
			{covered(result.Coverage{Checked: second, Away: second}), half},
			{covered(result.Coverage{Checked: 5 * second, Joining: second, Own: 4 * second})},
			{covered(result.Coverage{Checked: second, Own: 9 * second, Left: 9 * second})},
		},
		Broken: {{withheld}, {missed, withheld}},
		Failed: {{missed, thresholds(false)}},
		Inconclusive: {
			{missed},
			{goal(result.Goal{Planned: 10, Checked: 8, Withheld: 0})},
			{goal(result.Goal{Planned: 100, Checked: 99, All: true}), half},
			{covered(result.Coverage{Joining: second})},
			{covered(result.Coverage{Checked: 4 * second, Joining: 6 * second})},
			{covered(result.Coverage{Checked: 16 * second, Own: 4 * second, Starved: 4 * second})},
		},
	} {
		for i, changes := range runs {
			assert.Equal(t, want, Decide(healthy(changes...)).Verdict, "run %d", i)
		}
	}
}

func TestExitCodes(t *testing.T) {
	for verdict, code := range map[Verdict]int{Pass: 0, Failed: 1, Desync: 3, Broken: 4, Inconclusive: 5} {
		assert.Equal(t, code, verdict.ExitCode(), verdict)
	}
}

func TestAnExpectedMismatchCountsAsACheckedHash(t *testing.T) {
	r := healthy(expected(reconcile.KindMismatch),
		func(r *result.Result) { r.Verified, r.Mismatched = 1, 1 })
	assert.Equal(t, Pass, Decide(r).Verdict)
}
