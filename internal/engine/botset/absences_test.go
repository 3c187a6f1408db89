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
	assert.True(t, a.gone(atSecond(1), "", 0))
	assert.False(t, a.gone(atSecond(2), "", 0))
	a.back(atSecond(3))
	assert.Nil(t, a.latest().To)
	a.back(atSecond(4))
	assert.True(t, a.gone(atSecond(5), reconcile.KindStall, 1))
	assert.InDelta(t, 1, a.all(atSecond(6))[1].Seconds, 0)
	a.giveUp(atSecond(7))
	a.setRecording(atSecond(1), "first")
	assert.Equal(t, []result.Absence{
		{From: atSecond(1), To: new(atSecond(4)), Seconds: 3, Bots: 2, Recording: "first"},
		{From: atSecond(5), Seconds: 2, Bots: 1, HungUp: reconcile.KindStall},
	}, a.all(atSecond(9)))
}

func TestABotThatSleepsThroughARestartDoesNotMakeTwoAbsencesOne(t *testing.T) {
	var a absences
	a.gone(atSecond(1), "", 0)
	a.gone(atSecond(1), "", 0)
	backFrom := a.back(atSecond(2))
	assert.True(t, a.gone(atSecond(5), "", backFrom))
	a.back(atSecond(6))
	a.back(atSecond(7))
	assert.Equal(t, []result.Absence{
		{From: atSecond(1), To: new(atSecond(2)), Seconds: 1, Bots: 2},
		{From: atSecond(5), To: new(atSecond(7)), Seconds: 2, Bots: 2},
	}, a.all(atSecond(9)))
	assert.Equal(t, atSecond(1), a.since)
}

func TestOnlyTheNewestAbsencesAreKept(t *testing.T) {
	var a absences
	for i := range maxAbsences + 2 {
		a.gone(atSecond(i), "", i)
		a.back(atSecond(i))
	}
	assert.Len(t, a.list, maxAbsences)
	assert.Equal(t, 2, a.omitted)
	assert.Equal(t, atSecond(2), a.list[0].From)
}
