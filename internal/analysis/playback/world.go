package playback

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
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
	Motion
	Target      *int32              `json:"target"`
	DockPending bool                `json:"dock_pending"`
	Cars        []protocol.Car      `json:"cars"`
	Bogies      []reconcile.CarView `json:"bogies"`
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
	var first *uint32
	options.OnTick = func(tick reconcile.Tick, _ *reconcile.Replica) { first = cmp.Or(first, &tick.Number) }
	cursor := recording.NewCursor(source, options)
	found := cursor.SeekTick(tick)
	result, err := cursor.Result()
	replica := cursor.Replica()
	switch {
	case found && replica.World() != nil:
		return describeWorld(replica, result.Routes), nil
	case err != nil:
		return nil, err
	case replica == nil || replica.World() == nil:
		return nil, errors.New("the file has no world: only order was checked")
	}
	last := replica.Applied().Tick()
	return nil, fmt.Errorf("the file has no world at tick %d; it covers ticks %d to %d, "+
		"but for those between an incident and its resync", tick, *cmp.Or(first, &last), last)
}

func describeWorld(r *reconcile.Replica, routes []reconcile.RouteState) *World {
	rails := SnapshotOf(r).Rails.Snapshot
	world := &World{r.Applied().Tick(), r.World().TrainsHash(r.Scheme()), rails.GraphHash, []Train{}, rails}
	for t := range r.World().Trains() {
		train := Train{Motion: motionOf(t), DockPending: t.DockPending, Cars: t.Cars(), Bogies: r.Cars(t.ID)}
		if !t.Position.Exists() {
			train.Nodes = nil
		}
		if t.Target != nil {
			train.Target = new(t.Target.ID)
		}
		for _, route := range routes {
			if route.Train == t.ID {
				train.Route = &Route{route.Owner.State.String(), route.Owner.ElementIndex}
			}
		}
		world.Trains = append(world.Trains, train)
	}
	return world
}
