// Package document lays out one list of blocks as text for a terminal, as Markdown and as a page. It knows nothing
// of runs. Blocks hold plain text, which may come from anyone: each writer escapes all that it is given.
package document

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"slices"
)

// Document is a report before it has a form.
type Document struct {
	// Command, Outcome and Reason make the heading of a file. Caveat qualifies the outcome, as "cut short" does.
	Command, Outcome, Caveat, Reason string
	// Whole names the file that has what Markdown leaves out of a long list. Without one, no list is cut.
	Whole string
	// Blocks are in the order of a file, with the most important first.
	Blocks []Block
}

// Forms is a set of the forms in which a document is written.
type Forms int

// The forms.
const (
	Terminal Forms = 1 << iota
	Markdown
	Page
)

// Place orders the blocks in a terminal, where the eye lands on the last line.
type Place int

// The places, from the top down.
const (
	Details Place = iota
	Overview
	Limits
	Conclusion
)

// Block is one part of a document. One with no content is left out.
type Block struct {
	// ID and Title are for the page. Folded hides the content of a file behind its title, until it is asked for.
	ID, Title string
	Folded    bool
	// Only lists the forms that have the block. Zero is all of them.
	Only  Forms
	Place Place
	// Noun is what a row or card is called. Most is how many of them a terminal gets, or zero for all.
	Noun string
	Most int

	// Draw makes pictures for the page, and is not called for another form. Links are for the page too.
	Draw  func() (template.HTML, error)
	Links []Link
	Facts Facts
	// Lines are sentences, and Code is lines whose spacing matters.
	Lines, Code []string
	Columns     []Column
	Rows        []Row
	Cards       []Card
}

// Card is the account of one thing, such as an incident. A block that has cards has nothing else.
type Card struct {
	ID, Title string
	// Number is what others refer to it by. Zero stands for its place in the block.
	Number int
	Blocks []Block
}

func (c Card) number(index int) int { return cmp.Or(c.Number, index+1) }

// Link leads to a file, by its path from the folder of the page.
type Link struct{ File, Fragment, Text string }

func (l Link) address() string { return (&url.URL{Path: "./" + l.File, Fragment: l.Fragment}).String() }

// Tone is how a word is coloured. It is a class of the page's style sheet.
type Tone string

// The tones that are not those of one picture.
const (
	Good   Tone = "good"
	Bad    Tone = "bad"
	Soft   Tone = "soft"
	Strong Tone = "strong"
	Unsure Tone = "unsure"
)

// Fact is one labelled line.
type Fact struct {
	Label, Text string
	Tone        Tone
}

// Held is the fact that a limit held or failed.
func Held(held bool, text string) Fact {
	if held {
		return Fact{"held", text, Good}
	}
	return Fact{"FAILED", text, Bad}
}

// Facts builds a list of facts.
type Facts []Fact

// Add adds a fact, unless its text is empty.
func (f *Facts) Add(label, text string) {
	if text != "" {
		*f = append(*f, Fact{Label: label, Text: text})
	}
}

// Addf adds a fact with a formatted text.
func (f *Facts) Addf(label, format string, values ...any) {
	f.Add(label, fmt.Sprintf(format, values...))
}

// Column describes the cells of a table that stand under each other.
type Column struct {
	Head string
	Kind Kind
	// Width is the least that it has in a terminal.
	Width int
}

// Kind is what a column holds, if not plain words.
type Kind string

// The kinds of column. A Name is code that stays on one line, and a Status has the tone of its row.
const (
	Name   Kind = "name"
	Number Kind = "number"
	Code   Kind = "code"
	Status Kind = "status"
)

// Figures gives the columns of a table that has a name and then numbers in each row.
func Figures(name string, heads ...string) []Column {
	columns := []Column{{Head: name}}
	for _, head := range heads {
		columns = append(columns, Column{Head: head, Kind: Number})
	}
	return columns
}

// Row is a row of a table. It may have fewer cells than there are columns.
type Row struct {
	Cells []string
	Tone  Tone
	// Facts say more about this row.
	Facts Facts
}

// AddRow adds a row to the block's table.
func (b *Block) AddRow(tone Tone, cells ...string) {
	b.Rows = append(b.Rows, Row{Cells: cells, Tone: tone})
}

// blocksFor returns a copy of the blocks that have something to show in a form.
func blocksFor(form Forms, blocks []Block) []Block {
	return slices.DeleteFunc(slices.Clone(blocks), func(b Block) bool {
		items := len(b.Links) + len(b.Facts) + len(b.Lines) + len(b.Code) + len(b.Rows) + len(b.Cards)
		return (b.Only != 0 && b.Only&form == 0) || (items == 0 && b.Draw == nil)
	})
}

func heads(columns []Column) (cells []string) {
	for _, column := range columns {
		cells = append(cells, column.Head)
	}
	return cells
}

// first returns the first items and the number of the others. With most at zero it returns them all.
func first[T any](items []T, most int) (kept []T, more int) {
	if most == 0 || len(items) <= most {
		return items, 0
	}
	return items[:most], len(items) - most
}

// lines is a text in the making.
type lines []string

func (l *lines) add(format string, values ...any) { *l = append(*l, fmt.Sprintf(format, values...)) }

// gap sets what follows apart by one blank line.
func (l *lines) gap() {
	if n := len(*l); n > 0 && (*l)[n-1] != "" {
		l.add("")
	}
}
