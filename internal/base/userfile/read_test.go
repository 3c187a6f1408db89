package userfile_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/base/userfile"
)

func TestReadFileHasALimit(t *testing.T) {
	files := fstest.MapFS{"f": {Data: []byte("new")}}
	content, err := userfile.ReadFile(files, "f", 3)
	require.NoError(t, err)
	assert.Equal(t, "new", string(content))
	_, err = userfile.ReadFile(files, "f", 2)
	assert.ErrorContains(t, err, "limit")
}

func TestReadTextTakesFilesAsEditorsSaveThem(t *testing.T) {
	read := func(content string) (string, error) {
		return userfile.ReadText(fstest.MapFS{"f": {Data: []byte(content)}}, "f", 100)
	}
	for _, saved := range []string{"é\nb", "\ufeffé\r\nb", "é\rb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00",
		"\xfe\xff\x00\xe9\x00\n\x00b"} {
		text, err := read(saved)
		require.NoError(t, err)
		assert.Equal(t, "é\nb", text)
	}
	for _, saved := range []string{"a\r\ncaf\xe9", "\ufeffa\n\xe9", "a\n\x00b\x00"} {
		_, err := read(saved)
		assert.ErrorContains(t, err, "f: line 2 is neither UTF-8")
	}
}
