package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
)

// causes gives one incident for each bug of a run, by the rule of its cause, or else by its kind.
func (r *Run) causes() map[string]*result.Incident {
	all := map[string]*result.Incident{}
	for n := range r.Incidents {
		i := &r.Incidents[n]
		name := string(i.Kind)
		if c := i.Cause; c.Known() && hasID(c) {
			name = c.Rule
		} else if c.Known() {
			name = strings.TrimSuffix(fmt.Sprintf("%s (%s)", c.Kind, cmp.Or(c.Rule, c.Field)), " ()")
		}
		if !i.Expected && all[name] == nil {
			all[name] = i
		}
	}
	return all
}

// hasID is false for the summaries of releases whose rules were words, or missing.
func hasID(c *cause.Cause) bool { return c.Matches(string(c.Kind)) || c.Matches("game") }

// sameBug allows for a run whose evidence went further, and so gave a narrower rule.
func sameBug(a, b *result.Incident) bool {
	switch {
	case a.Cause == nil || b.Cause == nil: // the first release looked for no cause, so the other's is not new
		return a.Kind == b.Kind
	case !a.Cause.Known() || !b.Cause.Known():
		return a.Kind == b.Kind && a.Cause.Kind == b.Cause.Kind
	case !hasID(a.Cause) || !hasID(b.Cause):
		sameRule := hasID(a.Cause) || hasID(b.Cause) || a.Cause.Rule == b.Cause.Rule
		return a.Cause.Kind == b.Cause.Kind && a.Cause.Field == b.Cause.Field && sameRule
	}
	return a.Cause.Matches(b.Cause.Rule) || b.Cause.Matches(a.Cause.Rule)
}

func account(i *result.Incident) string {
	if i.Cause != nil {
		return cmp.Or(i.Cause.Text, i.Detail, string(i.Kind))
	}
	return cmp.Or(i.Detail, string(i.Kind))
}

func causeChanges(before, after *Run) (changes []Change) {
	was, is := before.causes(), after.causes()
	lasts := map[string]bool{}
	for _, name := range keysOfBoth(is, nil) {
		change := textChange(kindCause, name, "", account(is[name]), worse)
		for _, old := range keysOfBoth(was, nil) {
			if sameBug(was[old], is[name]) {
				change.Old.text, change.Direction, lasts[old] = account(was[old]), same, true
			}
		}
		if change.Known = is[name].Known; change.Known {
			change.Direction = same
		}
		changes = append(changes, change)
	}
	for _, name := range keysOfBoth(was, nil) {
		if !lasts[name] {
			changes = append(changes, textChange(kindCause, name, account(was[name]), "", better))
		}
	}
	return changes
}

func textChange(kind, name, was, is, direction string) Change {
	return Change{Kind: kind, Name: name, Old: Value{text: was}, New: Value{text: is}, Direction: direction}
}

func keysOfBoth[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

const (
	passed = "passed"
	failed = "failed"
)

// results has passed or failed for each scenario, threshold or check, by name. A name that comes twice has passed
// only if both did, and a check that was skipped has no result.
func (r *Run) results(kind string) map[string]string {
	all := map[string]string{}
	add := func(of, name string, ok bool) {
		if of == kind && !ok {
			all[name] = failed
		} else if of == kind && all[name] == "" {
			all[name] = passed
		}
	}
	for i, name := range r.ScenarioNames() {
		add(kindScenario, name, r.Scenarios[i].Passed)
	}
	for _, t := range r.Thresholds {
		add(kindThreshold, t.Threshold, t.Passed)
	}
	for _, c := range r.Checks {
		if c.Result == result.RulePassed || c.Result == result.RuleFailed {
			add(kindCheck, c.Rule, c.Result == result.RulePassed)
		}
	}
	return all
}

// resultChanges lists the scenarios, thresholds or checks whose result differs.
func resultChanges(kind string, was, is map[string]string) (changes []Change) {
	for _, name := range keysOfBoth(was, is) {
		change := textChange(kind, name, was[name], is[name], changed)
		switch {
		case was[name] == is[name]:
			continue
		case is[name] == failed:
			change.Direction = worse
		case is[name] == passed && was[name] == failed:
			change.Direction = better
		}
		changes = append(changes, change)
	}
	return changes
}
