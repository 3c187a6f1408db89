package safe_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/safe"
)

func TestLineSpellsOutWhatATerminalWouldObey(t *testing.T) {
	assert.Equal(t, `\x1b[2J\n\u202e列車`+"\ufffd", safe.Line("\x1b[2J\n\u202e列車\xff"))
}

func TestReadFileHasALimit(t *testing.T) {
	files := fstest.MapFS{"f": {Data: []byte("new")}}
	content, err := safe.ReadFile(files, "f", 3)
	require.NoError(t, err)
	assert.Equal(t, "new", string(content))
	_, err = safe.ReadFile(files, "f", 2)
	assert.ErrorContains(t, err, "limit")
}

func TestReadTextTakesFilesAsEditorsSaveThem(t *testing.T) {
	read := func(content string) (string, error) {
		return safe.ReadText(fstest.MapFS{"f": {Data: []byte(content)}}, "f", 100)
	}
	for _, saved := range []string{"é\nb", "\ufeffé\r\nb", "é\rb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00\n\x00b"} {
		text, err := read(saved)
		require.NoError(t, err)
		assert.Equal(t, "é\nb", text)
	}
	for _, saved := range []string{"a\r\ncaf\xe9", "\ufeffa\n\xe9", "a\n\x00b\x00"} {
		_, err := read(saved)
		assert.ErrorContains(t, err, "f: line 2 is neither UTF-8")
	}
}

func TestMarkdownFormatsNothing(t *testing.T) {
	assert.Equal(t, `tick_gap \_\_a\_ \| &lt;b&gt; \[x\](y) @&#8203;all \#1\\n`, safe.Markdown("tick_gap __a_ | <b> [x](y) @all #1\n"))
}
