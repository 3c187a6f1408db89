package incident

import (
	"maps"
	"regexp"
	"slices"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// soonTicks is how close to its snapshot a bot must fail for the snapshot, or the model, to be the suspect.
const soonTicks = 20

// key is the set of signs that stay the same when a lasting fault hits a bot again. It stands in for an unknown cause.
type key map[sign]bool

// sign is one thing that an incident shows. Each sets the fields of one line.
type sign struct {
	train                           protocol.GUID
	node                            int32
	field                           string
	unknownTag                      string
	err                             string // compared whole, and never taken apart
	trainHash, railHash, inSnapshot bool
}

func keyOf(i *reconcile.Incident) key {
	k := key{}
	switch {
	case i.Kind == reconcile.KindGap:
		for _, tag := range i.UnknownTags {
			k[sign{unknownTag: tag}] = true
		}
	case i.Kind != reconcile.KindMismatch:
		k[sign{err: i.Detail}] = true
	case len(i.Diff) == 0:
		s := i.Symptom
		k[sign{trainHash: s.Trains.Differs(), railHash: s.Rails.Differs(), inSnapshot: s.InSnapshot}] = true
	}
	for _, d := range i.Diff {
		if d.Train != nil {
			k[sign{train: *d.Train}] = true
		} else if d.Node != nil {
			k[sign{node: *d.Node}] = true
		}
		if !isMotion(d) {
			k[sign{field: d.Field}] = true
		}
	}
	return k
}

func (k key) equal(other key) bool { return maps.Equal(k, other) }

// Look is what can be seen of a desync before its cause is known, whichever tick and train it hit.
type Look struct {
	kind                     reconcile.Kind
	fields                   sim.Fields
	audit, inSnapshot, rails bool
}

// LookOf returns the look of an incident.
func LookOf(i *reconcile.Incident) Look {
	look := Look{kind: i.Kind, audit: i.Audit, inSnapshot: i.Symptom.InSnapshot, rails: i.Symptom.Rails.Differs()}
	for _, d := range i.Diff {
		look.fields |= sim.FieldNamed(d.Field)
	}
	return look
}

func isSoon(i *reconcile.Incident) bool { return i.FirstBadTick-i.SnapshotTick <= soonTicks }

func isMotion(d reconcile.Difference) bool { return sim.FieldNamed(d.Field)&sim.MotionFields != 0 }

// onlyMotion is also true of an empty diff, as when the train had stopped by the time of the comparison.
func onlyMotion(i *reconcile.Incident) bool {
	if i.Kind != reconcile.KindMismatch || i.Audit || i.Symptom.InSnapshot || i.Symptom.Rails.Differs() {
		return false
	}
	return !slices.ContainsFunc(i.Diff, func(d reconcile.Difference) bool { return !isMotion(d) })
}

// variablePart matches the ids, ticks and counts in the text of an error.
var variablePart = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{8}\b|\d+`)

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
	case !i.Kind.IsDesync():
		return variablePart.ReplaceAllString(earlier.Detail, "") == variablePart.ReplaceAllString(i.Detail, "")
	case i.Kind != reconcile.KindMismatch, len(earlier.Diff) == 0, len(i.Diff) == 0:
		return true
	}
	return slices.ContainsFunc(earlier.Diff, func(a reconcile.Difference) bool {
		return slices.ContainsFunc(i.Diff, func(b reconcile.Difference) bool { return a.Field == b.Field })
	})
}
