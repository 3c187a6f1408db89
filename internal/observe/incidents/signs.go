package incidents

import (
	"slices"
	"strings"

	"example.com/trainbot/reconcile"
)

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
