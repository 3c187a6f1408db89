package check

import (
	"fmt"
	"slices"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
)

// rule has a name, which users' scripts depend on, and the section of the manual that states it.
type rule struct{ name, manual string }

// The rules, in the order in which a server is built and in which they are reported. From ruleQueries on, they need
// Config.Actions.
var (
	ruleUpgrade          = newRule("upgrade", "docs/spec/wire.md#connecting")
	ruleFrames           = newRule("frames", "docs/spec/wire.md#messages")
	ruleHandshake        = newRule("handshake", "docs/spec/wire.md#the-handshake")
	ruleTrainData        = newRule("train-data", "docs/spec/wire.md#train-data")
	ruleRailSnapshot     = newRule("rail-snapshot", "docs/spec/wire.md#the-rail-snapshot")
	ruleRailHash         = newRule("rail-hash", "docs/spec/hashes.md#the-rail-hash")
	ruleTrainSnapshot    = newRule("train-snapshot", "docs/spec/wire.md#the-train-snapshot")
	ruleTrainHash        = newRule("train-hash", "docs/spec/hashes.md#the-train-hash")
	ruleEvents           = newRule("events", "docs/spec/wire.md#events")
	ruleIDs              = newRule("ids", "docs/spec/wire.md#ids")
	ruleWatermarks       = newRule("watermarks", "docs/spec/wire.md#watermarks")
	ruleCadence          = newRule("bundle-cadence", "docs/spec/wire.md#each-tick")
	ruleBundleHashes     = newRule("bundle-hashes", "docs/spec/wire.md#hashes-in-a-bundle")
	ruleHashTiming       = newRule("hash-timing", "docs/spec/wire.md#hashes-in-a-bundle")
	ruleMotion           = newRule("motion", "docs/spec/motion.md#one-tick-of-a-train")
	ruleLateJoin         = newRule("late-join", "docs/spec/wire.md#late-joins")
	ruleBroadcasts       = newRule("broadcasts", "docs/spec/wire.md#several-clients")
	ruleSnapshotRequests = newRule("snapshot-requests", "docs/spec/wire.md#snapshot-requests")
	ruleOthersUnharmed   = newRule("others-unharmed", "docs/spec/wire.md#several-clients")
	ruleUnknownRequest   = newRule("unknown-request", "docs/spec/wire.md#unknown-requests")
	ruleSlowReader       = newRule("slow-reader", "docs/spec/wire.md#a-client-that-stops-reading")

	ruleQueries       = newRule("queries", "docs/spec/requests.md#queries")
	rulePlaceCar      = newRule("place-car", "docs/spec/requests.md#placing-a-car")
	ruleAttachCar     = newRule("attach-car", "docs/spec/requests.md#attaching-a-car")
	ruleRide          = newRule("ride", "docs/spec/requests.md#riding")
	ruleDrive         = newRule("drive", "docs/spec/requests.md#driving")
	ruleTimetable     = newRule("timetable", "docs/spec/requests.md#timetables")
	ruleRemoveCar     = newRule("remove-car", "docs/spec/requests.md#removing-a-car")
	ruleRailEdit      = newRule("rail-edit", "docs/spec/requests.md#editing-rails")
	ruleBlocks        = newRule("blocks", "docs/spec/requests.md#blocks-and-research")
	ruleOtherRequests = newRule("other-requests", "docs/spec/requests.md#other-requests")
)

var allRules []rule

func newRule(name, manual string) rule {
	allRules = append(allRules, rule{name, manual})
	return rule{name, manual}
}

func watchRules() []rule  { return allRules[:slices.Index(allRules, ruleQueries)] }
func actionRules() []rule { return allRules[slices.Index(allRules, ruleQueries):] }

// failure says how a rule was broken. Where one may be nil, nil means that nothing is wrong.
type failure result.Check

func problem(format string, values ...any) *failure {
	return &failure{Text: fmt.Sprintf(format, values...)}
}

// at names the field that is at fault.
func (f *failure) at(format string, values ...any) *failure {
	f.Path = fmt.Sprintf(format, values...)
	return f
}

// want prints what was expected, and what was received in its place.
func (f *failure) want(expected, received any) *failure {
	f.Expected, f.Received = fmt.Sprint(expected), fmt.Sprint(received)
	return f
}

func (f *failure) because(found *cause.Cause) *failure {
	f.Cause = found
	return f
}

// results holds what has been found. A failure overrides a pass or a skip, and otherwise the first result stands.
type results map[rule]result.Check

// fail does nothing if f is nil.
func (r results) fail(broken rule, f *failure) {
	if f != nil && !r.failed(broken) {
		f.Result = result.RuleFailed
		r[broken] = result.Check(*f)
	}
}

func (r results) pass(held rule, format string, values ...any) {
	r.settle(held, result.RulePassed, fmt.Sprintf(format, values...))
}

func (r results) skip(unproven rule, format string, values ...any) {
	r.settle(unproven, result.RuleSkipped, fmt.Sprintf(format, values...))
}

// miss skips a rule that applies, and that the check ought to have judged. The check then cannot pass.
func (j *judge) miss(unproven rule, format string, values ...any) {
	if _, settled := j.results[unproven]; !settled {
		j.skip(unproven, format, values...)
		j.missedRules[unproven] = true
	}
}

// skipFor skips a rule because another has failed.
func (r results) skipFor(unproven, broken rule) {
	r.skip(unproven, "it could not be judged; mend %s first", broken.name)
}

func (r results) settle(judged rule, outcome result.Outcome, text string) {
	if _, settled := r[judged]; !settled {
		r[judged] = result.Check{Result: outcome, Text: text}
	}
}

// failed reports whether any of some rules has.
func (r results) failed(rules ...rule) bool {
	return slices.ContainsFunc(rules, func(one rule) bool { return r[one].Result == result.RuleFailed })
}
