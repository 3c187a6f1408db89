package wire

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/text"
)

const (
	// So many bytes of a refusal's body are read, and so many characters kept.
	bodyBytes, bodyCharacters = 1024, 200
	// proxyBodyWait bounds the wait for a body that has no length, from a proxy that keeps the connection open.
	proxyBodyWait = time.Second
)

// RefusedError is an HTTP answer other than the upgrade to WebSocket. Its texts are one line each, with the
// dialer's secrets hidden.
type RefusedError struct {
	Status int
	// Location is where a redirect points, less its user and query. Redirects are not followed.
	Location string
	// Body is the start of the answer's body.
	Body string
	// RetryAfter is how long the answer asks the client to stay away. It is zero if it does not say.
	RetryAfter time.Duration
	// ByProxy says that it was a proxy that refused, when asked for a tunnel.
	ByProxy bool
}

func (e *RefusedError) Error() string {
	who := "the server refused the upgrade"
	if e.ByProxy {
		who = "the proxy refused the tunnel"
	}
	text := strings.TrimSpace(fmt.Sprintf("%s with HTTP %d %s", who, e.Status, http.StatusText(e.Status)))
	if e.Location != "" {
		text += ", Location " + e.Location
	}
	if e.RetryAfter > 0 {
		text += ", Retry-After " + e.RetryAfter.String()
	}
	if e.Body != "" {
		text += ": " + e.Body
	}
	return text
}

func newRefusal(answer *http.Response) *RefusedError {
	oneLine := func(s string) string {
		return text.Clip(text.Line(strings.Join(strings.Fields(secret.Hide(s)), " ")), bodyCharacters)
	}
	body, _ := io.ReadAll(io.LimitReader(answer.Body, bodyBytes))
	refusal := &RefusedError{
		Status: answer.StatusCode, Body: oneLine(string(body)), RetryAfter: retryAfter(answer.Header, time.Now()),
	}
	// A login page's query holds tokens of its own, which differ with every answer.
	if to, err := url.Parse(answer.Header.Get("Location")); err == nil {
		refusal.Location = oneLine((&url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path}).String())
	}
	return refusal
}

// retryAfter reads seconds or a date. A date counts from the answer's own, since the two clocks may differ.
func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(0, until.Sub(now).Round(time.Millisecond)), 1<<31*time.Second)
}
