package stepper_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/engine/stepper"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
)

func TestEachStepWaitsForTheBotAndItsBackoffCountsTicks(t *testing.T) {
	s, err := stepper.New(refserver.Config{World: world.Config{Preset: "loop", Trains: 1}})
	require.NoError(t, err)
	defer func() { require.NoError(t, s.Server.Close()) }()
	url, err := s.Server.Listen("ws://127.0.0.1:0")
	require.NoError(t, err)
	options := client.Options{Name: "ada", StallAfter: time.Hour}
	s.Add(&options, client.GroupOptions{})
	bot, err := client.Start(url, options)
	require.NoError(t, err)
	defer bot.Close()
	step := func() {
		require.NoError(t, s.Tick(t.Context()))
		require.NoError(t, s.Serve(t.Context()))
	}

	require.NoError(t, s.Serve(t.Context()))
	for tick := range 10 {
		require.EqualValues(t, tick, bot.Stats().Ticks)
		step()
	}

	bot.Drop()
	require.NoError(t, s.Serve(t.Context()))
	assert.Equal(t, client.StateConnecting, bot.State(), "no time passes without a tick")
	for range 6 { // the first backoff is under 250 ms
		step()
	}
	assert.EqualValues(t, 1, bot.Stats().Reconnects)
	assert.False(t, s.AllEnded())
	bot.Close()
	assert.True(t, s.AllEnded())
}
