package reconcile

import (
	"math"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
	"example.com/trainbot/sim/lane"
)

// Lane is a directed rail edge, by its node ids.
type Lane struct {
	From int32 `json:"from"`
	To   int32 `json:"to"`
}

// Bogie is where one end of a car rests on the track.
type Bogie struct {
	lane.TrainBogieLane `json:"-"`
	// Edge is the lane that the entity stands for.
	Edge Lane `json:"lane"`
	// Offset is the distance from the lane's start, in units.
	Offset   int32         `json:"offset"`
	Position protocol.Vec3 `json:"position"`
}

// CarView is where one car is. Front is the end towards the head of the train, whichever way the car faces. Train
// data has no bogie spacing, so the bogies are at the car's ends. A bogie whose track is gone has the lane lane.Null.
type CarView struct {
	Car      protocol.CarID `json:"car"`
	Front    Bogie          `json:"front"`
	Rear     Bogie          `json:"rear"`
	Position protocol.Vec3  `json:"position"`
}

// Cars returns the views of a train's cars, head first, or nil if there is no such train. They are worked out on
// each call, so a bot that never asks pays nothing, and asking changes nothing.
func (r *Replica) Cars(train protocol.GUID) []CarView {
	if !r.hasWorld() {
		return nil
	}
	return carViews(r.World(), train)
}

// Entity returns the number of a lane, or lane.Null if the rails have no such lane. It depends on the rails alone, so
// it is the same in every replica that has them.
func (r *Replica) Entity(l Lane) lane.Entity {
	if !r.hasWorld() {
		return lane.Null
	}
	return entityOf(r.World().Rails(), l)
}

const entitiesPerNode = (math.MaxInt32 + 1) / (protocol.MaxNodeID + 1)

var noLane = Lane{protocol.NoNode, protocol.NoNode}

// entityOf numbers the lanes that leave a node. Two node ids do not fit in an entity, so it has the first and the low
// bits of the second. In the rare case that those clash, the later lane takes the next free number.
func entityOf(rails *sim.Graph, l Lane) lane.Entity {
	var taken [entitiesPerNode]bool
	edges := rails.Edges(l.From)
	for _, edge := range edges[:min(len(edges), entitiesPerNode)] {
		low := uint32(edge.ToNodeID) % entitiesPerNode
		for taken[low] {
			low = (low + 1) % entitiesPerNode
		}
		if edge.ToNodeID == l.To {
			return lane.Entity(l.From*entitiesPerNode + int32(low))
		}
		taken[low] = true
	}
	return lane.Null
}

func carViews(world *sim.World, id protocol.GUID) []CarView {
	train := world.Train(id)
	if train == nil {
		return nil
	}
	ends := carEnds(train, world.Data())
	cars := make([]CarView, train.NumCars())
	var ahead *Bogie
	for i := range cars {
		car := &cars[i]
		car.Car = train.Car(i).ID
		car.Front = bogieAt(world, train, ends[i], ahead)
		car.Rear = bogieAt(world, train, ends[i+1], &car.Front)
		a, b := car.Front.Position, car.Rear.Position
		car.Position, ahead = protocol.Vec3{X: midway(a.X, b.X), Y: midway(a.Y, b.Y), Z: midway(a.Z, b.Z)}, &car.Rear
	}
	return cars
}

func midway(a, b float32) float32 { return float32(a/2) + float32(b/2) }

// carEnds gives the distance from the nose to each joint. The train's own length rules, should the cars of the
// train data not add up to it.
func carEnds(train *sim.Train, data *sim.TrainData) []int32 {
	sums := make([]float64, train.NumCars()+1)
	for i := range train.NumCars() {
		carType, _ := data.CarType(train.Car(i).TypeID)
		sums[i+1] = sums[i] + float64(max(carType.Units(), 1))
	}
	ends := make([]int32, len(sums))
	for i := 1; i < len(sums); i++ {
		ends[i] = int32(math.Round(sums[i] / sums[len(sums)-1] * float64(train.Position.Length)))
	}
	return ends
}

func bogieAt(world *sim.World, train *sim.Train, behindNose int32, ahead *Bogie) Bogie {
	spot, onTrack := train.Position.SpotBehindNose(world.Rails(), behindNose)
	if !onTrack {
		return Bogie{TrainBogieLane: lane.BogieAt(lane.Null, 0), Edge: noLane}
	}
	b := Bogie{Edge: Lane{spot.From.ID, spot.To.ID}, Offset: spot.Offset, Position: finite(spot.Point())}
	curve := lane.Float4{Y: spot.Fraction(), Z: 1, W: 1}
	if ahead == nil {
		braking := float64(train.Speed * train.Speed / (2 * world.Data().Brake()) * sim.UnitsPerMetre)
		if reach := (float64(spot.Offset) + braking) / float64(spot.Length); reach < 1 {
			curve.Z = float32(reach)
		}
	} else if ahead.Edge == b.Edge && ahead.Offset >= b.Offset {
		curve.Z = ahead.CurvePosition.Y
	}
	var flags lane.TrainLaneFlags
	if world.Rails().IsDeadEnd(spot.To) {
		flags = lane.LaneEndOfPath
		if spot.Offset == spot.Length {
			flags |= lane.LaneEndReached
		}
	}
	b.TrainBogieLane = lane.NewTrainBogieLane(entityOf(world.Rails(), b.Edge), curve, flags)
	return b
}

// finite keeps a node with absurd coordinates out of reports, whose JSON could not hold it.
func finite(p protocol.Vec3) protocol.Vec3 {
	if sum := float64(p.X) + float64(p.Y) + float64(p.Z); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return protocol.Vec3{}
	}
	return p
}
