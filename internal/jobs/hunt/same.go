package hunt

import (
	"math/rand/v2"
	"slices"

	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/action"
)

// This file decides whether two incidents of different runs come from one bug.

func alikeEitherWay(a, b *result.Incident) bool { return incident.Alike(a, b) || incident.Alike(b, a) }

// trigger is a way in which a bug has been set off.
type trigger struct {
	incident result.Incident
	// verbs are those of the steps that it took, but for those that only prepare others.
	verbs []action.Verb
	// last are those of the steps that came last, and delay is how many ticks the incident followed them by.
	last  []action.Verb
	delay int
}

func triggerOf(r *repro) trigger {
	return trigger{r.incident, verbsSince(r, 0, true), verbsSince(r, r.bad-r.delay()-1, false), r.delay()}
}

func verbsSince(r *repro, tick int, skipPreparation bool) (verbs []action.Verb) {
	for i, s := range r.steps {
		prepares := slices.ContainsFunc(r.steps[i+1:], func(later step) bool { return later.reliesOn(&s) })
		if s.Tick >= tick && (!prepares || !skipPreparation) {
			verbs = append(verbs, s.Verb)
		}
	}
	slices.Sort(verbs)
	return slices.Compact(verbs)
}

func containsAll(all, some []action.Verb) bool {
	return !slices.ContainsFunc(some, func(verb action.Verb) bool { return !slices.Contains(all, verb) })
}

// explains reports whether an episode that has not been shrunk looks like this trigger again.
func (t *trigger) explains(r *repro) bool {
	const leeway = 3 * afterIncident
	alike := incident.Alike(&t.incident, &r.incident) ||
		(!r.incident.Cause.Known() && incident.Alike(&r.incident, &t.incident))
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
	shared := slices.ContainsFunc(t.verbs, func(verb action.Verb) bool { return slices.Contains(other.verbs, verb) })
	if alikeEitherWay(&t.incident, &other.incident) {
		return shared || len(t.verbs) == 0 || len(other.verbs) == 0 || a.Matches("game") ||
			(a.Lasting() && b.Lasting())
	}
	nested := shared && (containsAll(t.verbs, other.verbs) || containsAll(other.verbs, t.verbs))
	desyncs := t.incident.Kind.IsDesync() && other.incident.Kind.IsDesync()
	return desyncs && nested && (!a.Known() || !b.Known() || a.Kind == b.Kind)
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
func (h *hunter) verbsToAvoid(random *rand.Rand) (verbs []action.Verb) {
	for _, f := range h.findings {
		if needed := f.triggers[0].verbs; len(needed) > 0 && random.IntN(2) == 0 {
			verbs = append(verbs, needed[random.IntN(len(needed))])
		}
	}
	return verbs
}
