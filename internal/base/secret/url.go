package secret

import (
	"encoding/base64"
	"net/url"
	"strings"
)

// ShowURL returns a URL's scheme, host and path.
func ShowURL(u *url.URL) string {
	shown := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	return braces.Replace(shown.String())
}

// braces keeps a placeholder such as {bot} readable.
var braces = strings.NewReplacer("%7B", "{", "%7D", "}")

// OfURL returns what ShowURL leaves out: the login, the values of the query, and the fragment.
func OfURL(u *url.URL) []string {
	values := ofQuery(u.RawQuery + "&" + u.EscapedFragment())
	if u.User == nil {
		return values
	}
	password, _ := u.User.Password()
	login := u.User.Username() + ":" + password
	return append(append(values, ofLogin(login)...), base64.StdEncoding.EncodeToString([]byte(login)))
}

func ofLogin(login string) []string {
	user, password, _ := strings.Cut(login, ":")
	if password != "" && len(password) < leastBytes {
		return []string{user, login}
	}
	return []string{user, password}
}

func ofQuery(query string) (values []string) {
	for pair := range strings.SplitSeq(query, "&") {
		value := valueOf(pair)
		withSpaces, _ := url.QueryUnescape(value) // a malformed one has only its raw form
		withPluses, _ := url.PathUnescape(value)
		values = append(values, value, withSpaces, withPluses)
	}
	return values
}

// valueOf returns the value of NAME=VALUE. One that is too short to be looked for alone keeps its name.
func valueOf(pair string) string {
	_, value, _ := strings.Cut(pair, "=")
	if len(value) < leastBytes {
		return pair
	}
	return value
}

// OfTyped returns the secrets of a URL in something that a user typed, such as --server=URL. If the URL does not
// parse, all of it is secret.
func OfTyped(text string) []string {
	_, query, _ := strings.Cut(text, "?") // a URL may lack its scheme
	_, rest, found := strings.Cut(strings.TrimSpace(text), "://")
	if !found {
		return ofQuery(query)
	}
	u, err := url.Parse("//" + rest)
	if err != nil {
		return append(ofQuery(query), rest)
	}
	values := OfURL(u)
	if u.User != nil {
		authority, _, _ := strings.Cut(rest, "/")
		authority, _, _ = strings.Cut(authority, "?")
		values = append(values, authority[:strings.LastIndex(authority, "@")]) // as it was escaped
	}
	return values
}
