package secret_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/trainbot/internal/base/secret"
)

func TestHide(t *testing.T) {
	secret.Forget(t)
	u, err := url.Parse("ws://anna:open%20sesame@localhost/?v=1&pin=123&debug=true&ticket=a%2Bb%2Fc%3D&t={token}")
	require.NoError(t, err)
	secret.AddSent(secret.OfURL(u)...)
	secret.AddSent(secret.OfHeader(http.Header{
		"Authorization":       {"Bearer eyJhbGciOi.payload-of-a-token.signature"},
		"Proxy-Authorization": {"Basic Ym9iOnMzY3JldA=="},
		"Cookie":              {`theme=dark; sid="k9x2m"`},
		"X-Key":               {`<a&"b">`, "größe/7"},
		"Host":                {"lobby.test"},
	})...)
	for text, want := range map[string]string{
		"no Bearer token for lobby.test":                "no Bearer token for lobby.test",
		"eyJhbGciOi.payload-of-a-token.signature ended": "[hidden] ended",
		"bad token eyJhbGciOi.pa... ...n.signature":     "bad token [hidden]... ...[hidden]",
		`a+b/c= a%2Bb%2Fc%3D a%2bb%2fc%3d a+b\/c=`:      "[hidden] [hidden] [hidden] [hidden]",
		"anna/open+sesame YW5uYTpvcGVuIHNlc2FtZQ==":     "[hidden]/[hidden] [hidden]",
		"s3cret and sid%3Dk9x2m":                        "[hidden] and sid%3D[hidden]",
		`&lt;a&amp;&#34;b&#34;&gt; <a&\"b\">`:           "[hidden] [hidden]",
		`\u003ca\u0026\"b\"\u003e gr\u00f6\u00dfe\/7`:   "[hidden] [hidden]",
		"version 1 is true at tick 123 for pin=123":     "version 1 is true at tick 123 for [hidden]",
		"darkness, and nothing fills {token}":           "darkness, and nothing fills {token}",
	} {
		assert.Equal(t, want, secret.Hide(text))
	}
}

func TestNoSecretOutlivesHideOrBlank(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		secret.Forget(t)
		token := rapid.StringMatching(`[A-Z0-9+/=_]{4,200}`).Draw(r, "token")
		text := strings.Repeat(rapid.String().Draw(r, "around")+" "+token+" ", 3)
		secret.Add(token)
		assert.NotContains(r, secret.Hide(text), " "+token+" ")
		blanked := secret.Blank([]byte(text), "")
		assert.NotContains(r, string(blanked), token)
		assert.Len(r, blanked, len(text))
	})
}

func TestBlankLeavesTheLengthBeforeAToken(t *testing.T) {
	secret.Forget(t)
	token := strings.Repeat("k7", 16)
	secret.AddSent(secret.OfHeaderLine("X-Key: key " + token)...)
	assert.Equal(t, "\x78\x20"+strings.Repeat("*", 32), string(secret.Blank([]byte("\x78\x20"+token), "")))
}

func TestAHiddenErrorKeepsItsCause(t *testing.T) {
	secret.Forget(t)
	secret.Add("unexpected")
	err := secret.HideIn(io.ErrUnexpectedEOF)
	require.EqualError(t, err, "[hidden] EOF")
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestATypedURLIsHiddenAsItWasTyped(t *testing.T) {
	for typed, want := range map[string]string{
		"--server=ws://game/play?user=bob@corp.example&key=k3y-1": "--server=ws://game/play?user=[hidden]&key=[hidden]",
		"wss://me:p%61ss@game/#fragment":                          "wss://[hidden]@game/#[hidden]",
		"ws://me:pa/ss@game":                                      "ws://[hidden]",
		"game:8080/?key=k3y-1":                                    "game:8080/?key=[hidden]",
		"tcp://game:11564":                                        "tcp://game:11564",
	} {
		secret.Forget(t)
		secret.Add(secret.OfTyped(typed)...)
		assert.Equal(t, want, secret.Hide(typed))
	}
}

func TestACommandIsShownAsItsProgram(t *testing.T) {
	for command, want := range map[string]string{
		"./server -p pass":            "./server",
		`A='b c' D=e\ f "my srv" x`:   "my srv",
		"A=b; node server.js":         "node",
		"PASS=$(echo pass word) srv":  "",
		"PASS='never closed word srv": "",
		"A=b # pass":                  "",
	} {
		assert.Equal(t, want, secret.Program(command), command)
	}
}

func TestTheWordsOfACommandAreSecret(t *testing.T) {
	secret.Forget(t)
	t.Setenv("VAULT", "from-outside")
	secret.Add(secret.OfCommand(`A="two words" ./server --port 8080 --key=k3y-1 -pk3y-2 -u bob:k3y-3 ` +
		`-H 'X-Key: k3y-4' --db postgres://me:k3y-5@db/game --vault "$VAULT"; exit 7`)...)
	for _, text := range []string{"two words", "k3y-1", "k3y-2", "k3y-3", "k3y-4", "k3y-5", "from-outside"} {
		assert.Equal(t, secret.Mask, secret.Hide(text))
	}
	const harmless = "./server: --port 8080 is taken, exit 7"
	assert.Equal(t, harmless, secret.Hide(harmless))
}

func BenchmarkHide(b *testing.B) {
	line := strings.Repeat("the gateway refused eyJhbGciOiJIUzI1NiJ9.of-a-stranger. ", 20)
	for _, tokens := range []int{1, 10_000} {
		b.Run(fmt.Sprint(tokens, " tokens"), func(b *testing.B) {
			secret.Forget(b)
			for i := range tokens {
				secret.AddSent(fmt.Sprintf("eyJhbGciOiJIUzI1NiJ9.%d.%x", i, uint64(i)*0x9e3779b97f4a7c15))
			}
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				secret.Hide(line)
			}
		})
	}
}
