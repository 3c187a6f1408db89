// Package script is the scenario language and its runner. Package scenarios is its public face, and
// docs/scenarios.md its reference.
package script

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/trainbot/internal/safe"
)

// Limits on a scenario with all that it includes.
const (
	MaxBytes   = 256 << 10
	maxValues  = 100_000
	maxNesting = 64
	maxBots    = 10_000
)

// source is the text of one file.
type source struct {
	path  string
	lines []string
}

// place is a spot in a source. Lines and columns count from 1.
type place struct {
	source       *source
	line, column int
}

func (p place) String() string { return fmt.Sprintf("%s:%d:%d", p.source.path, p.line, p.column) }

func (p place) text() string {
	if p.line < 1 || p.line > len(p.source.lines) {
		return ""
	}
	return p.source.lines[p.line-1]
}

// Error is a fault in a scenario file.
type Error struct {
	at      place
	message string
}

// Error gives file:line:column, the cause, and the source line with a mark under the spot.
func (e *Error) Error() string {
	const width = 160
	line := []rune(strings.ReplaceAll(e.at.text(), "\t", "→"))
	column := max(0, min(e.at.column-1, len(line)))
	from := max(0, column-width/2)
	return fmt.Sprintf("%s: %s\n    %s\n    %s^", safe.Line(e.at.String()), safe.Line(e.message),
		safe.Line(safe.Clip(string(line[from:]), width)), strings.Repeat(" ", column-from))
}

// fail ends the parse. A scenario has one first error, so unwinding to Parse keeps every rule to a line.
func (p place) fail(message string) { panic(&Error{p, message}) }

var keyThenOddSpace = regexp.MustCompile(`^(?:- +)?[\pL\pN_-]+:[\x{a0}\x{3000}]`)

// decode reads text as editors save it.
func decode(path string, content []byte) *source {
	fallback := encoding.Nop.NewDecoder()
	if nul := bytes.IndexByte(content[:min(len(content), 2)], 0); nul >= 0 {
		fallback = unicode.UTF16([]unicode.Endianness{unicode.BigEndian, unicode.LittleEndian}[nul], unicode.IgnoreBOM).NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(fallback), content)
	s := &source{path, strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")}
	if err != nil {
		place{s, 1, 1}.fail("the file's encoding cannot be read; save it as UTF-8")
	}
	for i, line := range s.lines {
		body := strings.TrimLeft(line, " ")
		at := place{s, i + 1, len(line) - len(body) + 1}
		switch first, _ := utf8.DecodeRuneInString(body); {
		case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
			at.fail("this line is neither UTF-8 nor UTF-16; save the file as UTF-8")
		case strings.TrimSpace(body) == "" || strings.HasPrefix(strings.TrimSpace(body), "#") && first != '#':
			s.lines[i] = ""
		case first == '\t':
			at.fail("this line is indented with a tab, which YAML does not allow; use spaces")
		case first == '\u00a0' || first == '\u3000':
			at.fail(fmt.Sprintf("this line is indented with the character %U, which is no plain space; use spaces", first))
		case keyThenOddSpace.MatchString(body):
			at.fail("the colon after this key is followed by a space that is no plain one, as pasted text may have; type it again")
		default:
			s.lines[i] = strings.TrimRight(line, " \t")
		}
	}
	return s
}

// suggest names the nearest of some words, or else all of them.
func suggest(word string, known []string) string {
	best, distance := "", 1+max(2, utf8.RuneCountInString(word)/3)
	for _, candidate := range known {
		// Swapped letters cost two edits, so a tie goes to the word of the same length.
		d := levenshtein.ComputeDistance(strings.ToLower(safe.Clip(word, 64)), strings.ToLower(candidate))
		if d < distance || (d == distance && best != "" && len(candidate) == len(word) && len(best) != len(word)) {
			best, distance = candidate, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	if len(known) == 0 {
		return "there are none"
	}
	return "use one of " + safe.Clip(strings.Join(known, ", "), 400)
}
