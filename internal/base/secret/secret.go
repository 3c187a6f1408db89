// Package secret shows what is known to be harmless, and hides the rest.
//
// It keeps one list of secrets for the whole process, because a server can repeat any bot's secret to any other bot.
// Whatever reads a secret adds it. Whatever quotes a server, a command's output or a user's input calls Hide, before
// it shortens or escapes the text. trainbot's own words and figures are not searched, so no secret can garble them.
package secret

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Mask stands where a secret stood.
const Mask = "[hidden]"

const (
	// A shorter value, such as the 1 of v=1, would be found everywhere by chance, so it is not looked for.
	leastBytes = 4
	// fragmentBytes is the shortest piece of a sent secret that is hidden. In text, a shorter secret is hidden only
	// as a whole word.
	fragmentBytes = 8
	// Within endBytes of a secret's ends every fragment is kept. Between them they do not overlap, to save memory.
	endBytes = 32
)

// list finds secrets in a time that depends on the length of the text, and not on their number.
type list struct {
	mu sync.RWMutex
	// whole has each form of each secret, and whether its fragments are kept too.
	whole map[string]bool
	// lengths has the lengths of those forms, by their first bytes.
	lengths   map[[leastBytes]byte][]int
	fragments map[[fragmentBytes]byte]struct{}
}

var known = list{
	whole:     map[string]bool{},
	lengths:   map[[leastBytes]byte][]int{},
	fragments: map[[fragmentBytes]byte]struct{}{},
}

// Add makes values secret, as they are and escaped.
func Add(values ...string) { known.add(values, false) }

// AddSent is Add for what goes to a server, which may repeat it cut short. Pieces of these values are hidden too.
func AddSent(values ...string) { known.add(values, true) }

func (l *list) add(values []string, sent bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, value := range values {
		wasSent, listed := l.whole[value]
		if !worthHiding(value) || wasSent || (listed && !sent) {
			continue
		}
		for _, form := range forms(value) {
			l.addForm(form, sent)
		}
	}
}

var placeholder = regexp.MustCompile(`^\{[\pL_ ][\pL\pN _.-]*\}$`)

// IsPlaceholder reports whether a value only stands for a secret, as {token} does. Errors must be able to name it.
func IsPlaceholder(value string) bool {
	const longest = 34 // a count in the expression would make that take a megabyte
	return utf8.RuneCountInString(value) <= longest && placeholder.MatchString(value)
}

func worthHiding(value string) bool {
	return len(value) >= leastBytes && !isBoolean(value) && !IsPlaceholder(value)
}

func (l *list) addForm(form string, sent bool) {
	l.whole[form] = l.whole[form] || sent
	start := [leastBytes]byte([]byte(form[:leastBytes]))
	if !slices.Contains(l.lengths[start], len(form)) {
		l.lengths[start] = append(l.lengths[start], len(form))
	}
	// Of several words only the words have fragments: in a frame, the space before one could be a length.
	if !sent || strings.Contains(form, " ") {
		return
	}
	for at := 0; at+fragmentBytes <= len(form); at++ {
		fragment := form[at : at+fragmentBytes]
		nearEnd := at < endBytes || at >= len(form)-endBytes
		if (nearEnd || at%fragmentBytes == 0) && utf8.ValidString(fragment) {
			l.fragments[[fragmentBytes]byte([]byte(fragment))] = struct{}{}
		}
	}
}

// find marks each byte of data that belongs to a secret. It returns nil if none does.
func (l *list) find(data []byte, isText bool) (marks []bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if len(l.whole) == 0 {
		return nil
	}
	marked := 0
	for at := 0; at+leastBytes <= len(data); at++ {
		end := at + l.longestAt(data, at, isText)
		if end > at && marks == nil {
			marks = make([]bool, len(data))
		}
		for marked = max(marked, at); marked < end; marked++ {
			marks[marked] = true
		}
	}
	return marks
}

