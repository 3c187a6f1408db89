package userfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/base/userfile"
)

func hold(t *testing.T, folder userfile.Folder) *userfile.Plan {
	plan, err := userfile.Open(userfile.Request{Folder: folder})
	require.NoError(t, err)
	t.Cleanup(plan.Close)
	return plan
}

func leavePass(t *testing.T, dir string) string {
	path := filepath.Join(dir, "summary.json")
	require.NoError(t, userfile.Write(path, []byte(`{"format": 1, "verdict": "pass"}`)))
	return path
}

func TestOnlyWorkersShareAFolder(t *testing.T) {
	dir := t.TempDir()
	first, second := hold(t, userfile.WorkersFolder("--out", dir)), hold(t, userfile.WorkersFolder("--out", dir))
	first.Close()
	_, err := userfile.Open(userfile.Request{Folder: userfile.RunFolder("--out", dir)})
	require.ErrorContains(t, err, "another trainbot is writing")

	second.Close()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)

	hold(t, userfile.RunFolder("--out", dir))
	_, err = userfile.Open(userfile.Request{Folder: userfile.WorkersFolder("--out", dir)})
	assert.ErrorContains(t, err, "another trainbot is writing")
}

func TestAWorkerSetsAsideOnlyWhatEndedWorkersLeft(t *testing.T) {
	dir := t.TempDir()
	running, ended := userfile.WorkerFolder("--out", dir, 0), userfile.WorkerFolder("--out", dir, 1)
	hold(t, running)
	current, old := leavePass(t, running.Path), leavePass(t, ended.Path)

	hold(t, userfile.WorkersFolder("--out", dir))
	assert.FileExists(t, current)
	assert.NoFileExists(t, old)
	assert.FileExists(t, filepath.Join(ended.Path, "earlier", "1", "summary.json"))
}

func TestALooseFileCannotTakeARunningRunsName(t *testing.T) {
	dir := t.TempDir()
	run := hold(t, userfile.RunFolder("--out", dir))
	path := leavePass(t, dir)
	openAs := func(path string) error {
		plan, err := userfile.Open(userfile.Request{
			Files: []userfile.Output{{Flag: "--json", Path: path, Kind: userfile.Summary}},
		})
		plan.Close()
		return err
	}
	require.ErrorContains(t, openAs(path), "another trainbot is writing")
	assert.FileExists(t, path)
	require.NoError(t, openAs(filepath.Join(dir, "other.json")))

	run.Close()
	assert.NoError(t, openAs(path))
}
