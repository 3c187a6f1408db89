package recorder_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/observe/recorder"
	"example.com/trainbot/recording"
)

func TestAStoreIsCappedAndOverwritesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	earlier, err := (&recorder.Store{Dir: dir}).Save([]byte("earlier"))
	require.NoError(t, err)
	store := recorder.Store{Dir: dir}
	for range recorder.MaxIncidentFiles {
		_, err := store.Save([]byte("later"))
		require.NoError(t, err)
	}
	_, err = store.Save(nil)
	assert.ErrorContains(t, err, "at most 20 files")
	content, _ := os.ReadFile(earlier)
	assert.Equal(t, "earlier", string(content))
	_, err = recorder.Create(earlier, recording.Header{})
	assert.ErrorContains(t, err, "never overwritten")
}
