package yamlfile

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The library scans by the rules of YAML 1.1. This file lets through the few forms beyond those that scenario files
// have always been allowed, most of which are YAML 1.2 or JSON.
//
// WHY_NEW_IMPLEMENTATION: go.yaml.in/yaml/v4 still refuses most of these forms. goccy/go-yaml reads most of them, but
// drops tabs inside text, and every document after an empty one.

const placeholderWord = "STANDIN"

var (
	// oddBlankLine has only a comment or nothing, after a space that is no plain one.
	oddBlankLine = regexp.MustCompile(`(?m)^[ \t]*[\x{a0}\x{3000}][\t\p{Zs}]*(?:#.*)?$`)
	// ignoredLine is a directive, or has only a comment or nothing after a tab.
	ignoredLine  = regexp.MustCompile(`(?m)^(?:%(?:YAML|TAG) .*| *\t[ \t]*(?:#.*)?)$`)
	tabAfterDash = regexp.MustCompile(`(?m)^([ -]*-)\t`)
	documentEnd  = regexp.MustCompile(`(?m)^\.\.\.( |$)`)
	newerForm    = regexp.MustCompile(strings.Join([]string{
		`\\\\|\\/|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w`,       // JSON's escapes
		`[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\x{2028}\x{2029}]`, // faults or line breaks in 1.1
		`(?m:^[ -]*\? )|\?`, // a question mark, unless it marks a key
		`[&*][\w-]*[.\x{a1}-\x{2027}\x{3001}-\x{10ffff}][\pL\pN_.-]*`, // an anchor's name beyond ASCII letters
		`\b:[{\[]`, // a bracket just after a key
	}, "|"))
)

// placeholders is a text in which some pieces may have been swapped for plain words.
type placeholders struct {
	text string
	// plain and quoted put the pieces back, outside and inside double quotes.
	plain, quoted *strings.Replacer
}

func (s *placeholders) hideNewerForms() {
	s.text = documentEnd.ReplaceAllString(ignoredLine.ReplaceAllString(s.text, ""), "---$1")
	s.text = tabAfterDash.ReplaceAllString(s.text, "$1 ")
	if strings.Contains(s.text, placeholderWord) {
		return
	}
	var plain, quoted []string
	words := map[string]string{}
	s.text = newerForm.ReplaceAllStringFunc(s.text, func(form string) string {
		if form == `\\` || strings.HasSuffix(form, "? ") {
			return form
		}
		piece := strings.TrimLeft(form, "&*")
		if words[piece] == "" {
			word, unescaped := fmt.Sprintf("%s%dX", placeholderWord, len(words)), piece
			switch piece[0] {
			case ':':
				word = ": &" + word + " " + piece[1:] // an anchor that nothing uses
			case '\\':
				_ = json.Unmarshal([]byte(`"`+piece+`"`), &unescaped) // what is no escape stays as it is
			}
			words[piece] = word
			plain = append(plain, word, piece)
			quoted = append(quoted, word, unescaped)
		}
		return strings.TrimSuffix(form, piece) + words[piece]
	})
	s.plain, s.quoted = strings.NewReplacer(plain...), strings.NewReplacer(quoted...)
}

func (s *placeholders) restore(scalar *yaml.Node) {
	switch {
	case s.plain == nil:
	case scalar.Style == yaml.DoubleQuotedStyle:
		scalar.Value = s.quoted.Replace(scalar.Value)
	default:
		scalar.Value = s.plain.Replace(scalar.Value)
	}
}

// splitAtColon reads {train:0} as {train: 0}. To the library it is one key with no value.
func splitAtColon(key, value *yaml.Node) {
	name, rest, found := strings.Cut(key.Value, ":")
	if !found || key.Kind != yaml.ScalarNode || key.Style != 0 || !IsNull(value) || value.Value != "" {
		return
	}
	key.Value = name
	roots, err := parseAll(rest)
	if err == nil && len(roots) == 1 && roots[0].Kind == yaml.ScalarNode && rest[0] != '!' {
		*value = *roots[0]
	} else if rest != "" {
		*value = yaml.Node{Kind: yaml.ScalarNode, Value: rest}
	}
	value.Line, value.Column = key.Line, key.Column+utf8.RuneCountInString(name)+1
}
