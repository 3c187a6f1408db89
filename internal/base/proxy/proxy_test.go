package proxy

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLowerCaseVariablesWin(t *testing.T) {
	t.Setenv("NO_PROXY", "*")
	t.Setenv("no_proxy", "exempt.test")
	for scheme, variable := range map[string]string{"ws": "http_proxy", "wss": "https_proxy", "tcp": "all_proxy"} {
		t.Setenv(strings.ToUpper(variable), "upper.test:1")
		t.Setenv(variable, "lower.test:2")
		via, err := For(&url.URL{Scheme: scheme, Host: "game.test:80"})
		require.NoError(t, err)
		require.NotNil(t, via)
		assert.Equal(t, "http://lower.test:2 (from "+variable+")", via.String())

		via, err = For(&url.URL{Scheme: scheme, Host: "exempt.test:80"})
		require.NoError(t, err)
		assert.Nil(t, via)
	}
}