// longestAt returns the length of the longest secret or fragment that starts at a place, or 0.
func (l *list) longestAt(data []byte, at int, isText bool) (longest int) {
	rest := data[at:]
	if len(rest) >= fragmentBytes {
		if _, found := l.fragments[[fragmentBytes]byte(rest)]; found {
			longest = fragmentBytes
		}
	}
	for _, length := range l.lengths[[leastBytes]byte(rest)] {
		if length <= longest || length > len(rest) {
			continue
		}
		if isText && length < fragmentBytes && !isWholeWord(data, at, at+length) {
			continue
		}
		if _, found := l.whole[string(rest[:length])]; found {
			longest = length
		}
	}
	return longest
}

// isWholeWord lets a word start after an escape such as %3D.
func isWholeWord(text []byte, from, to int) bool {
	starts := from == 0 || !isAlphanumeric(text[from-1]) || (from >= 3 && text[from-3] == '%')
	return starts && (to == len(text) || !isAlphanumeric(text[to]))
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// Hide returns text with Mask in place of each secret.
func Hide(text string) string {
	marks := known.find([]byte(text), true)
	if marks == nil {
		return text
	}
	var out strings.Builder
	for i, hidden := range marks {
		if !hidden {
			out.WriteByte(text[i])
		} else if i == 0 || !marks[i-1] {
			out.WriteString(Mask)
		}
	}
	return out.String()
}

// Blank returns a copy of a frame with a * for each byte of a secret. The length stays, so the frame still decodes.
// It spares the frame's tag, which a short secret such as "train" may be part of.
func Blank(frame []byte, tag string) []byte {
	blanked := bytes.Clone(frame)
	for i, hidden := range known.find(frame, false) {
		if hidden {
			blanked[i] = '*'
		}
	}
	if at := bytes.Index(frame, []byte(tag)); at >= 0 {
		copy(blanked[at:], tag)
	}
	return blanked
}

// HideIn returns an error whose text has no secret. errors.Is and errors.As still see err.
func HideIn(err error) error {
	text := Hide(err.Error())
	if text == err.Error() {
		return err
	}
	return &hiddenError{text, err}
}

type hiddenError struct {
	text  string
	cause error
}

func (e *hiddenError) Error() string { return e.text }
func (e *hiddenError) Unwrap() error { return e.cause }

// smallNumber is a count, a port, a coordinate or a length of time. A longer number may be a key.
var smallNumber = regexp.MustCompile(`^[-+]?\d{1,5}(\.\d{1,3})?( ?(ms|s|m|h|ticks?|%))?$`)

// IsHarmless reports whether a value of unknown purpose may be shown: nothing, true, false or a small number.
func IsHarmless(value string) bool {
	return value == "" || isBoolean(value) || smallNumber.MatchString(value)
}

func isBoolean(value string) bool { return value == "true" || value == "false" }

// OfValue returns the secrets of a value of unknown purpose, such as a scenario's variable.
func OfValue(value string) []string {
	if IsHarmless(value) {
		return nil
	}
	return append(OfTyped(value), value)
}

var percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)

// forms lists a value as it is, and as a URL, a page, an error of Go's and a JSON string would hold it.
func forms(value string) []string {
	query := url.QueryEscape(value)
	if query == value {
		return []string{value} // nothing escapes these characters
	}
	strict := strings.ReplaceAll(query, "+", "%20")
	goJSON, _ := json.Marshal(value) // a string always has an encoding
	quoted := unquoted(strconv.Quote(value))
	all := []string{
		value, query, strict, url.PathEscape(value), strings.ReplaceAll(strict, "%2F", "/"),
		percentEscape.ReplaceAllStringFunc(query, strings.ToLower),
		html.EscapeString(value),
		quoted, unquoted(string(goJSON)), asciiJSON(quoted), strings.ReplaceAll(asciiJSON(quoted), "/", `\/`),
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

// asciiJSON escapes all that is not ASCII, as Python and PHP do in JSON.
func asciiJSON(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit <= unicode.MaxASCII {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}
