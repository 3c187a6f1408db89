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
// each call, so a bot that never asks pays nothing.
func (r *Replica) Cars(train protocol.GUID) []CarView {
	if r.world == nil || r.world.Train(train) == nil {
		return nil
	}
	r.views.use(train)
	return r.views.cars(r.world, train)
}

// Entity returns the index of a lane in this replica's table.
func (r *Replica) Entity(l Lane) lane.Entity { return r.views.entity(l) }

// Lane returns the lane that an entity of this replica stands for.
func (r *Replica) Lane(entity lane.Entity) (Lane, bool) {
	if entity < 0 || int(entity) >= len(r.views.lanes) {
		return Lane{}, false
	}
	return r.views.lanes[entity], true
}

// views is the lane table, and the trains that have been asked about.
type views struct {
	lanes    []Lane
	entities map[Lane]lane.Entity
	inUse    map[protocol.GUID]bool
}

func (v *views) entity(l Lane) lane.Entity {
	entity, known := v.entities[l]
	if !known {
		if v.entities == nil {
			v.entities = map[Lane]lane.Entity{}
		}
		entity = lane.Entity(len(v.lanes))
		v.entities[l], v.lanes = entity, append(v.lanes, l)
	}
	return entity
}

func (v *views) use(train protocol.GUID) {
	if v.inUse == nil {
		v.inUse = map[protocol.GUID]bool{}
	}
	v.inUse[train] = true
}

func (v *views) restore(lanes []Lane, bogies []CarBogies) {
	for _, l := range lanes {
		v.entity(l)
	}
	for _, car := range bogies {
		v.use(car.Train)
	}
}

func (v *views) bogiesInUse(world *sim.World) []CarBogies {
	if len(v.inUse) == 0 {
		return nil
	}
	var all []CarBogies
	wasInUse := v.inUse
	v.inUse = nil // drops the trains that are gone
	for train := range world.Trains() {
		if wasInUse[train.ID] {
			v.use(train.ID)
			for _, car := range v.cars(world, train.ID) {
				all = append(all, CarBogies{train.ID, car.Car, car.Front.TrainBogieLane, car.Rear.TrainBogieLane})
			}
		}
	}
	return all
}

func (v *views) cars(world *sim.World, id protocol.GUID) []CarView {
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
		car.Front = v.bogie(world, train, ends[i], ahead)
		car.Rear = v.bogie(world, train, ends[i+1], &car.Front)
		a, b := car.Front.Position, car.Rear.Position
		car.Position, ahead = protocol.Vec3{X: a.X/2 + b.X/2, Y: a.Y/2 + b.Y/2, Z: a.Z/2 + b.Z/2}, &car.Rear
	}
	return cars
}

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

func (v *views) bogie(world *sim.World, train *sim.Train, behindNose int32, ahead *Bogie) Bogie {
	spot, onTrack := train.Position.SpotBehindNose(world.Rails(), behindNose)
	if !onTrack {
		return Bogie{TrainBogieLane: lane.BogieAt(lane.Null, 0), Edge: Lane{protocol.NoNode, protocol.NoNode}}
	}
	b := Bogie{Edge: Lane{spot.From.ID, spot.To.ID}, Offset: spot.Offset, Position: finite(spot.Point())}
	curve := lane.Float4{Y: spot.Fraction(), Z: 1, W: 1}
	if ahead == nil {
		braking := train.Speed * train.Speed / (2 * world.Data().Brake()) * sim.UnitsPerMetre
		if reach := (float64(spot.Offset) + braking) / float64(spot.Length); reach < 1 {
			curve.Z = float32(reach)
		}
	} else if ahead.Edge == b.Edge && ahead.Offset >= b.Offset {
		curve.Z = ahead.CurvePosition.Y
	}
	var flags lane.TrainLaneFlags
	if world.Rails().IsDeadEnd(spot.To) {
		if flags = lane.LaneEndOfPath; spot.Offset == spot.Length {
			flags |= lane.LaneEndReached
		}
	}
	b.TrainBogieLane = lane.NewTrainBogieLane(v.entity(b.Edge), curve, flags)
	return b
}

// finite keeps a node with absurd coordinates out of reports, whose JSON could not hold it.
func finite(p protocol.Vec3) protocol.Vec3 {
	if sum := float64(p.X) + float64(p.Y) + float64(p.Z); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return protocol.Vec3{}
	}
	return p
}
