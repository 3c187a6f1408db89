package botset

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

func atSecond(n int) time.Time { return time.Unix(int64(n), 0).UTC() }

func TestAnAbsenceEndsWithItsLastBotAndNotIfThatGivesUp(t *testing.T) {
	var a absences
	var ada, bob int
	assert.True(t, a.gone(atSecond(1), "", &ada))
	assert.False(t, a.gone(atSecond(2), "", &bob))
	a.back(atSecond(3))
	assert.False(t, a.gone(atSecond(3), "", &bob))
	a.back(atSecond(3))
	assert.Nil(t, a.latest().To)
	a.back(atSecond(4))
	assert.True(t, a.gone(atSecond(5), reconcile.KindStall, &ada))
	assert.InDelta(t, 1, a.all(atSecond(6))[1].Seconds, 0)
	a.giveUp(atSecond(7))
	a.setRecording(atSecond(1), "first")
	assert.Equal(t, []result.Absence{
		{From: atSecond(1), To: new(atSecond(4)), Seconds: 3, Bots: 2, Recording: "first"},
		{From: atSecond(5), Seconds: 2, Bots: 1, HungUp: reconcile.KindStall},
	}, a.all(atSecond(9)))
}

func TestOnlyTheNewestAbsencesAreKept(t *testing.T) {
	var a absences
	for i := range maxAbsences + 2 {
		a.gone(atSecond(i), "", new(0))
		a.back(atSecond(i))
	}
	assert.Len(t, a.list, maxAbsences)
	assert.Equal(t, 2, a.omitted)
	assert.Equal(t, atSecond(2), a.list[0].From)
}
