package report

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
)

// A field that a release wrote must keep its name and type.
func TestSavedSummariesOpenWhole(t *testing.T) {
	paths, err := filepath.Glob(fixture.Path("*/v*/*.summary.json"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		saved, err := os.ReadFile(path)
		require.NoError(t, err)
		decoder := json.NewDecoder(bytes.NewReader(saved))
		decoder.DisallowUnknownFields()
		var summary Summary
		require.NoError(t, decoder.Decode(&summary), path)
		assert.Equal(t, Format, summary.Format)
	}
}
