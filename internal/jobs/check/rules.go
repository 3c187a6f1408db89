package check

import (
	"fmt"

	"example.com/trainbot/internal/analysis/result"
)

// rule is the name of a rule. Users' scripts depend on these names.
type rule string

const (
	ruleUpgrade          rule = "upgrade"
	ruleFrames           rule = "frames"
	ruleHandshake        rule = "handshake"
	ruleTrainData        rule = "train-data"
	ruleRailSnapshot     rule = "rail-snapshot"
	ruleRailHash         rule = "rail-hash"
	ruleTrainSnapshot    rule = "train-snapshot"
	ruleTrainHash        rule = "train-hash"
	ruleEvents           rule = "events"
	ruleIDs              rule = "ids"
	ruleWatermarks       rule = "watermarks"
	ruleCadence          rule = "bundle-cadence"
	ruleBundleHashes     rule = "bundle-hashes"
	ruleHashTiming       rule = "hash-timing"
	ruleMotion           rule = "motion"
	ruleLateJoin         rule = "late-join"
	ruleBroadcasts       rule = "broadcasts"
	ruleSnapshotRequests rule = "snapshot-requests"
	ruleOthersUnharmed   rule = "others-unharmed"
	ruleUnknownRequest   rule = "unknown-request"
	ruleSlowReader       rule = "slow-reader"

	ruleQueries       rule = "queries"
	rulePlaceCar      rule = "place-car"
	ruleAttachCar     rule = "attach-car"
	ruleRide          rule = "ride"
	ruleDrive         rule = "drive"
	ruleTimetable     rule = "timetable"
	ruleRemoveCar     rule = "remove-car"
	ruleRailEdit      rule = "rail-edit"
	ruleBlocks        rule = "blocks"
	ruleOtherRequests rule = "other-requests"
)

type statedRule struct {
	rule
	manual string
}

// watchRules are in the order in which a server is built.
var watchRules = []statedRule{
	{ruleUpgrade, "docs/spec/wire.md#connecting"},
	{ruleFrames, "docs/spec/wire.md#messages"},
	{ruleHandshake, "docs/spec/wire.md#the-handshake"},
	{ruleTrainData, "docs/spec/wire.md#train-data"},
	{ruleRailSnapshot, "docs/spec/wire.md#the-rail-snapshot"},
	{ruleRailHash, "docs/spec/hashes.md#the-rail-hash"},
	{ruleTrainSnapshot, "docs/spec/wire.md#the-train-snapshot"},
	{ruleTrainHash, "docs/spec/hashes.md#the-train-hash"},
	{ruleEvents, "docs/spec/wire.md#events"},
	{ruleIDs, "docs/spec/wire.md#ids"},
	{ruleWatermarks, "docs/spec/wire.md#watermarks"},
	{ruleCadence, "docs/spec/wire.md#each-tick"},
	{ruleBundleHashes, "docs/spec/wire.md#hashes-in-a-bundle"},
	{ruleHashTiming, "docs/spec/wire.md#hashes-in-a-bundle"},
	{ruleMotion, "docs/spec/motion.md#one-tick-of-a-train"},
	{ruleLateJoin, "docs/spec/wire.md#late-joins"},
	{ruleBroadcasts, "docs/spec/wire.md#several-clients"},
	{ruleSnapshotRequests, "docs/spec/wire.md#snapshot-requests"},
	{ruleOthersUnharmed, "docs/spec/wire.md#several-clients"},
	{ruleUnknownRequest, "docs/spec/wire.md#unknown-requests"},
	{ruleSlowReader, "docs/spec/wire.md#a-client-that-stops-reading"},
}

var actionRules = []statedRule{
	{ruleQueries, "docs/spec/requests.md#queries"},
	{rulePlaceCar, "docs/spec/requests.md#placing-a-car"},
	{ruleAttachCar, "docs/spec/requests.md#attaching-a-car"},
	{ruleRide, "docs/spec/requests.md#riding"},
	{ruleDrive, "docs/spec/requests.md#driving"},
	{ruleTimetable, "docs/spec/requests.md#timetables"},
	{ruleRemoveCar, "docs/spec/requests.md#removing-a-car"},
	{ruleRailEdit, "docs/spec/requests.md#editing-rails"},
	{ruleBlocks, "docs/spec/requests.md#blocks-and-research"},
	{ruleOtherRequests, "docs/spec/requests.md#other-requests"},
}

// results holds what has been found. A failure overrides anything else, and otherwise the first word stands.
type results map[rule]result.Check

// failure is an observe.Check that has yet to be given its rule.
type failure = result.Check

func (r results) fail(name rule, f failure) {
	if !r.failed(name) {
		f.Result = result.RuleFailed
		r[name] = f
	}
}

func (r results) pass(name rule, format string, values ...any) {
	r.settle(name, result.RulePassed, fmt.Sprintf(format, values...))
}

func (r results) skip(name rule, format string, values ...any) {
	r.settle(name, result.RuleSkipped, fmt.Sprintf(format, values...))
}

// skipFor skips a rule because another has failed.
func (r results) skipFor(name, failed rule) { r.settle(name, result.RuleSkipped, mendFirst(failed)) }

func mendFirst(failed rule) string {
	return "it could not be judged; mend " + string(failed) + " first"
}

func (r results) settle(name rule, outcome result.Outcome, text string) {
	if _, settled := r[name]; !settled {
		r[name] = result.Check{Result: outcome, Text: text}
	}
}

func (r results) failed(name rule) bool { return r[name].Result == result.RuleFailed }

// firstFailed returns the first of some rules that has failed, or "".
func (r results) firstFailed(names ...rule) rule {
	for _, name := range names {
		if r.failed(name) {
			return name
		}
	}
	return ""
}

func counted(n int, noun string) string {
	switch {
	case n == 1:
	case noun == "hash":
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
