package incident

import (
	"slices"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// soonTicks is how close to its snapshot a bot must fail for the snapshot, or the model, to be the suspect.
const soonTicks = 20

// Look is what can be seen of an incident whichever tick and train it hit. It stands in for an unknown cause.
type Look struct {
	kind reconcile.Kind
	// fields leaves out those of motion, which follow from almost any other.
	fields                   sim.Fields
	audit, inSnapshot, rails bool
}

// LookOf returns the look of an incident.
func LookOf(i *reconcile.Incident) Look {
	look := Look{kind: i.Kind, audit: i.Audit, inSnapshot: i.Symptom.InSnapshot, rails: i.Symptom.Rails.Differs()}
	for _, d := range i.Diff {
		look.fields |= sim.FieldNamed(d.Field) &^ sim.MotionFields
	}
	return look
}

// looksSame compares the text of an error whole, and never takes it apart.
func looksSame(a, b *reconcile.Incident) bool {
	isError := a.Kind != reconcile.KindMismatch && a.Kind != reconcile.KindGap
	return LookOf(a) == LookOf(b) && slices.Equal(a.UnknownTags, b.UnknownTags) && (!isError || a.Detail == b.Detail)
}

func isSoon(i *reconcile.Incident) bool { return i.FirstBadTick-i.SnapshotTick <= soonTicks }

// Alike reports whether an incident has the cause of one from an earlier run, whichever tick and train it hit. Where
// that had none, it goes by the symptom: the kind of incident, and for a mismatch a field that differs in both.
func Alike(earlier, i *result.Incident) bool {
	switch {
	case earlier.Cause.Is(cause.SilentChange) && i.Cause.Is(cause.Diff):
		// A missing diff passes for a silent change while other steps blur the evidence.
		return earlier.Cause.Field == i.Cause.Field
	case earlier.Cause.Known():
		return earlier.Cause.Alike(i.Cause)
	case earlier.Kind != i.Kind:
		return false
	case i.Kind == reconcile.KindOutage:
		return earlier.Detail == i.Detail // which tells a crash by its exit status
	case i.Kind != reconcile.KindMismatch, len(earlier.Diff) == 0, len(i.Diff) == 0:
		return earlier.UnknownHash == i.UnknownHash
	}
	return slices.ContainsFunc(earlier.Diff, func(a reconcile.Difference) bool {
		return slices.ContainsFunc(i.Diff, func(b reconcile.Difference) bool { return a.Field == b.Field })
	})
}
