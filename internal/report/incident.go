package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/reconcile"
)

var scopeWords = map[string]string{
	result.ScopeAll: "all bots", result.ScopeLateJoiners: "only late joiners", result.ScopeOne: "one bot only", result.ScopeSome: "some bots",
}

// Headline is an incident in one line: its kind, its tick, and its cause, or else what was seen.
func Headline(i *result.Incident) string {
	head := fmt.Sprintf("%s at tick %d", i.Kind, i.FirstBadTick)
	if i.Kind == reconcile.KindOutage || (i.FirstBadTick == 0 && !i.Kind.IsDesync()) {
		head = string(i.Kind)
	}
	if i.Cause.Known() {
		return head + ": " + text.Clip(i.Cause.Text, maxSentence)
	}
	return head + ": " + symptom(i)
}

const maxSentence = 600

// symptom is what the bot saw: the first train or rail that differs, with its fields.
func symptom(i *result.Incident) string {
	switch {
	case i.Physics && !i.Cause.Known():
		return "every bot keeps diverging on moving trains"
	case len(i.Diff) == 0 || i.Kind != reconcile.KindMismatch:
		return text.Clip(i.Detail, 400)
	}
	var fields, others []string
	for _, d := range i.Diff {
		if subject := d.Subject(); subject == i.Diff[0].Subject() {
			fields = append(fields, d.Field)
		} else if !slices.Contains(others, subject) {
			others = append(others, subject)
		}
	}
	text := fmt.Sprintf("%s differs in %s", i.Diff[0].Subject(), strings.Join(fields, ", "))
	if len(others) > 0 {
		text += fmt.Sprintf(" (and %d more)", len(others))
	}
	return text
}

// causeLine is a labelled line about an incident's cause.
type causeLine struct{ Label, Text string }

// causeLines follow the headline, which has the sentence of a known cause.
func causeLines(i *result.Incident) (lines []causeLine) {
	c := i.Cause
	switch {
	case c == nil:
		return nil
	case c.Known():
		lines = []causeLine{{"cause", strings.TrimSuffix(string(c.Kind)+", root field "+c.Field, ", root field ")}}
	default:
		lines = []causeLine{{"cause", text.Clip(c.String(), 2*maxSentence)}}
	}
	if c.Evidence != "" {
		lines = append(lines, causeLine{"evidence", text.Clip(c.Evidence, maxSentence)})
	}
	for _, other := range c.AlsoFits[:min(len(c.AlsoFits), 2)] {
		lines = append(lines, causeLine{"or", text.Clip(other, maxSentence)})
	}
	if c.Known() {
		lines = append(lines, causeLine{"seen", symptom(i)})
	}
	return lines
}

// rootsFirst orders a diff for reading: the trains and nodes with a root field, and within each that field.
func rootsFirst(diff []reconcile.Difference) []reconcile.Difference {
	rank := map[string]int{}
	for n, d := range slices.Backward(diff) {
		if d.Root {
			rank[d.Subject()] = n - len(diff)
		} else if rank[d.Subject()] >= 0 {
			rank[d.Subject()] = n
		}
	}
	follows := map[bool]int{false: 1}
	return slices.SortedStableFunc(slices.Values(diff), func(a, b reconcile.Difference) int {
		return cmp.Or(rank[a.Subject()]-rank[b.Subject()], follows[a.Root]-follows[b.Root])
	})
}

// remark says whether a difference is the root or follows from it, and how large it is.
func remark(i *result.Incident, d reconcile.Difference) string {
	var parts []string
	if d.Root {
		parts = append(parts, "root")
	} else if i.Cause.Known() && i.Cause.Field != "" {
		parts = append(parts, "follows")
	}
	const fewUlps = 1 << 32 // beyond that, the values say more than the count
	if d.Ulps > 0 && (d.Ulps < fewUlps || !i.Cause.Known()) {
		parts = append(parts, fmt.Sprintf("%d %s", d.Ulps, map[bool]string{true: "ulp", false: "ulps"}[d.Ulps == 1]))
	}
	return strings.Join(parts, ", ")
}

// who says which bots met an incident.
func who(i *result.Incident) string {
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
func notes(i *result.Incident) (lines []string) {
	if i.Audit {
		lines = append(lines, "found by an audit: "+i.Detail)
	}
	if i.DiffNote != "" && !i.Cause.Known() {
		lines = append(lines, i.DiffNote)
		replaced := cmp.Or(strings.Trim(fmt.Sprint(i.Replaced), "[]"), "none")
		lines = append(lines, "trains replaced or deleted since the last good tick: "+text.Clip(replaced, 400))
	}
	if len(i.UnknownTags) > 0 {
		lines = append(lines, "unknown events nearby: "+strings.Join(i.UnknownTags, ", "))
	}
	if i.Hint != "" && !i.Cause.Known() {
		lines = append(lines, i.Hint)
	}
	return lines
}

// Account is an incident in full, for a terminal or a plain-text report. Long lists are cut.
func Account(i *result.Incident) string {
	const most = 12
	lines := []string{Headline(i)}
	for _, f := range causeLines(i) {
		lines = append(lines, fmt.Sprintf("  %-9s %s", f.Label, f.Text))
	}
	lines = append(lines, "  "+who(i))
	subject, places := "", names.PlacesOf(i.Rails)
	for _, d := range rootsFirst(i.Diff)[:min(len(i.Diff), most)] {
		if d.Subject() != subject {
			subject, lines = d.Subject(), append(lines, "  "+d.Subject())
		}
		local, server := places.Sides(d)
		if local, server = text.Clip(local, 200), text.Clip(server, 200); len(local) > 24 {
			lines = append(lines, fmt.Sprintf("    %-21s local  %s", d.Field, local), fmt.Sprintf("    %-21s server %s", "", server))
		} else {
			lines = append(lines, fmt.Sprintf("    %-21s local %-22s server %-22s", d.Field, local, server))
		}
		last := &lines[len(lines)-1]
		*last = strings.TrimRight(*last+"  "+remark(i, d), " ")
	}
	if more := len(i.Diff) + i.DiffOmitted - most; more > 0 {
		lines = append(lines, "  and "+Plural(more, "more difference"))
	}
	for _, train := range i.Bogies[:min(len(i.Bogies), 1)] {
		lines = append(lines, "  local:  "+describeBogies(train.Local), "  server: "+describeBogies(train.Server))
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
		lines[n] = text.Line(line)
	}
	return strings.Join(lines, "\n")
}
