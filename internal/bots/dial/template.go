package dial

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// The placeholders that need no credentials file.
const (
	botPlaceholder  = "bot"
	namePlaceholder = "name"
)

// A placeholder looks like a column's name. JSON in a header does not, and a GUID in braces is too long.
const placeholderPattern = `\{ *([\pL_][\pL\pM\pN _.-]{0,31})\}`

var (
	placeholderForm = regexp.MustCompile(placeholderPattern)
	doubledForm     = regexp.MustCompile(`\{` + placeholderPattern + `\}`)
)

// template is a URL or a header's value, which may hold placeholders such as {bot}.
type template string

// columnKey makes names equal that differ in case and spacing alone.
func columnKey(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

func (t template) check() error {
	if found := doubledForm.FindStringSubmatch(string(t)); found != nil {
		return fmt.Errorf("write {%s} with single braces", strings.TrimSpace(found[1]))
	}
	return nil
}

func (t template) placeholders() []string {
	var keys []string
	for _, found := range placeholderForm.FindAllStringSubmatch(string(t), -1) {
		keys = append(keys, columnKey(found[1]))
	}
	return keys
}

// fill puts values in, in one pass, so a value that looks like a placeholder stays as it is.
func (t template) fill(value func(key string) string) string {
	return placeholderForm.ReplaceAllStringFunc(string(t), func(found string) string {
		return value(columnKey(found[1 : len(found)-1]))
	})
}

// escapeForURL is right in the user, the path and the query alike.
func escapeForURL(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
