package viewer_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture/recorded"
)

// This times what a user waits for: from opening the file, or asking for a tick, until the browser has drawn it.
func BenchmarkAnHourOf500TrainsInTheBrowser(b *testing.B) {
	chromium.connect(b)
	path := recorded.Hour(b)
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			require.Equal(b, "0", chromium.open(b, served(b, path)).tick())
		}
	})
	b.Run("seek", func(b *testing.B) {
		page, random := chromium.open(b, served(b, path)), rand.New(rand.NewPCG(1, 1))
		for b.Loop() {
			tick := strconv.Itoa(random.IntN(recorded.HourTicks))
			page.choose("#tick", tick)
			require.Equal(b, tick, page.evaluate(`document.querySelector("#timeline").ariaValueNow`))
		}
	})
}
