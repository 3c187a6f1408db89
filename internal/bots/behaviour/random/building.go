package random

import (
	"cmp"
	"errors"
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
)

const maxOwnCars = 4

// placedCars is the cars that the player has put on the track.
type placedCars struct {
	cars []protocol.CarID
	// clearing is set from when there are maxOwnCars until none is left.
	clearing bool
}

func (p *Player) placeOrRemoveCar() {
	own, types := &p.placed, p.world.Data().CarTypes()
	own.cars = slices.DeleteFunc(own.cars, func(car protocol.CarID) bool { train, _ := p.world.FindCar(car); return train == nil })
	if own.clearing = len(own.cars) >= maxOwnCars || (own.clearing && len(own.cars) > 0); len(types) == 0 {
		return
	}
	carType := types[p.random.IntN(len(types))]
	switch {
	case own.clearing || (len(own.cars) > 0 && p.random.IntN(4) == 0):
		_ = p.bot.RemoveCar(own.cars[p.random.IntN(len(own.cars))]) // tried again while the car is there
	case len(own.cars) > 0:
		train, _ := p.world.FindCar(own.cars[0])
		if request, err := client.AttachmentTo(p.world, train, p.random.IntN(2) == 0, carType); err == nil {
			p.send(request, p.adopt)
		}
	default:
		if edge, found := p.anyEdge(); found {
			if request, err := client.PlacementOn(p.world, edge.FromNodeID, edge.ToNodeID, p.random.Int32N(max(edge.Distance, 1)), carType); err == nil {
				p.send(request, p.adopt)
			}
		}
	}
}

func (p *Player) adopt(call *client.Call, err error) {
	train := p.world.Train(call.Train())
	if err != nil || train == nil {
		return
	}
	for _, car := range train.Cars() {
		if !slices.Contains(p.placed.cars, car.ID) {
			p.placed.cars = append(p.placed.cars, car.ID)
		}
	}
}

// railEdit is the player's one change to the track.
type railEdit struct {
	undo *protocol.EditRail
	// canConnect is set once the server has laid a track for this player. Until then it lifts none, since it might
	// not be able to put it back.
	canConnect bool
}

func (p *Player) editRails() {
	if undo := p.edit.undo; undo != nil {
		p.send(undo, func(_ *client.Call, err error) {
			if err == nil || errors.Is(err, protocol.ErrRailBadNode) {
				p.edit.undo = nil
			}
		})
		return
	}
	edge, found := p.anyEdge()
	if !found {
		return
	}
	rails, tool := p.world.Rails(), cmp.Or(p.tool, edge.RailType)
	from, to := rails.Node(edge.FromNodeID), rails.Node(edge.ToNodeID)
	lifts := p.edit.canConnect && p.random.IntN(3) == 0
	if !lifts {
		// A new track skips one node, which makes a fork and a merge.
		onward := rails.Edges(to.ID)
		if len(onward) == 0 {
			return
		}
		to = rails.Node(onward[p.random.IntN(len(onward))].ToNodeID)
		if to == nil || rails.Distance(from, to) >= 0 {
			return
		}
	}
	do := &protocol.EditRail{RailEnds: protocol.Ends(from, to), Mode: protocol.ModeConnect, Tool: tool}
	undo := &protocol.EditRail{RailEnds: do.RailEnds, Mode: protocol.ModeDisconnect}
	if lifts {
		do, undo = undo, do
	}
	p.send(do, func(_ *client.Call, err error) {
		// With the reply lost, the edit may have been made, and undoing one that was not is harmless.
		if _, refused := errors.AsType[protocol.RailEditError](err); !refused {
			p.edit = railEdit{undo, p.edit.canConnect || err == nil}
		}
	})
}
