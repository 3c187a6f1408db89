package text_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/base/text"
)

func TestLineSpellsOutWhatATerminalWouldObey(t *testing.T) {
	assert.Equal(t, `\x1b[2J\n\u202e列車`+"\ufffd", text.Line("\x1b[2J\n\u202e列車\xff"))
}

func TestMarkdownFormatsNothing(t *testing.T) {
	assert.Equal(t, `tick_gap \_\_a\_ \| &lt;b&gt; \[x\](y) @&#8203;all \#1\\n`,
		text.Markdown("tick_gap __a_ | <b> [x](y) @all #1\n"))
}
