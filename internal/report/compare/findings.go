package compare

import (
	"cmp"
	"maps"
	"slices"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

// causes gives each sort of fault in a run with one account of it. Ticks and trains differ from run to run, so they
// are no part of a sort. An incident without a known cause goes by its kind.
func (r *Run) causes(kindOnly map[reconcile.Kind]bool) map[string]string {
	accounts := map[string]string{}
	for _, i := range r.Incidents {
		name, account := string(i.Kind), cmp.Or(i.Detail, string(i.Kind))
		if i.Cause != nil {
			account = cmp.Or(i.Cause.Text, account)
		}
		if i.Cause.Known() && !kindOnly[i.Kind] {
			name = string(i.Cause.Kind)
			if which := cmp.Or(i.Cause.Rule, i.Cause.Field); which != "" {
				name += " (" + which + ")"
			}
		}
		if !i.Expected && accounts[name] == "" {
			accounts[name] = account
		}
	}
	return accounts
}

func causeChanges(before, after *Run) (changes []Change) {
	// Where one run looked for no cause, as the first release did not, the other's cannot be told to be new.
	kindOnly := map[reconcile.Kind]bool{}
	for _, i := range slices.Concat(before.Incidents, after.Incidents) {
		kindOnly[i.Kind] = kindOnly[i.Kind] || (i.Cause == nil && !i.Expected)
	}
	was, is := before.causes(kindOnly), after.causes(kindOnly)
	for _, name := range keysOfBoth(was, is) {
		change := textChange(kindCause, name, was[name], is[name], same)
		if was[name] == "" {
			change.Direction = worse
		} else if is[name] == "" {
			change.Direction = better
		}
		changes = append(changes, change)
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

// results holds passed or failed by name. A name that comes twice has passed only if both did.
type results map[string]string

func (r results) add(name string, ok bool) {
	if !ok {
		r[name] = failed
	} else if r[name] == "" {
		r[name] = passed
	}
}

func (r *Run) scenarios() results {
	all := results{}
	for i, name := range r.ScenarioNames() {
		all.add(name, r.Scenarios[i].Passed)
	}
	return all
}

func (r *Run) thresholds() results {
	all := results{}
	for _, t := range r.Thresholds {
		all.add(t.Threshold, t.Passed)
	}
	return all
}

// checks are the rules of trainbot check. One that was skipped has no result.
func (r *Run) checks() results {
	all := results{}
	for _, c := range r.Checks {
		if c.Result == result.RulePassed || c.Result == result.RuleFailed {
			all.add(c.Rule, c.Result == result.RulePassed)
		}
	}
	return all
}

// resultChanges lists the scenarios, thresholds or checks whose result differs.
func resultChanges(kind string, was, is results) (changes []Change) {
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
