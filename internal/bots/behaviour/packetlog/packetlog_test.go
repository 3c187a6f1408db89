package packetlog_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"example.com/trainbot/internal/bots/behaviour/packetlog"
)

// The kinds of record, as the game numbers them.
const packetKind, disconnectKind = 1, 2

var header = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, 0x504B544C), 1)

func record(tick uint64, kind byte, player uint32, packet []byte) []byte {
	out := binary.LittleEndian.AppendUint32(append(binary.LittleEndian.AppendUint64(nil, tick), kind), player)
	return append(binary.LittleEndian.AppendUint32(out, uint32(len(packet))), packet...)
}

func request(tick uint64, player uint32, tag string, fields ...any) []byte {
	packet, _ := msgp.AppendIntf(nil, append([]any{tag, 99}, fields...))
	return record(tick, packetKind, player, packet)
}

func read(name string, files map[string][]byte) (*packetlog.Log, error) {
	folder := fstest.MapFS{}
	for name, content := range files {
		folder[name] = &fstest.MapFile{Data: content}
	}
	return packetlog.Read(folder, name)
}

func listed(log *packetlog.Log) (lines []string) {
	for _, player := range log.Players {
		for _, r := range player.Requests {
			lines = append(lines, fmt.Sprintf("%d %s@%d", player.ID, r.Message.Tag(), r.Tick))
		}
	}
	return lines
}

func TestAFolderIsOneLogInTheOrderOfItsTicks(t *testing.T) {
	log, err := read("logs", map[string][]byte{
		"logs/packets_990.bin": slices.Concat(header, request(990, 0, "va:initialHandshake", "steam:1"),
			request(995, 7, "va:a"),
			request(995, 7, "va:initialHandshake", "steam:1"), record(996, disconnectKind, 7, nil),
			request(998, 3, "va:b")),
		"logs/PACKETS_1000.BIN":   slices.Concat(header, request(1010, 7, "va:c"), record(1011, 1, 7, []byte{0xc1})),
		"logs/packets_900000.bin": slices.Concat(header, request(900_000, 3, "va:d")),
		"logs/packets_900100.bin": nil,
		"logs/save.json":          []byte("{}"),
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"3 va:b@8", "3 va:d@22", "7 va:a@5", "7 va:c@20"}, listed(log))
	assert.EqualValues(t, 23, log.Ticks)
	assert.Len(t, log.Warnings, 2)
}

func TestACutOffLogGivesWhatItHas(t *testing.T) {
	first, second := slices.Concat(header, request(5, 1, "va:a", 0)), request(6, 1, "va:b", "text")
	tails := [][]byte{make([]byte, 4096)}
	for size := 1; size < len(second); size++ {
		tails = append(tails, second[:size])
	}
	for _, tail := range tails {
		log, err := read("f", map[string][]byte{"f": slices.Concat(first, tail)})
		require.NoError(t, err)
		assert.Equal(t, []string{"1 va:a@0"}, listed(log))
		assert.Equal(t, []string{fmt.Sprintf("f is cut off at byte %d; what comes before that is used", len(first))},
			log.Warnings)
	}
}

func TestAnyOtherFileGetsAClearError(t *testing.T) {
	good, manyTags := request(5, 1, "va:a"), slices.Clone(header)
	for i := range packetlog.MaxTags + 1 {
		manyTags = append(manyTags, request(5, 1, fmt.Sprint("va:", i))...)
	}
	for cause, content := range map[string][]byte{
		"f is not a packet log":        []byte(`{"ExpectedTick": 5}`),
		"of version 2":                 append([]byte("LTKP"), 2, 0, 0, 0),
		"before the end of its header": {},
		"513 different tags":           manyTags,
		"holds no request":             slices.Concat(header, request(1, 0, "va:initialHandshake")),
		"at byte 8: its kind is 9":     slices.Concat(header, record(1, 9, 1, nil), good),
		"its length, -1,":              slices.Concat(header, good[:13], []byte{255, 255, 255, 255}),
		"more than a day":              slices.Concat(header, good, request(1<<60, 1, "va:a")),
		"past the limit":               make([]byte, packetlog.MaxBytes+1),
	} {
		_, err := read("f", map[string][]byte{"f": content})
		assert.ErrorContains(t, err, cause)
	}
	_, err := read("d", map[string][]byte{"d/other.bin": header})
	assert.ErrorContains(t, err, "no packets_*.bin")
}

func FuzzRead(f *testing.F) {
	f.Add(slices.Concat(header, request(5, 1, "va:playerCoordinate", []any{1, 2, 3}), record(9, 2, 1, nil)))
	f.Fuzz(func(t *testing.T, content []byte) {
		log, err := read("f", map[string][]byte{"f": content})
		if err != nil {
			return
		}
		for _, player := range log.Players {
			require.Less(t, player.Requests[len(player.Requests)-1].Tick, log.Ticks)
		}
	})
}
