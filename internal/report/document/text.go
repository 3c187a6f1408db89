package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/trainbot/internal/base/text"
)

// Text is the document for a terminal.
func (d Document) Text() string {
	blocks := blocksFor(Terminal, d.Blocks)
	slices.SortStableFunc(blocks, func(a, b Block) int { return cmp.Compare(a.Place, b.Place) })
	var out lines
	for _, b := range blocks {
		out.block(b, "")
		if b.Place == Details {
			out.gap()
		}
	}
	return strings.Join(out, "\n") + "\n"
}

// Text is the card by itself, with no final line break.
func (c Card) Text() string {
	out := lines{text.Line(c.Title)}
	for _, b := range blocksFor(Terminal, c.Blocks) {
		out.block(b, "  ")
	}
	return strings.Join(out, "\n")
}

func (l *lines) block(b Block, indent string) {
	l.facts(b.Facts, indent)
	for _, line := range slices.Concat(b.Lines, b.Code) {
		l.add("%s%s", indent, text.Line(line))
	}
	rows, moreRows := first(b.Rows, b.Most)
	if len(rows) > 0 {
		l.gap()
		l.table(b.Columns, rows)
	}
	cards, moreCards := first(b.Cards, b.Most)
	for _, card := range cards {
		*l = append(*l, card.Text(), "")
	}
	if more := moreRows + moreCards; more > 0 {
		l.add("and %s; --json or --out has them all", text.Plural(more, "more "+b.Noun))
	}
	if len(rows) > 0 {
		l.gap()
	}
}

func (l *lines) facts(facts []Fact, indent string) {
	for _, f := range facts {
		l.add("%s%-9s %s", indent, text.Line(f.Label), text.Line(f.Text))
	}
}

// table aligns names to the left and numbers to the right, which text/tabwriter cannot mix.
func (l *lines) table(columns []Column, rows []Row) {
	if head := heads(columns); strings.Join(head, "") != "" {
		rows = append([]Row{{Cells: head}}, rows...)
	}
	widths := make([]int, len(columns))
	for _, row := range rows {
		for i, cell := range row.Cells {
			widths[i] = max(widths[i], columns[i].Width, utf8.RuneCountInString(text.Line(cell)))
		}
	}
	for _, row := range rows {
		cells := make([]string, len(row.Cells))
		for i, cell := range row.Cells {
			format := "%-*s"
			if columns[i].Kind == Number {
				format = "%*s"
			}
			cells[i] = fmt.Sprintf(format, widths[i], text.Line(cell))
		}
		l.add("%s", strings.TrimRight(strings.Join(cells, "  "), " "))
		l.facts(row.Facts, strings.Repeat(" ", widths[0]+4))
	}
}
