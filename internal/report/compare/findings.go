package compare

import (
	"cmp"
	"maps"
	"slices"
)

type incident struct {
	Kind     string `json:"kind"`
	Detail   string `json:"detail"`
	Expected bool   `json:"expected"`
	Cause    struct {
		Kind  string `json:"kind"`
		Rule  string `json:"rule"`
		Field string `json:"field"`
		Text  string `json:"text"`
	} `json:"cause"`
}

// causes gives each sort of fault in a run with one account of it. Ticks and trains differ from run to run, so they
// are no part of a sort. An incident without a known cause goes by its kind.
func (r *Run) causes(kindOnly map[string]bool) map[string]string {
	accounts := map[string]string{}
	for _, i := range r.Incidents {
		name := i.Kind
		if i.explained() && !kindOnly[i.Kind] {
			if name = i.Cause.Kind; i.Cause.Rule+i.Cause.Field != "" {
				name += " (" + cmp.Or(i.Cause.Rule, i.Cause.Field) + ")"
			}
		}
		if !i.Expected && accounts[name] == "" {
			accounts[name] = cmp.Or(i.Cause.Text, i.Detail, i.Kind)
		}
	}
	return accounts
}

func (i incident) explained() bool { return i.Cause.Kind != "" && i.Cause.Kind != "unknown" }

func causeChanges(before, after *Run) (changes []Change) {
	// Where one run looked for no cause, as the first release did not, the other's cannot be told to be new.
	kindOnly := map[string]bool{}
	for _, i := range slices.Concat(before.Incidents, after.Incidents) {
		kindOnly[i.Kind] = kindOnly[i.Kind] || (i.Cause.Kind == "" && !i.Expected)
	}
	was, is := before.causes(kindOnly), after.causes(kindOnly)
	for _, name := range keysOfBoth(was, is) {
		change := Change{Kind: cause, Name: name, Old: Value{text: was[name]}, New: Value{text: is[name]}, Direction: same}
		if was[name] == "" {
			change.Direction = worse
		} else if is[name] == "" {
			change.Direction = better
		}
		changes = append(changes, change)
	}
	return changes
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

// scenarios go by name, since two checkouts seldom have the same path, and by file too where names repeat.
func (r *Run) scenarios() results {
	uses, all := map[string]int{}, results{}
	for _, s := range r.Scenarios {
		uses[s.Name]++
	}
	for _, s := range r.Scenarios {
		if uses[s.Name] > 1 {
			s.Name += " (" + s.File + ")"
		}
		all.add(s.Name, s.Passed)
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
		if c.Result == passed || c.Result == failed {
			all.add(c.Rule, c.Result == passed)
		}
	}
	return all
}

// checkChanges lists the scenarios, thresholds or checks whose result differs.
func checkChanges(kind string, was, is results) (changes []Change) {
	for _, name := range keysOfBoth(was, is) {
		change := Change{Kind: kind, Name: name, Old: Value{text: was[name]}, New: Value{text: is[name]}, Direction: changed}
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
