package cause_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/protocol"
)

func spoilTrain(random *rand.Rand, train protocol.Train) protocol.Train {
	s, p := &train.Simulation, new(*train.RailPosition)
	train.RailPosition, p.RailNodes, s.Cars = p, slices.Clone(p.RailNodes), slices.Clone(s.Cars)
	float := []float64{0, -3, 1e9, math.NaN(), math.Inf(1)}[random.IntN(5)]
	whole := []int32{0, -1, 7, math.MaxInt32, math.MinInt32}[random.IntN(5)]
	[]func(){
		func() { s.CurrentSpeed = float }, func() { s.AccumulatedDistance = float }, func() { s.MasconLevel = whole },
		func() { s.Cars = nil }, func() { s.Cars[0].Weight = whole }, func() { s.TrainID[random.IntN(16)]++ },
		func() { p.TrainLength = whole }, func() { p.DistanceToNextNode = whole }, func() { p.RailNodes = nil },
		func() { p.RailNodes = p.RailNodes[:1] }, func() { slices.Reverse(p.RailNodes) },
		func() { train.RailPosition = nil }, func() { s.TrainID = protocol.GUID{} },
	}[random.IntN(13)]()
	return train
}

// absurdly spoils the trains that the server hashes and sends, and its diffs, now and then.
func absurdly(random *rand.Rand) func(*buggy) {
	return func(b *buggy) {
		b.SendTrains = func(trains []protocol.Train) []protocol.Train {
			return []protocol.Train{spoilTrain(random, trains[0])}
		}
		b.AfterBundle = func() {
			if random.IntN(6) == 0 {
				b.Announce(b.Trains[random.IntN(len(b.Trains))])
			}
		}
		b.EditBundle = func(bundle *protocol.TickDiffBundle) {
			if random.IntN(8) == 0 {
				bundle.Diffs = append(bundle.Diffs, protocol.Diff{
					TrainID: b.Trains[0].ID, MasconLevelDiff: random.Int32N(3) << 30,
					IsReversedThisTick: random.IntN(2) == 0, ApproachingNodeID: random.Int32N(90) - 2,
				})
			}
		}
	}
}

func TestAnAbsurdServerStillGetsACause(t *testing.T) {
	seeds := fixture.Size[uint64](8, 40, 3000)
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		b := newBuggy(t, absurdly(random))
		var earlier []*cause.Cause
		for range 2 {
			incident := b.desync(t, random.IntN(4))
			if reference := incident.Evidence.Reference; random.IntN(2) == 0 {
				trains := reference.Trains
				trains.Snapshots[1] = spoilTrain(random, trains.Snapshots[1])
				trains.UnitsHash = b.TrainsHash(trains.Snapshots)
			}
			found := cause.Find(incident, b.Data, earlier...)
			_, err := json.Marshal(found)
			require.NoError(t, err, "seed %d", seed)
			require.NotEmpty(t, found.Text, "seed %d", seed)
			require.Equal(t, found.Known(), found.Rule != "", "seed %d: %s", seed, found)
			earlier = append(earlier, found)
		}
	}
}
