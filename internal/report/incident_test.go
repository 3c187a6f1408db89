package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/reconcile"
)

func TestAListShowsOnlyWhatDiffers(t *testing.T) {
	local, server := sides(reconcile.Difference{Local: []byte(`[{"id":1},{"id":2,"weight":5}]`), Server: []byte(`[{"id":1},{"id":2,"weight":6}]`)})
	assert.Equal(t, []string{"[1] weight 5", "[1] weight 6"}, []string{local, server})
}
