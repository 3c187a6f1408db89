package locust_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/jobs/locust"
)

func TestASealHidesItsContentAndShowsAChange(t *testing.T) {
	t.Parallel()
	const key = locust.Key("a key")
	first, err := key.Seal([]byte("open sesame"))
	require.NoError(t, err)
	second, err := key.Seal([]byte("open sesame"))
	require.NoError(t, err)
	assert.NotEqual(t, first[:24], second[:24], "each has its own salt")

	prefix, encoded, _ := strings.Cut(first, ":")
	raw, err := base64.StdEncoding.DecodeString(encoded)
	require.NoError(t, err)
	assert.NotContains(t, string(raw), "sesame")
	raw[len(raw)/2] ^= 1
	for _, changed := range []string{base64.StdEncoding.EncodeToString(raw), encoded[:24], "AAAA", "?"} {
		_, err := key.Open(prefix + ":" + changed)
		assert.ErrorContains(t, err, "the job is damaged")
	}
}
