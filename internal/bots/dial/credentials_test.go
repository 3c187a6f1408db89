package dial

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/protocol/wire"
)

func saved(t *testing.T, content string) *File {
	path := filepath.Join(t.TempDir(), "users.csv")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	file, err := ReadFile(userfile.Disk{}, path)
	require.NoError(t, err)
	return file
}

func login(file *File) Config {
	return Config{URL: "ws://localhost/{user}", Header: http.Header{"Authorization": {"Bearer {API Token}"}},
		Credentials: file}
}

func TestCredentialsAsUsersSaveThem(t *testing.T) {
	for name, content := range map[string]string{
		"clean": "user,api token\nann,hunter2\nbob,\"a,b;c\"\n",
		"Excel": "\ufeffsep=;\r\nUser;API Token;;\r\nann;hunter2;;\r\n;;;\r\nbob;\"a,b;c\";;",
		"tabs":  "note\tapi token\tuser\r\thunter2\tann\rx\ta,b;c\tbob\r",
		"bars":  "user | api token\nann | hunter2\nbob | a,b;c\n",
		"typed": "\n user , api  token\n\n ann\u00a0, hunter2\u200b \nbob, \"a,b;c\"\n\n",
		"title and footer": "The \"staging\" users\nuser\n,\n\"user\",\"api token\"\n" +
			"ann,hunter2\nbob,\"a,b;c\"\nExported today\n",
		"two files joined": "user,api token\nann,hunter2\n\ufeffuser,api token\nbob,\"a,b;c\"\n",
	} {
		p, err := New(login(saved(t, content)))
		require.NoError(t, err, name)
		require.NoError(t, p.check(2), name)
		assert.Equal(t, []string{"hunter2", "ann"}, p.identity(0, "").cells, name)
		assert.Equal(t, []string{"a,b;c", "bob"}, p.identity(1, "").cells, name)
		assert.Error(t, p.check(3), name)
	}
}

func TestBadCredentialsNameTheCauseAndNoCell(t *testing.T) {
	const header = "user,api token\n"
	for content, cause := range map[string]string{
		"":                                                 "the file is empty",
		header + "ann,hunter2\n":                           "too few rows: 1 below its header, and the run needs 2",
		"ann,hunter2\nbob,hunter2\n":                       "no column is called api token",
		"user,api token,User\n":                            "line 1 has two columns called user",
		header + "ann,hunter2\n\nbob,\n":                   "line 4 has no api token",
		header + "ann,hunter2,x\n":                         "line 2 has 3 values, and the header 2",
		header + "ann,\"hunter2\nbob,x\n":                  "line 2 has a stray or unclosed quote",
		header + "ann,\"hunter2\nX-Evil: 1\"":              "line 2 has a line break",
		header + "ann,1.23457E+17\n":                       "a spreadsheet has rounded",
		header + "ann," + strings.Repeat("hunter2", 3000):  "longer than the limit of 16384 bytes",
		header + strings.Repeat(",", maxLineBytes+1) + "x": "line 2 is longer than the limit",
	} {
		p, err := New(login(saved(t, content)))
		if err == nil {
			err = p.check(2)
		}
		require.ErrorContains(t, err, cause)
		assert.Regexp(t, `^--credentials: .*users\.csv`, err.Error())
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestPlaceholders(t *testing.T) {
	const literal = `{"a":{"b":1}} {ABCDEF12-1111-2222-3333-444455556666}`
	p, err := New(Config{
		URL:         "http://{token}:x@shard{bot}.test/{ Name }/{token}?t={token}",
		Header:      http.Header{"X-Who": {"{bot} {name} {token}"}, "X-Literal": {literal}},
		Credentials: saved(t, "token\nfirst\na+b/c d&{bot}\n"),
	})
	require.NoError(t, err)
	assert.Equal(t, "ws://shard0.test/{%20Name%20}/{token}", p.URL())
	id := p.identity(1, "bot-1")
	assert.Equal(t, http.Header{"X-Who": {"1 bot-1 a+b/c d&{bot}"}, "X-Literal": {literal}}, p.dialer(id).Header)
	const escaped = "a%2Bb%2Fc%20d%26%7Bbot%7D"
	want, _ := wire.ParseAddress("ws://" + escaped + ":x@shard1.test/bot-1/" + escaped + "?t=" + escaped)
	got, err := p.address(id, wire.Address{})
	require.NoError(t, err)
	assert.Equal(t, want, got)

	p, err = New(Config{Header: http.Header{"X-Who": {"{name}"}}, Credentials: saved(t, "name\nann\n")})
	require.NoError(t, err)
	assert.Equal(t, "ann", p.dialer(p.identity(0, "bot-0")).Header.Get("X-Who"), "a column takes the place of {name}")
}

func TestAPlanThatCannotWorkIsRefused(t *testing.T) {
	file := saved(t, "token\nhunter2\n")
	for cause, config := range map[string]Config{
		"nothing fills {token}":      {URL: "ws://localhost?t={token}"},
		"{token} with single braces": {URL: "ws://localhost?t={{token}}", Credentials: file},
		"nothing uses this file":     {URL: "ws://localhost/{bot}", Credentials: file},
		"cannot stand in the URL's":  {URL: "ws://{token}.test", Credentials: file},
		"has no login":               {URL: "tcp://localhost/{token}", Credentials: file},
		"has no headers":             {URL: "tcp://localhost", Header: http.Header{"A": {"hunter2"}}},
		"Upgrade cannot be sent":     {Header: http.Header{"Upgrade": {"{token}"}}, Credentials: file},
		"has no scheme":              {URL: "localhost/{token}", Credentials: file},
	} {
		_, err := New(config)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
