package world

import (
	"math"
	"slices"
	"sync"

	"example.com/trainbot/internal/core/moddata"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// The types of block in the reference server's master data.
const (
	pierType    = "TrainRail"
	stationType = "TrainStation"
	machineType = "Machine"
)

const (
	// By the game's rules a station is as long as a Loco, so that one can dock.
	stationMetres, gameStationMetres = 20, 12
	// controlMetres is how far a placed node's control points lie from it.
	controlMetres = 8
	// maxBlocks bounds the blocks of a world that players may add to.
	maxBlocks = 2 * MaxFactoryBlocks
	// maxPlacements keeps one request from holding up the tick. Any after these are skipped.
	maxPlacements = 256
)

var blockIDs = sync.OnceValue(func() map[string]protocol.BlockID {
	ids := map[string]protocol.BlockID{}
	for _, entry := range Master().All(moddata.Block) {
		ids[entry.Type] = protocol.BlockID(entry.ID)
	}
	return ids
})

// block is what stands in a cell.
type block struct {
	station bool
	// reach is the longest track that it takes, in metres, if it has a limit of its own.
	reach float64
	// lastDocked is the train that docked last at a station. It may have left since.
	lastDocked *Train
}

func (w *World) isStation(at protocol.BlockPosition) bool {
	return w.blocks[at] != nil && w.blocks[at].station
}

// addBlock takes a cell, which must be free.
func (w *World) addBlock(blockType string, at protocol.BlockPosition, facing protocol.Facing) {
	w.lastInstance++
	w.blocks[at] = &block{station: blockType == stationType}
	listed := protocol.Block{ID: blockIDs()[blockType], Position: at, Direction: facing, Instance: w.lastInstance}
	w.blockList = append(w.blockList, listed)
}

func (w *World) deleteBlock(at protocol.BlockPosition) {
	delete(w.blocks, at)
	if w.gameRules {
		w.dropStops(at)
	}
	w.blockList = slices.DeleteFunc(w.blockList, func(b protocol.Block) bool { return b.Position == at })
}

func (w *World) placeBlocks(p *Client, placements []protocol.Placement) {
	for _, placement := range placements[:min(len(placements), maxPlacements)] {
		if entry := w.buy(p, placement, nil); entry != nil {
			w.placeBlock(entry, placement)
		}
	}
}

// buy checks a placement and takes its cost, with that of a track to it. It returns nil for one that is to be skipped.
func (w *World) buy(p *Client, placement protocol.Placement, track []moddata.Stack) *moddata.Entry {
	blocks, at := Master().All(moddata.Block), placement.Position
	i := slices.IndexFunc(blocks, func(e *moddata.Entry) bool { return e.ID == int32(placement.Block) })
	switch {
	case i < 0, w.blocks[at] != nil, placement.Direction < protocol.North, placement.Direction > protocol.West:
	case max(math.Abs(float64(at.X)), math.Abs(float64(at.Y)), math.Abs(float64(at.Z))) > maxCoordinate:
	case len(w.blockList) >= maxBlocks, w.Rails.Slots() > protocol.MaxNodeID-4-2*maxSidings:
	case blocks[i].Type == pierType && !isHeading(placement.RailDirection):
	case w.economy.locked(blocks[i]):
		p.deny(protocol.DeniedBlockLocked)
	case !w.economy.pay(p.Player.ID, slices.Concat(blocks[i].Cost, track)):
		p.deny(protocol.DeniedBlockCost)
	default:
		return blocks[i]
	}
	return nil
}

// isHeading accepts a level direction of about unit length.
func isHeading(v *protocol.Vec3) bool {
	return v != nil && math.Abs(math.Hypot(float64(v.X), float64(v.Z))-1) < 0.01
}

func cellOrigin(at protocol.BlockPosition) protocol.Vec3 {
	return protocol.Vec3{X: float32(at.X), Y: float32(at.Y), Z: float32(at.Z)}
}

// placeBlock returns the front node of a pier.
func (w *World) placeBlock(kind *moddata.Entry, placement protocol.Placement) *sim.Node {
	at, origin, along := placement.Position, cellOrigin(placement.Position), placement.Direction.Vector()
	if kind.Type == pierType {
		along = *placement.RailDirection
	}
	heading := protocol.Vec3{X: along.X * controlMetres, Z: along.Z * controlMetres}
	w.addBlock(kind.Type, at, placement.Direction)
	length := float32(stationMetres)
	if w.gameRules {
		w.blocks[at].reach, length = kind.LongestTrack, gameStationMetres
	}
	switch kind.Type {
	case pierType:
		return w.addNodes(origin, heading, at, 0)
	case stationType:
		entry := w.addNodes(origin, heading, at, 0)
		origin.X, origin.Z = origin.X+float32(along.X*length), origin.Z+float32(along.Z*length)
		exit := w.addNodes(origin, heading, at, 1)
		w.layTrack(entry, exit, w.railType)
		w.Platforms[TrackKey(entry.ID, exit.ID)] = true
	}
	return nil
}

func (w *World) connectWithPier(p *Client, request *protocol.ConnectWithPier) *protocol.PierReply {
	if !w.Rails.Holds(request.FromNodeID, request.FromGUID) || request.Pier.Block != blockIDs()[pierType] {
		return new(protocol.PierReply)
	}
	// The track is checked before the pier is there, so that a refusal leaves nothing behind.
	from := w.Rails.Node(request.FromNodeID)
	planned := &sim.Node{ID: w.Rails.Slots(), OriginPoint: cellOrigin(request.Pier.Position)}
	planned.Dest.BlockPosition = request.Pier.Position
	pier, _ := Master().Find(pierType, moddata.Block) // the master data has one
	tooLong := w.gameRules && chordUnits(from, planned) > pier.LongestTrack*sim.UnitsPerMetre
	if tooLong || w.checkTrack(from, planned, request.Tool) != 0 {
		return new(protocol.PierReply)
	}
	if w.buy(p, request.Pier, w.trackCost(from, planned)) == nil {
		return new(protocol.PierReply)
	}
	back := w.Rails.Opposite(w.placeBlock(pier, request.Pier))
	w.layTrack(from, back, request.Tool)
	return &protocol.PierReply{OK: true, NodeID: back.ID, NodeGUID: back.GUID}
}

// removeBlock refunds nothing.
func (w *World) removeBlock(at protocol.BlockPosition) protocol.RemoveBlockError {
	var fronts []*sim.Node
	for component := range int32(2) {
		front := w.Rails.Find(protocol.Dest{BlockPosition: at, ComponentIndex: component, IsFrontSide: true})
		if front != nil {
			fronts = append(fronts, front)
		}
	}
	switch {
	case slices.ContainsFunc(fronts, w.underTrain):
		return protocol.ErrBlockTrainOnIt
	case w.blocks[at] == nil, w.background != nil && slices.ContainsFunc(fronts, w.background.needs):
		return protocol.ErrBlockOther
	}
	if len(fronts) == 2 {
		delete(w.Platforms, TrackKey(fronts[0].ID, fronts[1].ID))
	}
	for _, front := range fronts {
		w.removeNodes(front)
	}
	w.deleteBlock(at)
	return 0
}

// needs reports whether the background events rely on a point.
func (b *backgroundEvents) needs(front *sim.Node) bool {
	return front.ID < 2*b.points || slices.Contains(b.sidings, front)
}
