package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
	"example.com/trainbot/reconcile"
)

// diffRow is a difference in words. Only the first row of each train or node has a subject.
type diffRow struct {
	subject, field, local, server, remark string
	root                                  bool
}

func diffRows(i *result.Incident, longestValue int) (rows []diffRow) {
	diff, places := rootsFirst(i.Diff), names.PlacesOf(i.Rails)
	for n, d := range diff {
		local, server := places.Sides(d)
		row := diffRow{field: d.Field, remark: remark(i, d), root: d.Root}
		row.local, row.server = text.Clip(local, longestValue), text.Clip(server, longestValue)
		if n == 0 || d.Subject() != diff[n-1].Subject() {
			row.subject = d.Subject()
		}
		rows = append(rows, row)
	}
	return rows
}

// otherSide names what the replica was compared with.
func otherSide(i *result.Incident) string {
	if i.Against != "" {
		return "program"
	}
	return "server"
}

// diffLines is the start of a diff, narrow enough for a terminal.
func diffLines(i *result.Incident) (lines []string) {
	const most, longestBeside = 12, 24
	rows := diffRows(i, 200)
	for _, row := range rows[:min(len(rows), most)] {
		if row.subject != "" {
			lines = append(lines, row.subject)
		}
		last := fmt.Sprintf("  %-21s local %-22s %s %-22s", row.field, row.local, otherSide(i), row.server)
		if len(row.local) > longestBeside {
			lines = append(lines, fmt.Sprintf("  %-21s local  %s", row.field, row.local))
			last = fmt.Sprintf("  %-21s %s %s", "", otherSide(i), row.server)
		}
		lines = append(lines, strings.TrimRight(last+"  "+row.remark, " "))
	}
	if more := len(rows) + i.DiffOmitted - most; more > 0 {
		lines = append(lines, "and "+text.Plural(more, "more difference"))
	}
	return lines
}

func diffTable(i *result.Incident) document.Block {
	b := document.Block{Only: document.Page, Columns: []document.Column{
		{Head: "what", Kind: document.Code}, {Head: "field", Kind: document.Name},
		{Head: "bot", Kind: document.Code}, {Head: otherSide(i), Kind: document.Code}, {Kind: document.Status},
	}}
	for _, row := range diffRows(i, 1000) {
		tone := document.Soft
		if row.root {
			tone = document.Strong
		}
		b.AddRow(tone, row.subject, row.field, row.local, row.server, row.remark)
	}
	if i.DiffOmitted > 0 {
		b.AddRow("", "and "+text.Plural(i.DiffOmitted, "more difference"))
	}
	return b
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
	follows := func(d reconcile.Difference) int {
		if d.Root {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(diff), func(a, b reconcile.Difference) int {
		return cmp.Or(rank[a.Subject()]-rank[b.Subject()], follows(a)-follows(b))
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
	const fewUlps = 1000 // beyond that, the values say more than the count
	if d.Ulps == 1 {
		parts = append(parts, "1 ulp")
	} else if d.Ulps > 0 && d.Ulps <= fewUlps {
		parts = append(parts, fmt.Sprint(d.Ulps, " ulps"))
	}
	return strings.Join(parts, ", ")
}
