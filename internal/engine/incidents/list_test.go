package incidents

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/reconcile"
)

func TestASearchWaitsForOtherBotsButNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, err := recorder.New(recorder.Config{})
		require.NoError(t, err)
		defer func() { require.NoError(t, files.Close()) }()
		announced := make(chan result.Incident, 1)
		l := New(Config{Recorder: files, OnIncident: func(i result.Incident) { announced <- i }})
		failing := l.Bot(0, "bot-0", files.Attach(0, new(client.Options)), nil)
		other := l.Bot(1, "bot-1", nil, nil)
		failing.Loaded(0)
		other.Loaded(0)
		fail := func(tick uint32) {
			seen := &reconcile.Incident{Kind: reconcile.KindMismatch, LastGoodTick: tick - 4, FirstBadTick: tick}
			seen.Symptom.InSnapshot = tick > 100 // or it would be the first incident again
			failing.Report(incident.Report{Incident: seen})
			l.Settle()
		}

		fail(100)
		assert.Empty(t, announced)
		other.Verified(100)
		l.Settle()
		require.Len(t, announced, 1)
		assert.Equal(t, &reconcile.Others{Verified: true}, (<-announced).Others)

		start := time.Now()
		fail(200)
		assert.Nil(t, (<-announced).Others)
		assert.InDelta(t, othersPatience, time.Since(start), float64(2*othersPoll))
		l.Close()
	})
}
