package lane_test

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/sim/lane"
)

func bytesOf(t *testing.T, spaced string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(spaced, " ", ""))
	require.NoError(t, err)
	return data
}

func TestConstructorsSwizzle(t *testing.T) {
	stretch := lane.Float2{X: 0.25, Y: 0.75}
	xxxy := lane.NewTrainBogieLane(3, lane.Float4{X: 0.25, Y: 0.25, Z: 0.25, W: 0.75}, lane.LaneReturn)
	xxxx := lane.TrainBogieLane{Lane: 3, CurvePosition: lane.Float4{X: 0.25, Y: 0.25, Z: 0.25, W: 0.25}}
	cache := lane.TrainBogieCache{Lane: 3, CurvePosition: stretch, LaneFlags: lane.LaneReturn}
	assert.Equal(t, xxxy, lane.BogieFromCache(cache))
	assert.Equal(t, xxxy,
		lane.BogieFromNavigationLane(lane.TrainNavigationLane{Lane: 3, CurvePosition: stretch, Flags: lane.LaneReturn}))
	assert.Equal(t, xxxx, lane.BogieFromPathElement(lane.PathElement{Target: 3, TargetDelta: stretch}))
	assert.Equal(t, xxxx, lane.BogieAt(3, 0.25))
	assert.Equal(t, cache, xxxy.Cache())
}

func TestFlagValues(t *testing.T) {
	assert.Equal(t, []lane.TrainLaneFlags{0x1, 0x800, 0x4000, 0x40000},
		[]lane.TrainLaneFlags{lane.LaneEndOfPath, lane.LaneParkingSpace, lane.LaneKeepClear, lane.LaneFullReserve})
	assert.Equal(t, []lane.PathFlags{0x1, 0x4, 0x40, 0x1000},
		[]lane.PathFlags{lane.Pending, lane.Obsolete, lane.Stuck, lane.CachedObsolete})
	assert.Equal(t, "Failed|Stuck|0x8000", (lane.Failed | lane.Stuck | 0x8000).String())
}

func TestBogieLayouts(t *testing.T) {
	bogie := lane.NewTrainBogieLane(lane.Null, lane.Float4{X: 0.25, Y: 0.5, Z: 0.75, W: 1}, lane.LaneKeepClear|1<<31)
	newest := bytesOf(t, "ffffffff 0000803e 0000003f 0000403f 0000803f 00400080")
	written, err := bogie.MarshalBinary()
	require.NoError(t, err)
	assert.Equal(t, newest, written)
	var read lane.TrainBogieLane
	require.NoError(t, read.UnmarshalBinary(newest))
	assert.Equal(t, bogie, read)

	old := bytesOf(t, "07000000 0000803e 0000003f 0000803f 01000000")
	require.NoError(t, read.UnmarshalVersion(old, lane.TramNavigationImprovement-1))
	assert.Equal(t, lane.NewTrainBogieLane(7, lane.Float4{X: 0.25, Y: 0.5, Z: 0.5, W: 1}, lane.LaneEndOfPath), read)

	assert.EqualError(t, read.UnmarshalBinary(old), "a TrainBogieLane is 24 bytes, not 20")
	assert.Error(t, read.UnmarshalBinary(append(newest, 0)))
	assert.Error(t, read.UnmarshalVersion(newest, 0))
}

func TestOwnerLayout(t *testing.T) {
	written, err := lane.NewPathOwnerAt(1234, lane.Pending|lane.Stuck|0x8000).MarshalBinary()
	require.NoError(t, err)
	assert.Equal(t, bytesOf(t, "d2040000 4180"), written)
	var read lane.PathOwner
	require.NoError(t, read.UnmarshalBinary(written))
	assert.Equal(t, lane.NewPathOwnerAt(1234, lane.Obsolete|lane.Stuck|0x8000), read)
	assert.Error(t, read.UnmarshalBinary(written[:5]))
	assert.Error(t, read.UnmarshalBinary(append(written, 0)))
}

func TestOwnerLifeCycle(t *testing.T) {
	owner := lane.NewPathOwnerAt(3, lane.Obsolete)
	require.True(t, owner.Request())
	owner.Retarget()
	assert.False(t, owner.Request(), "one request at a time")
	assert.False(t, owner.Resolve(true), "outdated while it was out")
	assert.Equal(t, lane.NewPathOwner(lane.Obsolete), owner)
	require.True(t, owner.Request())
	require.True(t, owner.Resolve(false))
	assert.Equal(t, lane.Updated|lane.Failed, owner.State)
	assert.False(t, new(lane.NewPathOwner(lane.Obsolete|lane.Stuck)).Request())
}

func ExamplePathOwner() {
	saved, _ := lane.NewPathOwner(lane.Pending).MarshalBinary()
	var loaded lane.PathOwner
	_ = loaded.UnmarshalBinary(saved)
	fmt.Println(loaded.State)
	// Output: Obsolete
}
