package recording_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/recording"
)

func TestAStoreIsCappedAndOverwritesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	earlier, err := (&recording.Store{Dir: dir}).Save([]byte("earlier"))
	require.NoError(t, err)
	store := recording.Store{Dir: dir}
	for range recording.MaxIncidentFiles {
		_, err := store.Save([]byte("later"))
		require.NoError(t, err)
	}
	_, err = store.Save(nil)
	assert.ErrorContains(t, err, "at most 20 files")
	content, _ := os.ReadFile(earlier)
	assert.Equal(t, "earlier", string(content))
	_, err = recording.Create(earlier, recording.Header{})
	assert.ErrorContains(t, err, "never overwritten")
}
