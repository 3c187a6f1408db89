package locust

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheSettingsThatMayHoldASecretNeedAKey(t *testing.T) {
	job := Job{Flags: map[string][]string{}}
	for _, f := range jobFlags() {
		job.Flags[f.Name] = []string{"a=b"}
	}
	const want = "--ca --cert --credentials --header --key --local-ips --players --var"
	assert.Equal(t, want, strings.Join(job.secretParts(), " "))
}

func TestAJobsFilesKeepAnyPathThatTheMasterUsed(t *testing.T) {
	names := []string{"logs/a", "/logs/a", "../logs/a", "../../logs/a", "C:/logs/a", "./b"}
	sent := Files{}
	for _, name := range names {
		sent[name] = []byte(name)
	}
	files := sent.open()
	for _, name := range names {
		content, err := fs.ReadFile(files, name)
		require.NoError(t, err)
		assert.Equal(t, name, string(content))
	}
	entries, err := fs.ReadDir(files, "../logs/")
	require.NoError(t, err)
	require.Len(t, entries, 1)
	assert.Equal(t, "a", entries[0].Name())
	_, err = files.Open("pack_test.go")
	assert.ErrorIs(t, err, errNotSent)
}
