package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNumbersReadAsPeopleWriteThem(t *testing.T) {
	assert.Equal(t, "1,234,567", Grouped(1234567))
	assert.Equal(t, []string{"0 bots", "1 bot"}, []string{Plural(0, "bot"), Plural(1, "bot")})
	figures := map[float64]string{0: "0", 0.0123: "0.012", 1.234: "1.23", 51.26: "51.3", 1999.6: "2,000"}
	for value, want := range figures {
		assert.Equal(t, want, Figure(value))
	}
}
