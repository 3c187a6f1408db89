package safe_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/safe"
)

func TestLineSpellsOutWhatATerminalWouldObey(t *testing.T) {
	assert.Equal(t, `\x1b[2J\n\u202e列車`+"\ufffd", safe.Line("\x1b[2J\n\u202e列車\xff"))
}

func TestWriteFileReplacesInOneStepAndLeavesNoDraft(t *testing.T) {
	dir := t.TempDir()
	path, held := filepath.Join(dir, "new", "file"), filepath.Join(dir, "held")
	require.NoError(t, safe.WriteFile(path, []byte("old")))
	require.NoError(t, os.Link(path, held))
	require.NoError(t, safe.WriteFile(path, []byte("new")))
	for name, want := range map[string]string{path: "new", held: "old"} {
		content, err := safe.ReadFile(safe.Disk{}, name, 3)
		require.NoError(t, err)
		assert.Equal(t, want, string(content))
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	assert.Len(t, entries, 1)
	_, err := safe.ReadFile(safe.Disk{}, path, 2)
	assert.ErrorContains(t, err, "limit")
}
