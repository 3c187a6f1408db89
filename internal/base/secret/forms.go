package secret

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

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
