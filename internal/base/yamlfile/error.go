package yamlfile

import (
	"fmt"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/text"
)

var tooDeep = fmt.Sprintf("nested deeper than the limit of %d", MaxNesting)

// Error is a fault at a place in a file. Lines and columns count from 1.
type Error struct {
	path, source, message string
	line, column          int
}

// Error gives file:line:column, the cause, and the source line with a mark under the spot.
func (e *Error) Error() string {
	const width = 160
	s := text.Line(fmt.Sprintf("%s:%d:%d: %s", e.path, e.line, e.column, secret.Hide(e.message)))
	if e.source == "" {
		return s
	}
	line := []rune(strings.ReplaceAll(secret.Hide(e.source), "\t", "→"))
	column := max(0, min(e.column-1, len(line)))
	from := max(0, column-width/2)
	shown := text.Line(text.Clip(string(line[from:]), width))
	return fmt.Sprintf("%s\n    %s\n    %s^", s, shown, strings.Repeat(" ", column-from))
}

// WithoutSource leaves out the line's text, for a file that may hold secrets.
func (e *Error) WithoutSource() *Error {
	bare := *e
	bare.source = ""
	return &bare
}

// Error makes an error at a node.
func (f *File) Error(at *yaml.Node, message string) *Error {
	return f.ErrorAt(at.Line, at.Column, message)
}

var (
	oddIndent       = regexp.MustCompile(`^ *([\x{a0}\x{3000}])`)
	keyThenOddSpace = regexp.MustCompile(`^ *(?:- +)?[\pL\pN_-]+:[\x{a0}\x{3000}]`)
)

// ErrorAt makes an error at a line and column. A space on that line that only looks like one is the likelier cause,
// and is named instead.
func (f *File) ErrorAt(line, column int, message string) *Error {
	source := f.Line(line)
	if odd := oddIndent.FindStringSubmatch(source); odd != nil {
		message = fmt.Sprintf("this line is indented with the character %U, which is no plain space; use spaces",
			[]rune(odd[1])[0])
	} else if keyThenOddSpace.MatchString(source) {
		message = "the colon after this key is followed by a space that is no plain one, " +
			"as pasted text may have; type it again"
	}
	return &Error{f.Path, source, message, line, column}
}

// Line returns the text of a line, or "" if there is none of that number.
func (f *File) Line(number int) string {
	if number < 1 || number > len(f.Lines) {
		return ""
	}
	return f.Lines[number-1]
}

var libraryPrefix = regexp.MustCompile(`^yaml: (?:line \d+: )?`)

func (f *File) syntaxError(text string, err error) *Error {
	message := libraryPrefix.ReplaceAllString(err.Error(), "")
	if strings.HasPrefix(message, "exceeded max depth") {
		return f.ErrorAt(1, 1, tooDeep)
	}
	before := text[:faultOffset(text, err)]
	line := 1 + strings.Count(before, "\n")
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	switch source := f.Line(line); {
	case keyThenOddSpace.MatchString(f.Line(line - 1)): // that line was read as text, which this one cannot continue
		return f.ErrorAt(line-1, 1, message)
	case strings.HasPrefix(strings.TrimLeft(source, " -"), "\t") && !strings.Contains(message, "','"):
		tab := 1 + strings.IndexByte(source, '\t')
		return f.ErrorAt(line, tab, "this line is indented with a tab, which YAML does not allow; use spaces")
	case strings.Count(source, ": ") > 1 || strings.Contains(source, ": !"):
		message += `; put quotes round text that has ": " in it, starts with "!", ` +
			`or has brackets and stands inside {...}`
	}
	return f.ErrorAt(line, column, "this is not valid YAML: "+message)
}

// faultOffset finds the byte at which a text starts to give an error. The library names no column, and its line is
// that of the enclosing block, which may be far above.
func faultOffset(text string, err error) int {
	tail := ""
	if strings.Contains(err.Error(), "','") {
		tail = "\n," // or every cut inside the same brackets would give this error
	}
	fails := func(end int) bool {
		_, cut := parseAll(strings.ToValidUTF8(text[:end], "") + tail)
		return cut != nil && cut.Error() == err.Error()
	}
	ends := []int{0}
	for line := range strings.Lines(text) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	line := sort.Search(len(ends)-1, func(i int) bool { return fails(ends[i+1]) })
	if line == len(ends)-1 { // a bracket is never closed
		return len(strings.TrimRight(text, " \n"))
	}
	start := ends[line]
	return start + sort.Search(ends[line+1]-start-1, func(i int) bool { return fails(start + i + 1) })
}

// Suggest names the nearest of some words, or else all of them.
func Suggest(word string, known []string) string {
	best, distance := "", 1+max(2, utf8.RuneCountInString(word)/3)
	for _, candidate := range known {
		// Swapped letters cost two edits, so a tie goes to the word of the same length.
		d := levenshtein.ComputeDistance(strings.ToLower(text.Clip(word, 64)), strings.ToLower(candidate))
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
	return "use one of " + text.Clip(strings.Join(known, ", "), 400)
}
