package live

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALineAfterCloseIsDropped(t *testing.T) {
	var out strings.Builder
	console := NewConsole(&out)
	console.Log("early")
	console.Close()
	console.Log("late")
	assert.Equal(t, "early\n", out.String())
}
