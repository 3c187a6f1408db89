package main

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

func trafficOf(rows []result.Traffic, tag string) result.Traffic {
	if i := slices.IndexFunc(rows, func(row result.Traffic) bool { return row.Tag == tag }); i >= 0 {
		return rows[i]
	}
	return result.Traffic{}
}

func TestThePlayerProfileIsAnnouncedAndReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, out := serve(t, refserver.Config{World: world.Config{Trains: 2, Blocks: 500}}, 100, anyPort), t.TempDir()
		o := summarised(t, "load %s --bots 2 --ticks 100 --profile player --out %s", s.ws, out).requirePass(t)
		assert.True(t, strings.HasPrefix(o.stderr, "warning: --profile player puts"), o.stderr)
		assert.EqualValues(t, 2, o.PlayerLoad.Joins.Complete)
		assert.Positive(t, trafficOf(o.PlayerLoad.Received, protocol.BlockStatesTag).Bytes)
		assert.Regexp(t, `(?m)^va:getWorldData +2 .* ms$`, o.stderr)
		page, err := os.ReadFile(filepath.Join(out, "report.html"))
		require.NoError(t, err)
		assert.Contains(t, string(page), "<td>block_states</td>")

		assert.Nil(t, summarised(t, "load %s --bots 1 --ticks 10", s.ws).requirePass(t).PlayerLoad,
			"a watcher is the default")
	})
}

const loggedMove = "\x93\xb3va:playerCoordinate\x02\x93\x00\x00\x00"

// packetLog has one player send a request on each tick.
func packetLog(packets ...string) []byte {
	const packetKind, player = 1, 3
	log := []byte("LTKP\x01\x00\x00\x00")
	for tick, packet := range packets {
		log = append(binary.LittleEndian.AppendUint64(log, uint64(700+tick)), packetKind)
		log = binary.LittleEndian.AppendUint32(log, player)
		log = append(binary.LittleEndian.AppendUint32(log, uint32(len(packet))), packet...)
	}
	return log
}

func TestTheReferenceServerTakesALogOfMiningAndCrafting(t *testing.T) {
	const mining, crafting = "\x94\xa9va:mining\x01\x00\x07", "\x93\xb0va:oneClickCraft\x02\xa4guid"
	file := filepath.Join(t.TempDir(), "packets_700.bin")
	require.NoError(t, os.WriteFile(file, packetLog(mining, crafting), 0o600))
	o := simulated(t, "load --bots 2 --ticks 55 --tps 50 --wire ws --players %s", file).requirePass(t)
	assert.Equal(t, result.PacketReplay{Players: 1, Logged: 2, Sent: 12}, *o.PlayerLoad.Replay)
}

func TestAPacketLogReplaysOnBothWires(t *testing.T) {
	log := packetLog("\x93\xb3va:initialHandshake\x01\xa7steam:1", loggedMove,
		"\x94\xadva:rideAction\x03\x01\xc0", "\x93\xb1va:removeTrainCar\x04\x01")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "packets_700.bin"), append(log, 1, 2), 0o600))
	for _, wire := range []string{"ws", "tcp"} {
		// The loop is one second, so 55 ticks hold three of them.
		o := simulated(t, "load --bots 2 --ticks 55 --tps 50 --wire %s --players %s", wire, dir).requirePass(t)
		assert.Equal(t, result.PacketReplay{Players: 1, Logged: 3, Sent: 18, Refused: 12}, *o.PlayerLoad.Replay)
		assert.EqualValues(t, 2, trafficOf(o.PlayerLoad.Sent, "va:initialHandshake").Count)
		assert.Contains(t, o.stderr, "is cut off at byte")
		assert.Contains(t, o.stderr, "18 requests sent, 12 refused")
	}
	o := trainbot(t, "load --players %s", trainDataFile(t))
	assert.Equal(t, 2, o.code)
	assert.Contains(t, o.stderr, "is not a packet log")
}

func TestBuildingStepsTakeTheirIDsFromTheModFolder(t *testing.T) {
	mods := t.TempDir()
	folder := filepath.Join(mods, "vanilla", "master")
	require.NoError(t, os.CopyFS(folder, world.MasterFolder()))
	edit := func(name, from, to string) {
		content, err := os.ReadFile(filepath.Join(folder, name))
		require.NoError(t, err)
		require.NoError(t,
			os.WriteFile(filepath.Join(folder, name), []byte(strings.Replace(string(content), from, to, 1)), 0o600))
	}
	edit("blocks.json", `"Station"`, `"駅"`)
	edit("train.json", `"Loco"`, `"蒸気機関車"`)
	const play = "play build-a-loop --wire tcp --train-data %s --var station=駅 --var car=蒸気機関車"
	summarised(t, play, mods).requirePass(t)

	edit("items.json", `"sortPriority": 10`, `"sortPriority": 30`)
	assert.Equal(t, "refused: locked", summarised(t, play, mods).Scenarios[0].Failures[0].Message,
		"the items have other ids now")

	require.NoError(t, os.Remove(filepath.Join(folder, "items.json")))
	assert.Contains(t, summarised(t, play, mods).Scenarios[0].Failures[0].Message, "has no items.json")
}
