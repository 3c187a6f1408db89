package hunt

import (
	"math/rand/v2"
	"regexp"
	"slices"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

// This file decides whether two incidents of different runs come from one bug.

// variablePart matches the ids, ticks and counts in an incident's detail.
var variablePart = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{8}\b|\d+`)

// sameCause reports whether an incident has the cause of an earlier one. Where that had none, it goes by the symptom:
// the kind of incident, and for a mismatch a field that differs in both.
func sameCause(earlier, i *result.Incident) bool {
	switch {
	case earlier.Cause.Known() && i.Cause.Known() && earlier.Cause.Kind == cause.SilentChange && i.Cause.Kind == cause.Diff:
		// A missing diff passes for a silent change while other steps blur the evidence. Those are not to be kept for that.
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

// trigger is a way in which a bug has been set off.
type trigger struct {
	incident result.Incident
	// verbs are those of the steps that it took, but for those that only prepare others.
	verbs []string
	// last are those of the steps that came last, and delay is how many ticks the incident followed them by.
	last  []string
	delay int
}

func triggerOf(r *repro) trigger {
	return trigger{r.incident, verbsSince(r, 0, true), verbsSince(r, r.bad-r.delay()-1, false), r.delay()}
}

func verbsSince(r *repro, tick int, skipPreparation bool) (verbs []string) {
	for i, s := range r.steps {
		prepares := skipPreparation && slices.ContainsFunc(r.steps[i+1:], func(later step) bool { return later.reliesOn(&s) })
		if s.tick >= tick && !prepares {
			verbs = append(verbs, actions[s.action].verb)
		}
	}
	slices.Sort(verbs)
	return slices.Compact(verbs)
}

func containsAll(all, some []string) bool {
	return !slices.ContainsFunc(some, func(verb string) bool { return !slices.Contains(all, verb) })
}

// explains reports whether an episode that has not been shrunk looks like this trigger again.
func (t *trigger) explains(r *repro) bool {
	const leeway = 3 * afterIncident
	alike := sameCause(&t.incident, &r.incident) || (!r.incident.Cause.Known() && sameCause(&r.incident, &t.incident))
	recent := 0
	if t.delay <= coveredTicks {
		recent = r.bad - leeway
	}
	return alike && containsAll(verbsSince(r, recent, false), t.last)
}

// sameBug compares two shrunk triggers. One cause can stand for several bugs, as unknown does, and one bug can show in
// several fields, so the steps have a say as well.
func (t *trigger) sameBug(other *trigger) bool {
	a, b := t.incident.Cause, other.incident.Cause
	shared := slices.ContainsFunc(t.verbs, func(verb string) bool { return slices.Contains(other.verbs, verb) })
	if sameCause(&t.incident, &other.incident) || sameCause(&other.incident, &t.incident) {
		return shared || len(t.verbs) == 0 || len(other.verbs) == 0 || (a.Known() && a.Rule != "")
	}
	nested := shared && (containsAll(t.verbs, other.verbs) || containsAll(other.verbs, t.verbs))
	return t.incident.Kind.IsDesync() && other.incident.Kind.IsDesync() && nested && (!a.Known() || !b.Known() || a.Kind == b.Kind)
}

func (h *hunter) isExplained(r *repro) bool {
	return slices.ContainsFunc(h.findings, func(f *finding) bool {
		return slices.ContainsFunc(f.triggers, func(t trigger) bool { return t.explains(r) })
	})
}

func (h *hunter) hasNews(a *attempt) bool {
	for i := range a.incidents {
		if !h.isExplained(a.repro(i)) {
			return true
		}
	}
	return false
}

// verbsToAvoid keeps half of the episodes clear of each known bug, by leaving out one of the verbs that it needs.
func (h *hunter) verbsToAvoid(random *rand.Rand) (verbs []string) {
	for _, f := range h.findings {
		if needed := f.triggers[0].verbs; len(needed) > 0 && random.IntN(2) == 0 {
			verbs = append(verbs, needed[random.IntN(len(needed))])
		}
	}
	return verbs
}
