package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/safe"
	"example.com/trainbot/reconcile"
)

var scopeWords = map[string]string{
	observe.ScopeAll: "all bots", observe.ScopeLateJoiners: "only late joiners", observe.ScopeOne: "one bot only", observe.ScopeSome: "some bots",
}

// Headline is an incident in one line: its kind, its tick, and the first train or rail with its fields.
func Headline(i *observe.Incident) string {
	head := fmt.Sprintf("%s at tick %d", i.Kind, i.FirstBadTick)
	if i.Kind == reconcile.KindOutage || (i.FirstBadTick == 0 && !i.Kind.IsDesync()) {
		head = string(i.Kind)
	}
	switch {
	case i.Physics:
		return head + ": every bot keeps diverging on moving trains"
	case len(i.Diff) == 0 || i.Kind != reconcile.KindMismatch:
		return head + ": " + safe.Clip(i.Detail, 400)
	}
	var fields, others []string
	for _, d := range i.Diff {
		if subject := d.Subject(); subject == i.Diff[0].Subject() {
			fields = append(fields, d.Field)
		} else if !slices.Contains(others, subject) {
			others = append(others, subject)
		}
	}
	head += fmt.Sprintf(": %s differs in %s", i.Diff[0].Subject(), strings.Join(fields, ", "))
	if len(others) > 0 {
		head += fmt.Sprintf(" (and %d more)", len(others))
	}
	return head
}

// who says which bots met an incident.
func who(i *observe.Incident) string {
	parts := []string{Plural(i.Bots, "bot")}
	if scope := scopeWords[i.Scope]; scope != "" {
		parts[0] += " (" + scope + ")"
	}
	if i.Repeats > 0 {
		parts = append(parts, "met again "+Plural(i.Repeats, "time"))
	}
	if i.Kind != reconcile.KindOutage || i.LastGoodTick > 0 {
		parts = append(parts, fmt.Sprintf("last good tick %d", i.LastGoodTick))
	}
	if i.DiffTick != nil {
		parts = append(parts, fmt.Sprintf("compared at tick %d", *i.DiffTick))
	}
	if i.Expected {
		parts = append(parts, "expected")
	}
	return strings.Join(append(parts, i.Time.Format("2006-01-02 15:04:05 UTC")), ", ")
}

// sides gives both values of a difference. Of two lists of one length it gives only the items that differ.
func sides(d reconcile.Difference) (local, server string) {
	compact := func(value json.RawMessage) string {
		var out bytes.Buffer
		_ = json.Compact(&out, value) // it was marshalled by us, or has been parsed
		return out.String()
	}
	var a, b []json.RawMessage
	if json.Unmarshal(d.Local, &a) != nil || json.Unmarshal(d.Server, &b) != nil || len(a) != len(b) {
		return compact(d.Local), compact(d.Server)
	}
	for i := range a {
		if x, y := compact(a[i]), compact(b[i]); x != y {
			x, y = differingKeys(x, y)
			local, server = local+fmt.Sprintf(" [%d] %s", i, x), server+fmt.Sprintf(" [%d] %s", i, y)
		}
	}
	return strings.TrimSpace(local), strings.TrimSpace(server)
}

// differingKeys cuts two JSON objects down to the keys in which they differ. It leaves other values as they are.
func differingKeys(local, server string) (string, string) {
	var a, b map[string]json.RawMessage
	if json.Unmarshal([]byte(local), &a) != nil || json.Unmarshal([]byte(server), &b) != nil {
		return local, server
	}
	var x, y []string
	for _, key := range slices.Sorted(maps.Keys(a)) {
		if !bytes.Equal(a[key], b[key]) {
			x, y = append(x, key+" "+string(a[key])), append(y, key+" "+string(b[key]))
		}
	}
	return strings.Join(x, ", "), strings.Join(y, ", ")
}

func describeBogies(cars []reconcile.CarView) string {
	if len(cars) == 0 {
		return "nowhere"
	}
	at := func(b reconcile.Bogie) string {
		return fmt.Sprintf("%d→%d at %.3f m", b.Edge.From, b.Edge.To, float64(b.Offset)/1024)
	}
	return "first bogie on " + at(cars[0].Front) + ", last on " + at(cars[len(cars)-1].Rear)
}

func describeTouch(t reconcile.Touch) string {
	return fmt.Sprintf("(%d,%d) %s: %s", t.Tick, t.Seq, reconcile.Difference{Train: t.Train, Node: t.Node}.Subject(), t.What)
}

// notes is what an incident has to say beside its diff.
func notes(i *observe.Incident) (lines []string) {
	if i.Audit {
		lines = append(lines, "found by an audit: "+i.Detail)
	}
	if i.DiffNote != "" {
		lines = append(lines, i.DiffNote)
		replaced := cmp.Or(strings.Trim(fmt.Sprint(i.Replaced), "[]"), "none")
		lines = append(lines, "trains replaced or deleted since the last good tick: "+safe.Clip(replaced, 400))
	}
	if len(i.UnknownTags) > 0 {
		lines = append(lines, "unknown events nearby: "+strings.Join(i.UnknownTags, ", "))
	}
	if i.Hint != "" {
		lines = append(lines, i.Hint)
	}
	return lines
}

// Account is an incident in full, for a terminal or a plain-text report. Long lists are cut.
func Account(i *observe.Incident) string {
	const most = 12
	lines := []string{Headline(i), "  " + who(i)}
	subject := ""
	for _, d := range i.Diff[:min(len(i.Diff), most)] {
		if d.Subject() != subject {
			subject, lines = d.Subject(), append(lines, "  "+d.Subject())
		}
		local, server := sides(d)
		if local, server = safe.Clip(local, 200), safe.Clip(server, 200); len(local) > 24 {
			lines = append(lines, fmt.Sprintf("    %-21s local  %s", d.Field, local), fmt.Sprintf("    %-21s server %s", "", server))
		} else {
			lines = append(lines, fmt.Sprintf("    %-21s local %-22s server %s", d.Field, local, server))
		}
	}
	if more := len(i.Diff) + i.DiffOmitted - most; more > 0 {
		lines = append(lines, "  and "+Plural(more, "more difference"))
	}
	for _, places := range i.Bogies[:min(len(i.Bogies), 1)] {
		lines = append(lines, "  local:  "+describeBogies(places.Local), "  server: "+describeBogies(places.Server))
	}
	for _, touch := range i.Events[:min(len(i.Events), most/2)] {
		lines = append(lines, "  event "+describeTouch(touch))
	}
	for _, note := range notes(i) {
		lines = append(lines, "  "+note)
	}
	if i.Recording != "" {
		lines = append(lines, "  reproduce it: trainbot replay "+i.Recording)
	}
	for n, line := range lines {
		lines[n] = safe.Line(line)
	}
	return strings.Join(lines, "\n")
}
