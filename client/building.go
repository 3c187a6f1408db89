package client

import (
	"context"
	"errors"
	"fmt"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// ErrNotPlaced is the result of a PlaceBlock that the server skipped. If the block was locked or the player could not
// pay for it, a Notified event has said so; otherwise its place was taken.
var ErrNotPlaced = errors.New("the block was not placed")

// Blocks fetches every block in the world.
func (b *Bot) Blocks(ctx context.Context) (*protocol.WorldData, error) {
	return ask[*protocol.WorldData](ctx, b, new(protocol.GetWorldData))
}

// PlaceBlock places a block. The game does not answer that, so the bot fetches the world's blocks before and after,
// which also tells it how the server numbers the facings. A station's rail nodes are in the replica once the tick
// has closed.
func (b *Bot) PlaceBlock(ctx context.Context, placement protocol.Placement) error {
	before, err := b.Blocks(ctx)
	if err != nil {
		return err
	}
	if _, taken := before.At(placement.Position); taken {
		return ErrNotPlaced
	}
	placement.Direction = before.Numbered(placement.Direction)
	if err := b.Send(&protocol.PlaceBlocks{Placements: []protocol.Placement{placement}}).err; err != nil {
		return err
	}
	after, err := b.Blocks(ctx)
	if err != nil {
		return err
	}
	if block, _ := after.At(placement.Position); block.ID != placement.Block {
		return ErrNotPlaced
	}
	return nil
}

// RemoveBlock removes a block, with its rail nodes and their tracks. A refusal is a protocol.RemoveBlockError.
func (b *Bot) RemoveBlock(ctx context.Context, at protocol.BlockPosition) error {
	return b.Send(&protocol.RemoveBlock{Position: at}).wait(ctx)
}

// ConnectWithPier places a pier and lays a track to it. It returns the id of the pier's back node, where the track
// ends. A pier with no RailDirection gets that of its facing. A refusal is protocol.ErrRefused.
func (b *Bot) ConnectWithPier(
	ctx context.Context, from *sim.Node, pier protocol.Placement, tool protocol.GUID,
) (node int32, err error) {
	blocks, err := b.Blocks(ctx)
	if err != nil {
		return -1, err
	}
	pier.Direction = blocks.Numbered(pier.Direction)
	if pier.RailDirection == nil {
		pier.RailDirection = new(pier.Direction.Vector())
	}
	request := &protocol.ConnectWithPier{FromNodeID: from.ID, FromGUID: from.GUID, Pier: pier, Tool: tool}
	reply, err := ask[*protocol.PierReply](ctx, b, request)
	if err != nil {
		return -1, err
	}
	return reply.NodeID, nil
}

// Give adds items to the bot's own inventory, by a console command. The game does not answer. An item's id is its
// rank, from 1, in the mod's items.json, by sortPriority and then by guid.
func (b *Bot) Give(item, count int32) error {
	return b.Command(fmt.Sprintf("give %d %d %d", b.Player().ID, item, count))
}

// CompleteResearch completes a research, with items from the bot's inventory. A refusal is protocol.ErrRefused.
func (b *Bot) CompleteResearch(ctx context.Context, research protocol.GUID) error {
	return b.Send(&protocol.CompleteResearch{Research: research}).wait(ctx)
}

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
