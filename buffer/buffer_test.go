package buffer_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/buffer"
)

var id = buffer.NewTickUnifiedID

type names = buffer.TrainUnitFutureMessageBuffer[string]

func at(t *testing.T, start buffer.TickUnifiedID, queued ...buffer.TickUnifiedID) *names {
	b := new(names)
	b.SkipTo(start)
	for _, id := range queued {
		require.NoError(t, b.EnqueueEvent(id, id.String()))
	}
	return b
}

func flush(b *names, ids ...buffer.TickUnifiedID) (ran []string) {
	for _, id := range ids {
		if event, found := b.Flush(id); found {
			ran = append(ran, event)
		}
	}
	return ran
}

func TestTheAppliedIDNeverGoesBack(t *testing.T) {
	assert.EqualValues(t, 123<<32|456, id(123, 456))
	var state buffer.TrainUnitFutureMessageBuffer[string]
	state.SkipTo(id(10, 500))
	assert.Equal(t, id(10, 500), state.Applied())
	assert.EqualValues(t, 10, state.Applied().Tick())

	state.SkipTo(id(30, 100))
	state.SkipTo(id(29, math.MaxUint32))
	assert.Equal(t, id(30, 100), state.Applied())

	state.SkipTo(id(40, 999))
	state.AdvanceTick()
	assert.Equal(t, id(41, 0), state.Applied())
}

func TestAnEventRunsOnce(t *testing.T) {
	b := at(t, id(10, 0), id(11, 1))
	assert.Equal(t, []string{"(11,1)"}, flush(b, id(11, 1), id(11, 1)))
	assert.Equal(t, id(11, 1), b.Applied())
}

func TestStaleEventsAreDropped(t *testing.T) {
	ids := []buffer.TickUnifiedID{id(20, 4), id(20, 5), id(21, 0)}
	assert.Equal(t, []string{"(21,0)"}, flush(at(t, id(20, 5), ids...), ids...))
}

func TestEventsRunInIDOrder(t *testing.T) {
	assert.Equal(t, []string{"(50,1)", "(50,2)"}, flush(at(t, id(50, 0), id(50, 2), id(50, 1)), id(50, 1), id(50, 2)))
}

func TestAFlushPurgesWhatItJumps(t *testing.T) {
	b := at(t, id(60, 0), id(60, 1), id(60, 2))
	assert.Equal(t, []string{"(60,2)"}, flush(b, id(60, 2), id(60, 1)))
	assert.Zero(t, b.Len())
}

func TestARepeatReplacesAndALookupKeeps(t *testing.T) {
	b := at(t, id(10, 0))
	require.NoError(t, b.EnqueueHash(id(10, 1), "wrong"))
	require.NoError(t, b.EnqueueHash(id(10, 1), "right"))
	for range 2 {
		hash, _ := b.Hash(id(10, 1))
		assert.Equal(t, "right", hash)
	}
	b.AdvanceTick()
	assert.Zero(t, b.Len())
}

func TestOverflowIsAnErrorAndNoSilentDrop(t *testing.T) {
	b := at(t, id(1, 0), id(2, 1), id(3, 1))
	b.Limit = 2
	require.ErrorIs(t, b.EnqueueHash(id(4, 1), ""), buffer.ErrFull)
	require.NoError(t, b.EnqueueEvent(id(3, 1), "again"))
	var held []string
	for _, event := range b.Events() {
		held = append(held, event)
	}
	assert.True(t, slices.Equal([]string{"(2,1)", "again"}, held))
}

func Example() {
	var b buffer.TrainUnitFutureMessageBuffer[string]
	_ = b.EnqueueEvent(buffer.NewTickUnifiedID(0, 2), "second")
	_ = b.EnqueueEvent(buffer.NewTickUnifiedID(0, 1), "first")
	for event, found := b.Flush(b.Applied() + 1); found; event, found = b.Flush(b.Applied() + 1) {
		fmt.Println(b.Applied(), event)
	}
	// Output:
	// (0,1) first
	// (0,2) second
}

func TestEventsAndHashesShareTheDefaultLimit(t *testing.T) {
	var b buffer.TrainUnitFutureMessageBuffer[int]
	for tick := range uint32(32768) {
		require.NoError(t, b.EnqueueEvent(id(tick+1, 2), 0))
		require.NoError(t, b.EnqueueHash(id(tick+1, 1), 0))
	}
	assert.Equal(t, 65536, b.Len())
	assert.ErrorIs(t, b.EnqueueEvent(id(1, 3), 0), buffer.ErrFull)
}

func TestAStreamThatStaysAheadReusesItsMemory(t *testing.T) {
	var b buffer.TrainUnitFutureMessageBuffer[int]
	tick := uint32(0)
	assert.Zero(t, testing.AllocsPerRun(1, func() {
		for range 10_000 {
			tick++
			_ = b.EnqueueEvent(id(tick+3, 1), 0)
			b.SkipTo(id(tick, 1))
		}
	}))
	assert.Equal(t, 3, b.Len())
}
