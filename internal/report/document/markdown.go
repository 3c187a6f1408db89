package document

import (
	"strings"

	"example.com/trainbot/internal/base/text"
)

// A comment on GitHub may have 65,536 characters, so what can be long is cut.
const (
	mostCards   = 5
	mostRows    = 50
	longestCell = 300
	longestFact = 600
	longestCode = 3000
)

type markdown struct {
	lines
	whole string
}

// Markdown is the document for a pull request or a CI job's page.
func (d Document) Markdown() []byte {
	m := markdown{whole: d.Whole}
	m.add("### trainbot %s: %s", d.Command, d.Outcome)
	if d.Caveat != "" {
		m.lines[0] += " (" + d.Caveat + ")"
	}
	m.gap()
	for _, b := range blocksFor(Markdown, d.Blocks) {
		m.block(b)
	}
	return []byte(strings.TrimRight(strings.Join(m.lines, "\n"), "\n") + "\n")
}

func (m *markdown) block(b Block) {
	if b.Folded {
		m.paragraph("<details><summary>" + text.Markdown(b.Title) + "</summary>")
		defer m.paragraph("</details>")
	}
	writeFirst(m, b.Facts, mostRows, func(_ int, f Fact) {
		m.add("- **%s** %s", text.Markdown(f.Label), text.Markdown(text.Clip(f.Text, longestFact)))
	})
	writeFirst(m, b.Lines, mostRows, func(_ int, line string) {
		m.paragraph(text.Markdown(text.Clip(line, longestFact)))
	})
	if len(b.Code) > 0 {
		m.code(b.Title, b.Code...)
	}
	if len(b.Rows) > 0 {
		m.table(b.Columns, b.Rows)
	}
	// A cell cannot hold a list, so the facts of a row follow the table.
	var cards []Card
	for _, row := range b.Rows {
		if len(row.Facts) > 0 {
			cards = append(cards, Card{Title: strings.Join(row.Cells, "  "), Blocks: []Block{{Facts: row.Facts}}})
		}
	}
	writeFirst(m, append(cards, b.Cards...), mostCards, func(i int, card Card) {
		m.code(b.Noun+" "+text.Grouped(card.number(i)), strings.Split(card.Text(), "\n")...)
	})
}

// writeFirst writes the first items of a list, and says where the others are.
func writeFirst[T any](m *markdown, items []T, most int, write func(int, T)) {
	if m.whole == "" {
		most = 0
	}
	items, more := first(items, most)
	for i, item := range items {
		write(i, item)
	}
	if more > 0 {
		m.paragraph(m.whole + " has " + text.Grouped(more) + " more.")
	}
}

func (m *markdown) paragraph(escaped string) {
	m.gap()
	m.lines = append(m.lines, escaped, "")
}

// code indents a text, so that nothing inside it can end it. The heading keeps it out of a list above.
func (m *markdown) code(heading string, lines ...string) {
	m.paragraph("#### " + text.Markdown(heading))
	var code []string
	for _, line := range lines {
		code = append(code, "    "+text.Line(line))
	}
	m.paragraph(text.Clip(strings.Join(code, "\n"), longestCode))
}

func (m *markdown) table(columns []Column, rows []Row) {
	write := func(_ int, row Row) {
		cells := make([]string, len(columns))
		for i, cell := range row.Cells {
			cells[i] = text.Markdown(text.Clip(cell, longestCell))
			if columns[i].Kind == Status && row.Tone == Bad {
				cells[i] = "**" + cells[i] + "**"
			}
		}
		m.add("| %s |", strings.Join(cells, " | "))
	}
	rule := "|"
	for _, column := range columns {
		if column.Kind == Number {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	m.gap()
	write(0, Row{Cells: heads(columns)})
	m.add("%s", rule)
	writeFirst(m, rows, mostRows, write)
	m.gap()
}
