package client

import (
	"fmt"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// PlacementOn works out the request that puts a car on the edge between two node ids, facing along it, with its tail
// some units past the edge's start.
func PlacementOn(world *sim.World, from, to, offset int32, carType sim.CarType) (*protocol.PlaceCar, error) {
	rails := world.Rails()
	edge, found := rails.Edge(from, to)
	if !found || rails.Node(from) == nil || rails.Node(to) == nil {
		return nil, fmt.Errorf("no rail leads from node %d to node %d", from, to)
	}
	if offset < 0 || offset > edge.Distance {
		metres := float64(edge.Distance) / sim.UnitsPerMetre
		return nil, fmt.Errorf("the rail from node %d to node %d is only %.1f m long", from, to, metres)
	}
	tail := sim.Position{Nodes: []*sim.Node{rails.Node(to), rails.Node(from)}, DistanceToNext: edge.Distance - offset}
	position, err := tail.Ahead(rails, carType.Units())
	if err != nil {
		return nil, fmt.Errorf("no room for the car: %w", err)
	}
	return &protocol.PlaceCar{Position: *position.Snapshot(), CarType: carType.ID}, nil
}

// AttachmentTo works out the request that couples a car to a train's head or tail, facing as the train does. The
// train has to stand still until the server gets it.
func AttachmentTo(world *sim.World, train *sim.Train, atHead bool, carType sim.CarType) (*protocol.AttachCar, error) {
	rails, position := world.Rails(), train.Position
	var err error
	if !atHead {
		position, err = position.Reversed(rails)
	}
	if err == nil {
		position, err = position.Ahead(rails, carType.Units())
	}
	if err == nil && !atHead {
		position, err = position.Reversed(rails)
	}
	if err != nil {
		return nil, fmt.Errorf("no room for the car: %w", err)
	}
	return &protocol.AttachCar{
		TrainID: train.ID, Position: *position.Snapshot(), CarType: carType.ID, FacingForward: !atHead, AtHead: atHead,
	}, nil
}
