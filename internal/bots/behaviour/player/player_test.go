package player_test

import (
	"bytes"
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour/player"
	"example.com/trainbot/internal/bots/behaviour/playerload"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// lossy is a connection that loses the requests that have some text in them, and puts other keys into some replies.
type lossy struct {
	wire.Conn
	loses   string
	replies map[string][]any
}

func (c lossy) ReadFrame() ([]byte, error) {
	frame, err := c.Conn.ReadFrame()
	if envelope, _ := protocol.MessagePack.Decode(frame, nil); c.replies[envelope.Tag()] != nil {
		return msgp.AppendIntf(nil, append([]any{envelope.Tag(), envelope.ID}, c.replies[envelope.Tag()]...))
	}
	return frame, err
}

func (c lossy) WriteFrame(frame []byte) error {
	if c.loses != "" && bytes.Contains(frame, []byte(c.loses)) {
		return nil
	}
	return c.Conn.WriteFrame(frame)
}

// play runs one player in virtual time, against a reference server behind such a connection.
func play(t *testing.T, blocks int, conn lossy, during func(*client.Bot)) (load *result.PlayerLoad,
	warnings []string) {
	synctest.Test(t, func(t *testing.T) {
		s, err := refserver.New(refserver.Config{World: world.Config{Preset: "empty", Blocks: blocks}})
		require.NoError(t, err)
		serving, stop := context.WithCancel(t.Context())
		var ticking sync.WaitGroup
		ticking.Go(func() { s.Run(serving, protocol.TicksPerSecond) })
		options := client.Options{
			TrainData: world.TrainData(),
			Dial: func(context.Context, wire.Address) (wire.Conn, error) {
				near, far := fixture.Pipe(protocol.MessagePack, 1<<15, 1<<15)
				s.Accept(far)
				conn.Conn = near
				return conn, nil
			},
			OnEvent: func(event client.Event) {
				if warning, ok := event.(client.Warning); ok {
					warnings = append(warnings, warning.Text)
				}
			},
		}
		measured := new(playerload.Collector)
		measured.Behaviour(0, &options)
		ended := player.Profile{TakeTurns: true}.Behaviour(measured)(0, &options)
		bot, err := client.Connect(t.Context(), "tcp://127.0.0.1:1", options)
		require.NoError(t, err)
		during(bot)
		bot.Close()
		ended()
		stop()
		ticking.Wait()
		require.NoError(t, s.Close())
		assert.Zero(t, bot.Stats().Incidents)
		load = measured.Result()
	})
	return load, warnings
}

func counts(rows []result.Traffic) map[string]int {
	byTag := map[string]int{}
	for _, row := range rows {
		byTag[row.Tag] = int(row.Count)
	}
	return byTag
}

func TestAPlayerSendsAPlayersRequestsAtAPlayersRates(t *testing.T) {
	load, warnings := play(t, 5000, lossy{}, func(bot *client.Bot) {
		time.Sleep(10 * time.Second)
		bot.Leave()
		time.Sleep(150 * time.Millisecond) // or the server may still hold the identity, and refuse one handshake
		bot.Rejoin()
		time.Sleep(10 * time.Second)
	})
	assert.Empty(t, warnings)
	sent := counts(load.Sent)
	assert.InDelta(t, 193, sent["va:playerCoordinate"], 4, "ten a second, but for the two joins")
	delete(sent, "va:playerCoordinate")
	assert.Equal(t, map[string]int{
		"va:initialHandshake": 2, "va:mapObjectInfo": 2, "va:getWorldData": 2, "va:playerInvRequest": 2,
		"va:getGameUnlockState": 2,
		"va:getChallengeInfo":   2, "va:getPlayedSkitIds": 2, "va:getResearchInfo": 2, "va:requestBlockState": 2 * 5000,
		"va:mapData": 2 + 8, // the terrain is cached for the second join
	}, sent)

	phases := map[string]int64{}
	for _, phase := range load.Joins.Phases {
		phases[phase.Name] = phase.Count
	}
	assert.Equal(t, map[string]int64{"handshake": 2, "queries": 2, "terrain": 1, "block_states": 2, "total": 2}, phases)
	assert.InDelta(t, 8*50, load.Joins.Phases[2].Max, 1, "each chunk takes a tick")

	// A state takes 190 bytes or so. Each tick has 97 that changed, and each join brings them all.
	states := load.Received[0]
	assert.Equal(t, protocol.BlockStatesTag, states.Tag)
	assert.InEpsilon(t, 190*(400*97+2*5000), states.Bytes, 0.03)
	assert.InDelta(t, 20, states.PerBotSecond, 0.5)
}

func TestAJoinThatLacksAReplyIsNotCalledComplete(t *testing.T) {
	load, warnings := play(t, 10, lossy{loses: "va:mapData"}, func(*client.Bot) { time.Sleep(35 * time.Second) })
	assert.Equal(t, [3]int64{1, 0, 1}, [3]int64{load.Joins.Started, load.Joins.Complete, load.Joins.Failed})
	sent := counts(load.Sent)
	assert.Equal(t, 3, sent["va:mapData"])
	assert.Equal(t, 10, sent["va:requestBlockState"])
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[1], "lighter than a player's: va:mapData: the server did not reply in time")
}

func TestAJoinDoesTheWorkThatTheGamesRepliesGiveItOrSaysWhyNot(t *testing.T) {
	none := []any{}
	layout := func(terrain ...any) map[string][]any {
		return map[string][]any{"va:mapData": append([]any{[]any{0, 0, 0}, none, none}, terrain...)}
	}
	for _, c := range []struct {
		replies          map[string][]any
		chunks, complete int
		warning          string
	}{
		{layout([]any{"generated", "world", 1025, 1, 3, "hash", 196}), 3, 1, ""},
		{layout("generated", "world", 1025, 1, 3, "hash"), 3, 1, ""},
		{layout([]any{"template", "world", 0, 0, 0, ""}), 0, 1, "fetched no terrain"},
		{layout(), 0, 0, "does not say how many chunks"},
		{map[string][]any{"va:getWorldData": {nil}}, 8, 1, "asked for no block state"},
	} {
		load, warnings := play(t, 10, lossy{replies: c.replies}, func(*client.Bot) { time.Sleep(2 * time.Second) })
		assert.Equal(t, 1+c.chunks, counts(load.Sent)["va:mapData"])
		assert.EqualValues(t, c.complete, load.Joins.Complete)
		if c.warning == "" {
			assert.Empty(t, warnings)
		} else if assert.Len(t, warnings, 1) {
			assert.Contains(t, warnings[0], c.warning)
		}
	}
}
