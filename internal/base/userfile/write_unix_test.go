//go:build unix

package userfile_test

import (
	"io/fs"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/base/userfile"
)

const summary = `{"format": 1, "verdict": "pass"}`

func textOf(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestFilesFollowTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	for _, umask := range []fs.FileMode{0o077, 0o002} {
		t.Chdir(t.TempDir())
		syscall.Umask(int(umask))
		require.NoError(t, userfile.Write("a/report", nil))
		_, err := userfile.WriteNumbered("b", "incident-", "", nil)
		require.NoError(t, err)
		for path, full := range map[string]fs.FileMode{"a": 0o777, "a/report": 0o666, "b/incident-1": 0o666} {
			info, err := os.Stat(path)
			require.NoError(t, err)
			assert.Equal(t, full&^umask, info.Mode().Perm(), path)
		}
	}
}

func TestWriteReplacesInOneStepAndLeavesNoDraft(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, userfile.Write("new/file", []byte("old")))
	require.NoError(t, os.Link("new/file", "held"))
	require.NoError(t, userfile.Write("new/file", []byte("new")))
	assert.Equal(t, "new", textOf(t, "new/file"))
	assert.Equal(t, "old", textOf(t, "held"))
	entries, _ := os.ReadDir("new")
	assert.Len(t, entries, 1)
}

func TestALinkedReportIsKeptAndTheLinkStays(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, userfile.Write("site/latest.json", []byte(summary)))
	require.NoError(t, os.MkdirAll("r/earlier/7", 0o700))
	require.NoError(t, os.Symlink("../site/latest.json", "r/summary.json"))
	plan, err := userfile.Open(userfile.Request{Folder: userfile.RunFolder("--out", "r")})
	require.NoError(t, err)
	defer plan.Close()
	assert.Equal(t, summary, textOf(t, "r/earlier/8/summary.json"))
	assert.NoFileExists(t, "site/latest.json")
	require.NoError(t, userfile.Summary.Write("r/summary.json", []byte("new")))
	assert.Equal(t, "new", textOf(t, "site/latest.json"))
}

func TestSaveKeepsWhatAppearedDuringTheRun(t *testing.T) {
	t.Chdir(t.TempDir())
	output := userfile.Output{Path: "s.json", Kind: userfile.Summary}
	require.NoError(t, userfile.Write("s.json", []byte(summary)))
	require.NoError(t, output.Save([]byte("mine")))
	assert.Equal(t, summary, textOf(t, "s.json.earlier-1"))
	assert.ErrorContains(t, output.Save([]byte(summary)), "s.json exists")
	assert.Equal(t, "mine", textOf(t, "s.json"))
}
