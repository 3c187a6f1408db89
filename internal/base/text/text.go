// Package text keeps text from users and peers as text, in a terminal, in Markdown or in a command.
package text

import (
	"html"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Line makes text fit for one line of a terminal, by spelling out control characters and direction overrides.
func Line(text string) string {
	var out strings.Builder
	for _, r := range strings.ToValidUTF8(text, "\uFFFD") {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Lines is Line for text whose own line breaks are meant.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// Clip shortens text to a number of characters.
func Clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

var markdownSyntax = regexp.MustCompile("[\\\\`*\\[\\]|~$#&<>@]|\\b_+|_+\\b")

// Markdown makes text fit for one line or table cell of Markdown, where it formats nothing and mentions nobody.
func Markdown(text string) string {
	return markdownSyntax.ReplaceAllStringFunc(Line(text), func(syntax string) string {
		switch syntax {
		case "&", "<", ">":
			return html.EscapeString(syntax)
		case "@":
			return "@&#8203;" // a zero-width space, since an escaped @ still mentions
		}
		return `\` + strings.Join(strings.Split(syntax, ""), `\`)
	})
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord makes text one word of a command, by quoting it if it must.
func ShellWord(text string) string {
	if plainWord.MatchString(filepath.ToSlash(text)) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
