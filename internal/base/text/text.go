// Package text keeps text from users and peers as text, in a terminal, in Markdown or in a command.
package text

import (
	"fmt"
	"html"
	"math"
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

type integer interface{ int | int64 | uint64 }

// Grouped writes 12345 as 12,345.
func Grouped[N integer](n N) string {
	digits := fmt.Sprint(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Plural writes a count with its noun.
func Plural[N integer](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Grouped(n) + " " + noun
}

// Figure keeps three significant digits, which is what the histograms have.
func Figure(v float64) string {
	if v >= 100 || v == 0 {
		return Grouped(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'f', min(3, max(0, 2-int(math.Floor(math.Log10(math.Abs(v)))))), 64)
}
