package userfile_test

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/base/userfile"
)

// A byte at a time, a search from the line's start after every read would go through half a terabyte.
func TestALongLineIsSearchedOnce(t *testing.T) {
	want := []string{"first", strings.Repeat("b", 1<<20), "last"}
	lines, err := userfile.NewLines(iotest.OneByteReader(strings.NewReader(strings.Join(want, "\r\n"))))
	require.NoError(t, err)
	for _, text := range want {
		line, err := lines.Next()
		require.NoError(t, err)
		assert.Equal(t, text, string(line))
	}
}
