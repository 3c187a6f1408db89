package dial

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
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

// columnKey makes names equal that differ in case and spacing alone.
func columnKey(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

// placeholdersIn lists, once each, those of some URLs or values of a header.
func placeholdersIn(texts ...string) ([]string, error) {
	all := strings.Join(texts, "\n")
	if found := doubledForm.FindStringSubmatch(all); found != nil {
		return nil, fmt.Errorf("write {%s} with single braces", strings.TrimSpace(found[1]))
	}
	var keys []string
	for _, found := range placeholderForm.FindAllStringSubmatch(all, -1) {
		keys = append(keys, columnKey(found[1]))
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

func needsColumn(key string) bool { return key != botPlaceholder && key != namePlaceholder }

// fill puts values in, in one pass, so a value that looks like a placeholder stays as it is.
func fill(text string, value func(key string) string) string {
	return placeholderForm.ReplaceAllStringFunc(text, func(found string) string {
		return value(columnKey(found[1 : len(found)-1]))
	})
}

// escapeForURL is right in the user, the path and the query alike.
func escapeForURL(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
