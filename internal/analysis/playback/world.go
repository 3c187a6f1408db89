package playback

import (
	"errors"
	"fmt"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

// World is the replica at the end of one tick, for printing as JSON.
type World struct {
	Tick      uint32             `json:"tick"`
	TrainHash uint32             `json:"train_hash"`
	RailHash  uint32             `json:"rail_hash"`
	Trains    []Train            `json:"trains"`
	Rails     protocol.RailGraph `json:"rails"`
}

// Train has the field names of a diff, and the unhashed fields too.
type Train struct {
	ID             protocol.GUID       `json:"id"`
	Speed          float64             `json:"speed"`
	Accumulated    float64             `json:"accumulated_distance"`
	Mascon         int32               `json:"mascon"`
	BranchIndex    int32               `json:"branch_index"`
	Length         int32               `json:"length"`
	DistanceToNext int32               `json:"distance_to_next"`
	Nodes          []int32             `json:"nodes"`
	Target         *int32              `json:"target"`
	DockPending    bool                `json:"dock_pending"`
	Cars           []protocol.Car      `json:"cars"`
	Bogies         []reconcile.CarView `json:"bogies"`
	// Route is as of the recording's checkpoint, if the bot was following it.
	Route *Route `json:"route,omitempty"`
}

// Route is a path owner.
type Route struct {
	State        string `json:"state"`
	ElementIndex int32  `json:"element_index"`
}

// WorldAt replays up to the end of a tick. It goes on past incidents, wherever the recorded bot resynced.
func WorldAt(source recording.Source, options recording.Options, tick uint32) (*World, error) {
	var (
		world   *World
		first   *uint32
		replica *reconcile.Replica
		routes  []reconcile.RouteState
	)
	look := func() {
		if world == nil && replica != nil && replica.World() != nil {
			if first == nil {
				first = new(replica.Applied().Tick())
			}
			if replica.Applied().Tick() == tick {
				world = describe(replica, routes)
			}
		}
	}
	options.OnIncident = func(*reconcile.Incident) {}
	options.OnTick = func(_ reconcile.Tick, r *reconcile.Replica) {
		replica = r
		look()
	}
	options.OnRecord = func(record recording.Record, r *reconcile.Replica) bool {
		if record.Kind == recording.KindCheckpoint {
			routes = record.Checkpoint.Routes()
		}
		if replica = r; r != nil && r.Halted() {
			look()
		}
		return world == nil
	}
	_, err := recording.Replay(source, options)
	switch look(); {
	case world != nil:
		return world, nil
	case err != nil:
		return nil, err
	case first == nil:
		return nil, errors.New("the file has no world: only order was checked")
	}
	return nil, fmt.Errorf("the file has no world at tick %d; it covers ticks %d to %d, but for those between an incident and its resync",
		tick, *first, replica.Applied().Tick())
}

func describe(r *reconcile.Replica, routes []reconcile.RouteState) *World {
	w := r.World()
	world := &World{
		Tick: r.Applied().Tick(), TrainHash: w.TrainsHash(r.Scheme()), RailHash: w.Rails().Hash(r.Scheme()),
		Trains: []Train{}, Rails: snapshotOf(r).Rails.Snapshot,
	}
	for t := range w.Trains() {
		world.Trains = append(world.Trains, describeTrain(r, t, routes))
	}
	return world
}

func describeTrain(r *reconcile.Replica, t *sim.Train, routes []reconcile.RouteState) Train {
	train := Train{
		ID: t.ID, Speed: t.Speed, Accumulated: t.Accumulated, Mascon: t.Mascon, BranchIndex: t.BranchIndex,
		Length: t.Position.Length, DistanceToNext: t.Position.DistanceToNext, DockPending: t.DockPending,
		Cars: t.Cars(), Bogies: r.Cars(t.ID),
	}
	for _, node := range t.Position.Nodes {
		train.Nodes = append(train.Nodes, node.ID)
	}
	if t.Target != nil {
		train.Target = new(t.Target.ID)
	}
	for _, route := range routes {
		if route.Train == t.ID {
			train.Route = &Route{route.Owner.State.String(), route.Owner.ElementIndex}
		}
	}
	return train
}
