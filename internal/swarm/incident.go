package swarm

import (
	"slices"
	"strings"
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// The scopes of a desync: who differed from the server.
const (
	ScopeAll         = "all_bots"
	ScopeLateJoiners = "late_joiners"
	ScopeOne         = "one_bot"
	ScopeSome        = "some_bots"
)

// Incident is one fault, however many bots met it. Its JSON form is part of the summary.
type Incident struct {
	reconcile.Incident
	Time time.Time `json:"time"`
	Bots int       `json:"bots"`
	// Bot is the one that the diff and the recording come from.
	Bot   string `json:"bot,omitempty"`
	Scope string `json:"scope,omitempty"`
	// Repeats counts how often a bot met it again.
	Repeats int `json:"repeats,omitempty"`
	// Physics is set if every bot kept diverging on moving trains.
	Physics   bool   `json:"physics,omitempty"`
	Expected  bool   `json:"expected,omitempty"`
	Recording string `json:"recording,omitempty"`
	// Starved is set if trainbot was short of something at about that time.
	Starved bool `json:"trainbot_starved,omitempty"`

	// Rails is the server's track when the diff was taken, for the first few incidents.
	Rails *protocol.RailGraph `json:"-"`
}

// soonTicks is how close to its snapshot a bot must fail for the snapshot, or the model, to be the suspect.
const soonTicks = 20

func isSoon(i *reconcile.Incident) bool { return i.FirstBadTick-i.SnapshotTick <= soonTicks }

// motionFields are those that a wrong formula or constant changes.
var motionFields = []string{"speed", "accumulated_distance", "distance_to_next", "nodes"}

// onlyMotion is also true of an empty diff, as when the train had stopped by the time of the comparison.
func onlyMotion(i *reconcile.Incident) bool {
	return i.Kind == reconcile.KindMismatch && !i.Audit &&
		!slices.ContainsFunc(i.Diff, func(d reconcile.Difference) bool { return !slices.Contains(motionFields, d.Field) })
}

// signature is what stays the same when a lasting fault hits a bot again.
func signature(i *reconcile.Incident) string {
	parts := []string{string(i.Kind)}
	switch {
	case i.Kind == reconcile.KindGap:
		parts = append(parts, slices.Sorted(slices.Values(i.UnknownTags))...)
	case len(i.Diff) > 0 && i.Kind == reconcile.KindMismatch:
		for _, d := range i.Diff {
			parts = append(parts, d.Subject())
		}
	default:
		parts = append(parts, i.Detail)
	}
	return strings.Join(slices.Compact(parts), "|")
}

// span packs the first and last tick that one replica verified.
type span uint64

func (s span) from() uint32 { return uint32(s >> 32) }

func (s span) passed(tick uint32) bool { return s.from() < tick && tick <= uint32(s) }

const physicsHint = "every bot diverges on moving trains soon after each resync, so the physics or the train data " +
	"probably differ from the game version that trainbot models. Check that --train-data is the train.json that the " +
	"server loaded; try other values with `trainbot replay RECORDING --train-data FILE`; or load-test with --verify order"
