package viewer

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/dev/fixture"
)

func TestAFileStaysOpenWhileItIsUsedAndOnlyAFewAreKept(t *testing.T) {
	l := library{open: map[int]*playback.Timeline{}}
	for range 2 * maxOpenFiles {
		l.inputs = append(l.inputs, playback.Input{Path: fixture.Path("recordings/v1/tiny.tbrec")})
	}
	var users sync.WaitGroup
	for i := range 3 * len(l.inputs) {
		users.Go(func() {
			assert.NoError(t, l.with(i%len(l.inputs), func(timeline *playback.Timeline) error {
				return timeline.Events(playback.Filter{Range: timeline.Ranges[0]}, func(*playback.Event) bool {
					return true
				})
			}))
		})
	}
	users.Wait()
	assert.Len(t, l.open, maxOpenFiles)
	assert.NoError(t, l.close())
}
