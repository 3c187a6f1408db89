package dial

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/userfile"
)

// Limits on a credentials file.
const (
	maxCredentialsBytes = 64 << 20
	maxCredentialsRows  = 1_000_000
	maxCellBytes        = 16 << 10
	// The header is looked for in so many lines, so that a title may stand above it.
	maxTitleLines = 50
	maxLineBytes  = 256 << 10
)

// credentials is the columns of a CSV file that the placeholders use. No error repeats a cell.
type credentials struct {
	path    string
	columns []string
	rows    []credentialsRow
}

type credentialsRow struct {
	cells []string // by credentials.columns
	// fault matters only if a bot needs this row, since a note or a total may follow the last one.
	fault error
}

// csvHeader is the row that names the columns.
type csvHeader struct {
	separator rune
	names     []string
	// line counts from 1, and rest is the text after it.
	line int
	rest string
	// found counts the placeholders among the names.
	found int
}

// ErrCredentialsUnused is the error for a file whose columns no placeholder names.
var ErrCredentialsUnused = errors.New("nothing uses this file; " +
	"put a column's name in braces in the URL or a --header, as in 'Authorization: Bearer {token}'")

// File is the text of a credentials file. It is read once and kept, since it may be a pipe.
type File struct{ path, text string }

// ReadFile reads a credentials file.
func ReadFile(files fs.FS, path string) (*File, error) {
	text, err := userfile.ReadText(files, path, maxCredentialsBytes)
	if err != nil {
		return nil, fmt.Errorf("--credentials: %w", err)
	}
	return &File{path, text}, nil
}

// parse reads the columns that placeholders name, and makes them secret: all rows, since the server may know those of
// another worker's bots too.
func (f *File) parse(placeholders []string) (*credentials, error) {
	c := &credentials{path: f.path}
	if err := c.read(f.text, placeholders); err != nil {
		return nil, fmt.Errorf("--credentials: %s: %w", f.path, err)
	}
	if len(c.rows) == 0 {
		return nil, fmt.Errorf("--credentials: %s has no row below its header", f.path)
	}
	for _, row := range c.rows {
		secret.Add(row.cells...)
	}
	return c, nil
}

// read needs no column for {bot} and {name}, but one of that name takes their place.
func (c *credentials) read(text string, placeholders []string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("the file is empty; it needs a row that names the columns, and a row for each bot")
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if len(line) > maxLineBytes {
			return fmt.Errorf("line %d is longer than the limit of %d bytes", number, maxLineBytes)
		}
	}
	header := findHeader(text, placeholders)
	var places []int
	for _, key := range placeholders {
		place := slices.Index(header.names, key)
		switch {
		case place >= 0 && slices.Contains(header.names[place+1:], key):
			return fmt.Errorf("line %d has two columns called %s", header.line, key)
		case place >= 0:
			c.columns, places = append(c.columns, key), append(places, place)
		case needsColumn(key):
			// The other names are not listed: in a file with no header, they would be somebody's credentials.
			return fmt.Errorf("no column is called %s; a row above the values must name the columns", key)
		}
	}
	if len(places) == 0 {
		return ErrCredentialsUnused
	}
	return c.readRows(header, places)
}

// findHeader tries each usual separator on the first lines. The header is the first that names the most placeholders.
func findHeader(text string, placeholders []string) (best csvHeader) {
	for line := 1; line <= maxTitleLines && text != ""; line++ {
		var first string
		first, text, _ = strings.Cut(text, "\n")
		for _, separator := range ",;\t|" {
			h := csvHeader{separator: separator, line: line, rest: text}
			cells, err := newCSVReader(first, separator).Read()
			if err != nil {
				continue
			}
			for _, cell := range cells {
				h.names = append(h.names, columnKey(trimCell(cell)))
			}
			for _, key := range placeholders {
				if slices.Contains(h.names, key) {
					h.found++
				}
			}
			splitsFurther := h.found == best.found && line == best.line && len(h.names) > len(best.names)
			if h.found > best.found || splitsFurther {
				best = h
			}
		}
	}
	return best
}

func newCSVReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// trimCell drops spaces, and the invisible characters that come along when text is pasted or files are joined.
func trimCell(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

func (c *credentials) readRows(header csvHeader, places []int) error {
	reader := newCSVReader(header.rest, header.separator)
	reader.ReuseRecord = true
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf(`line %d has a stray or unclosed quote; `+
				`put a value that has quotes in quotes, and double its own ("a""b")`, header.line+bad.StartLine)
		}
		for i := range cells {
			cells[i] = trimCell(cells[i])
		}
		isName := func(cell, name string) bool { return columnKey(cell) == name }
		if isBlank(cells) || slices.EqualFunc(cells, header.names, isName) {
			continue
		}
		if len(c.rows) == maxCredentialsRows {
			return fmt.Errorf("it has more than the limit of %d rows", maxCredentialsRows)
		}
		row := c.newRow(cells, len(header.names), places)
		if line, _ := reader.FieldPos(0); row.fault != nil {
			row.fault = fmt.Errorf("%s: line %d %w", c.path, header.line+line, row.fault)
		}
		c.rows = append(c.rows, row)
	}
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// roundedNumber is what a spreadsheet makes of a token that has only digits.
var roundedNumber = regexp.MustCompile(`^\d[.,]\d+E\+\d+$`)

func (c *credentials) newRow(cells []string, width int, places []int) credentialsRow {
	if len(cells) > width && !isBlank(cells[width:]) {
		return credentialsRow{fault: fmt.Errorf("has %d values, and the header %d; "+
			"put quotes around a value that has the separator in it", len(cells), width)}
	}
	row := credentialsRow{cells: make([]string, len(places))}
	for i, place := range places {
		if place < len(cells) {
			row.cells[i] = strings.Clone(cells[place])
		}
		switch cell, column := row.cells[i], c.columns[i]; {
		case cell == "":
			row.fault = fmt.Errorf("has no %s", column)
		case len(cell) > maxCellBytes:
			row.fault = fmt.Errorf("has a %s longer than the limit of %d bytes", column, maxCellBytes)
		case strings.ContainsFunc(cell, unicode.IsControl):
			row.fault = fmt.Errorf("has a line break or a control character in its %s", column)
		case roundedNumber.MatchString(cell):
			row.fault = fmt.Errorf("has a %s that a spreadsheet has rounded to the form 1.2E+15; "+
				"format the column as text, and enter it again", column)
		}
	}
	return row
}
