// Package secret takes credentials out of text that a peer or a library wrote, before anybody shows or saves it.
package secret

import (
	"encoding/base64"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const (
	// Mask stands where a secret stood.
	Mask = "[hidden]"
	// Any fragment of a secret this long is hidden, since a server may repeat a token cut short or escaped.
	fragmentBytes = 8
	// Shorter secrets are hidden only as whole words, or a query such as v=1 would take every 1 with it.
	wordBytes = 4
	// maxTextBytes bounds the work that a peer can cause. The rest of a longer text is dropped.
	maxTextBytes = 2048
)

// List is the secrets of one connection.
type List []string

// Keeper is a connection that knows the secrets with which it was opened.
type Keeper interface{ Secrets() List }

// OfURL returns the user, the password and the values of the query.
func OfURL(u *url.URL) List {
	var list List
	if u.User != nil {
		password, _ := u.User.Password()
		list = append(list, u.User.Username(), password, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		value := valueOf(pair)
		plain, _ := url.QueryUnescape(value)
		list = append(list, value, plain)
	}
	return list
}

// OfHeader returns the values of a header, and the tokens and cookies inside them.
func OfHeader(header http.Header) List {
	var list List
	for name, values := range header {
		name = http.CanonicalHeaderKey(name)
		if name == "Host" || name == "Origin" || name == "User-Agent" {
			continue
		}
		for _, value := range values {
			if scheme, rest, found := strings.Cut(value, " "); found && strings.HasSuffix(name, "Authorization") {
				value = rest
				if plain, err := base64.StdEncoding.DecodeString(rest); err == nil && strings.EqualFold(scheme, "Basic") {
					list = append(list, strings.SplitN(string(plain), ":", 2)...)
				}
			}
			list = append(list, value)
			for _, part := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(` ,;"`, r) }) {
				list = append(list, part, valueOf(part))
			}
		}
	}
	return list
}

func valueOf(pair string) string {
	if _, value, found := strings.Cut(pair, "="); found && strings.Trim(value, "=") != "" {
		return value
	}
	return pair
}

// Hide returns text with Mask in place of each secret, whether it is whole, cut short or escaped.
func (l List) Hide(text string) string {
	text = text[:min(len(text), maxTextBytes)]
	hidden := make([]bool, len(text))
	for _, secret := range l {
		for _, form := range forms(secret) {
			mark(hidden, text, form)
		}
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Mask)
		}
	}
	return out.String()
}

// forms lists a secret as it is, and as a URL, a page and a JSON string would hold it.
func forms(secret string) []string {
	if secret == "" {
		return nil
	}
	all := []string{secret}
	quoted := strconv.QuoteToASCII(secret)
	query := url.QueryEscape(secret)
	for _, form := range []string{
		query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret), html.EscapeString(secret),
		quoted[1 : len(quoted)-1], strings.ReplaceAll(secret, "/", `\/`),
	} {
		if form != secret {
			all = append(all, form)
		}
	}
	return all
}

func mark(hidden []bool, text, secret string) {
	size := min(len(secret), fragmentBytes)
	for from, to := 0, size; to <= len(text); from, to = from+1, to+1 {
		if size < wordBytes && (inWord(text, from-1) || inWord(text, to)) {
			continue
		}
		if strings.Contains(secret, text[from:to]) {
			for i := from; i < to; i++ {
				hidden[i] = true
			}
		}
	}
}

func inWord(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// HideIn returns an error whose text has no secret. errors.Is and errors.As still see err.
func (l List) HideIn(err error) error {
	text := l.Hide(err.Error())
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

// Blank returns a copy of a frame with a * for each byte of a secret. The length stays, so the frame still decodes.
func (l List) Blank(frame []byte) []byte {
	text, hidden := string(frame), make([]bool, len(frame))
	for _, secret := range l {
		for _, form := range forms(secret) {
			mark(hidden, text, form)
		}
	}
	blanked := []byte(text)
	for i := range blanked {
		if hidden[i] {
			blanked[i] = '*'
		}
	}
	return blanked
}
