package secret_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/trainbot/internal/network/secret"
)

func TestHide(t *testing.T) {
	u, err := url.Parse("ws://ann:open%20sesame@localhost/?v=1&ticket=a%2Bb%2Fc%3D")
	require.NoError(t, err)
	list := append(secret.OfURL(u), secret.OfHeader(http.Header{
		"Authorization": {"Bearer eyJhbGciOi.payload-of-a-token.signature"}, "Proxy-Authorization": {"Basic Ym9iOnMzY3JldA=="},
		"Cookie": {`theme=dark; sid="k9x2m"`}, "X-Key": {`<a&"b">`}, "Host": {"lobby.test"},
	})...)
	for text, want := range map[string]string{
		"no Bearer token for lobby.test":                "no Bearer token for lobby.test",
		"eyJhbGciOi.payload-of-a-token.signature ended": "[hidden] ended",
		"bad token eyJhbGciOi.pa...":                    "bad token [hidden]...",
		"a+b/c= a%2Bb%2Fc%3D a+b\\/c=":                  "[hidden] [hidden] [hidden]",
		"ann/open+sesame cannot YW5uOm9wZW4gc2VzYW1l":   "[hidden]/[hidden] cannot [hidden]",
		"bob has s3cret and session k9x2m":              "[hidden] has [hidden] and session [hidden]",
		`&lt;a&amp;&#34;b&#34;&gt; <a&\"b\">`:           "[hidden] [hidden]",
		"error 401, version 1":                          "error 401, version [hidden]",
	} {
		assert.Equal(t, want, list.Hide(text))
	}
}

func TestNoSecretOutlivesHide(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		token := rapid.StringMatching(`[A-Z0-9+/=_]{4,60}`).Draw(t, "token")
		around := rapid.String().Draw(t, "around")
		assert.NotContains(t, secret.List{token}.Hide(strings.Repeat(around+token, 3)), token)
	})
}

func TestAHiddenErrorKeepsItsCause(t *testing.T) {
	err := secret.List{"unexpected"}.HideIn(io.ErrUnexpectedEOF)
	require.EqualError(t, err, "[hidden] EOF")
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
