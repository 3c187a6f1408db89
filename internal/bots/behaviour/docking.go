package behaviour

import (
	"fmt"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// undockedTicks is how long a train tries to dock before it is looked at.
const undockedTicks = 2 * protocol.TicksPerSecond

// WatchDocking makes the first bot warn of a train that can never dock. The game sends the docking flag in every tick
// until a train does, which is also how one waits for a station to come free; only the lengths tell the two apart.
func WatchDocking(index int, options *client.Options) func() {
	if index != 0 || options.OrderOnly {
		return nil
	}
	type tries struct{ count, lastTick uint32 }
	trying := map[protocol.GUID]tries{}
	options.Observe(client.Observer{Received: func(event protocol.Message, _ int, _ time.Time) {
		if bundle, ok := event.(*protocol.TickDiffBundle); ok {
			for i := range bundle.Diffs {
				if diff := &bundle.Diffs[i]; diff.IsNowDockingSpeedZero {
					trying[diff.TrainID] = tries{trying[diff.TrainID].count + 1, bundle.ServerTick}
				}
			}
		}
	}})
	options.Observe(client.Observer{Tick: func(tick client.Tick) {
		for id, t := range trying {
			if t.lastTick >= tick.Number && t.count >= undockedTicks {
				warnOfMisfit(options, tick.Replica.World(), id)
			}
			if t.lastTick < tick.Number || t.count >= undockedTicks {
				delete(trying, id)
			}
		}
	}})
	return nil
}

func warnOfMisfit(options *client.Options, world *sim.World, id protocol.GUID) {
	train := world.Train(id)
	if train == nil || !train.Position.Exists() || train.Position.DistanceToNext != 0 || train.NumCars() == 0 {
		return
	}
	station := train.Position.Nodes[0].Dest.BlockPosition
	car, _ := world.Data().CarType(train.Car(0).TypeID)
	if length := world.Rails().StationLength(station); length != 0 && length != car.Units() {
		Warn(options, fmt.Sprintf("train %s can never dock at [%d, %d, %d], and will stand there: the station is "+
			"%.6g m long and its first car %.6g m, and the game needs them equal",
			id, station.X, station.Y, station.Z, float64(length)/sim.UnitsPerMetre, car.Length))
	}
}
