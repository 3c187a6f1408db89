package botset

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/result"
)

func atSecond(n int) time.Time { return time.Unix(int64(n), 0).UTC() }

func TestAnAbsenceEndsWithItsLastBotAndNotIfThatGivesUp(t *testing.T) {
	var a absences
	assert.True(t, a.gone(atSecond(1)))
	assert.False(t, a.gone(atSecond(2)))
	a.back(atSecond(3))
	assert.Nil(t, a.latest().To)
	a.back(atSecond(4))
	assert.True(t, a.gone(atSecond(5)))
	a.giveUp()
	a.setRecording(atSecond(1), "first")
	assert.Equal(t, []result.Absence{
		{From: atSecond(1), To: new(atSecond(4)), Bots: 2, Recording: "first"},
		{From: atSecond(5), Bots: 1},
	}, a.list)
}

func TestOnlyTheNewestAbsencesAreKept(t *testing.T) {
	var a absences
	for i := range maxAbsences + 2 {
		a.gone(atSecond(i))
		a.back(atSecond(i))
	}
	assert.Len(t, a.list, maxAbsences)
	assert.Equal(t, 2, a.omitted)
	assert.Equal(t, atSecond(2), a.list[0].From)
}
