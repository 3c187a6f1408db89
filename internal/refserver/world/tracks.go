package world

import (
	"cmp"
	"math"
	"slices"

	"example.com/trainbot/internal/core/moddata"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	maxTrackMetres  = 1000
	maxEdgesPerNode = 8
)

// TrackKey is the same for an edge and for its twin in the other direction.
func TrackKey(from, to int32) [2]int32 {
	if twin := [2]int32{to ^ 1, from ^ 1}; twin[0] < from {
		return twin
	}
	return [2]int32{from, to}
}

// ChangeRails applies a rail event, and sends it to the clients.
func (w *World) ChangeRails(event protocol.Message) {
	w.Rails = w.Rails.Apply(event)
	w.Stream.broadcast(event)
}

// addPoint makes a block at a point of track, and returns the node that faces along heading. A station made so has no
// length, and its one component is both its entry and its exit. Components are hashed, so numbering this one otherwise
// would change the world of every seed.
func (w *World) addPoint(blockType string, origin, heading protocol.Vec3) *sim.Node {
	at := protocol.BlockPosition{X: int32(math.Floor(float64(origin.X))), Z: int32(math.Floor(float64(origin.Z)))}
	for w.blocks[at] != nil { // points of track may coincide
		at.Y++
	}
	w.addBlock(blockType, at, protocol.North)
	return w.addNodes(origin, heading, at, 0)
}

// addNodes makes the front and the back node of one component of a block, and returns the first.
func (w *World) addNodes(origin, heading protocol.Vec3, block protocol.BlockPosition, component int32) *sim.Node {
	id := w.Rails.Slots()
	if len(w.freePairs) > 0 {
		id, w.freePairs = w.freePairs[0], w.freePairs[1:]
	}
	front, back := heading, protocol.Vec3{X: -heading.X, Z: -heading.Z}
	for side := range int32(2) {
		node := &sim.Node{
			ID: id + side, GUID: NewGUID(w.Random),
			Dest:        protocol.Dest{BlockPosition: block, ComponentIndex: component, IsFrontSide: side == 0},
			OriginPoint: origin, FrontControlPoint: front, BackControlPoint: back,
		}
		node.ServerTick, node.TickSequenceID = w.Stream.NextID()
		w.ChangeRails(node)
		front, back = back, front
	}
	return w.Rails.Node(id)
}

func (w *World) underTrain(front *sim.Node) bool {
	back := w.Rails.Opposite(front)
	return slices.ContainsFunc(w.Trains, func(t *Train) bool {
		return slices.Contains(t.Position.Nodes, front) || slices.Contains(t.Position.Nodes, back)
	})
}

func (w *World) removeNodes(front *sim.Node) {
	for _, node := range []*sim.Node{front, w.Rails.Opposite(front)} {
		event := &protocol.RailNodeRemoved{ID: node.ID, GUID: node.GUID}
		event.ServerTick, event.TickSequenceID = w.Stream.NextID()
		w.ChangeRails(event)
	}
	at, _ := slices.BinarySearch(w.freePairs, front.ID)
	w.freePairs = slices.Insert(w.freePairs, at, front.ID)
}

func (w *World) bothWays(from, to *sim.Node) [2]protocol.RailEnds {
	return [2]protocol.RailEnds{protocol.Ends(from, to), protocol.Ends(w.Rails.Opposite(to), w.Rails.Opposite(from))}
}

func chordUnits(from, to *sim.Node) float64 {
	a, b := from.OriginPoint, to.OriginPoint
	return math.Round(sim.UnitsPerMetre * math.Hypot(float64(b.X-a.X), float64(b.Z-a.Z)))
}

func (w *World) layTrack(from, to *sim.Node, railType protocol.GUID) {
	length := int32(chordUnits(from, to))
	for _, ends := range w.bothWays(from, to) {
		event := &protocol.RailConnectionCreated{
			RailEnds: ends, Distance: length, RailType: railType, IsDrawable: length > 0,
		}
		event.ServerTick, event.TickSequenceID = w.Stream.NextID()
		w.ChangeRails(event)
	}
}

func (w *World) editRail(p *Player, request *protocol.EditRail) protocol.RailEditError {
	if !w.Rails.Holds(request.FromNodeID, request.FromGUID) || !w.Rails.Holds(request.ToNodeID, request.ToGUID) {
		return protocol.ErrRailBadNode
	}
	from, to := w.Rails.Node(request.FromNodeID), w.Rails.Node(request.ToNodeID)
	switch request.Mode {
	case protocol.ModeConnect:
		return w.connectRails(p, from, to, request.Tool)
	case protocol.ModeDisconnect:
		return w.disconnectRails(p, from, to)
	}
	return protocol.ErrRailBadMode
}

// connectRails takes the tool as the type of rail.
func (w *World) connectRails(p *Player, from, to *sim.Node, tool protocol.GUID) protocol.RailEditError {
	if from == nil || to == nil {
		return protocol.ErrRailBadNode
	}
	if reason := w.checkTrack(from, to, tool); reason != 0 {
		return reason
	}
	if !w.economy.pay(p.ID, w.trackCost(from, to)) {
		return protocol.ErrRailItemsShort
	}
	w.layTrack(from, to, tool)
	return 0
}

func (w *World) trackCost(from, to *sim.Node) []moddata.Stack {
	if !w.gameRules {
		return nil
	}
	tool := Master().Get(moddata.Tool, w.railType)
	return tool.CostOf(tool.UnitsFor(chordUnits(from, to) / sim.UnitsPerMetre))
}

// longestTrack returns the units that a node's block allows.
func (w *World) longestTrack(node *sim.Node) float64 {
	there := cmp.Or(w.blocks[node.Dest.BlockPosition], new(block)) // a planned pier has none yet
	return cmp.Or(there.reach, maxTrackMetres) * sim.UnitsPerMetre
}

func (w *World) checkTrack(from, to *sim.Node, tool protocol.GUID) protocol.RailEditError {
	_, exists := w.Rails.Edge(from.ID, to.ID)
	switch length := chordUnits(from, to); {
	case tool.IsZero(), w.gameRules && tool != w.railType:
		return protocol.ErrRailLocked
	case exists:
	case length == 0:
		return protocol.ErrRailBadNode
	case length > min(w.longestTrack(from), w.longestTrack(to)):
		return protocol.ErrRailTooLong
	case len(w.Rails.Edges(from.ID)) >= maxEdgesPerNode || len(w.Rails.Edges(to.ID^1)) >= maxEdgesPerNode:
		return protocol.ErrRailOther
	}
	return 0
}

func (w *World) disconnectRails(p *Player, from, to *sim.Node) protocol.RailEditError {
	key := TrackKey(from.ID, to.ID)
	if _, exists := w.Rails.Edge(from.ID, to.ID); !exists {
		return protocol.ErrRailBadNode
	}
	if w.Platforms[key] {
		return protocol.ErrRailInsideStation
	}
	if slices.ContainsFunc(w.Trains, func(t *Train) bool { return t.LiesOn(key) }) {
		return protocol.ErrRailTrainOnIt
	}
	if !w.economy.refund(p.ID, w.trackCost(from, to)) {
		return protocol.ErrRailInventoryFull
	}
	for _, ends := range w.bothWays(from, to) {
		event := &protocol.RailConnectionRemoved{RailEnds: ends}
		event.ServerTick, event.TickSequenceID = w.Stream.NextID()
		w.ChangeRails(event)
	}
	return 0
}

// LiesOn reports whether any part of the train is on a track, given by its TrackKey.
func (t *Train) LiesOn(track [2]int32) bool {
	return anyEdge(t.Position, func(from, to *sim.Node) bool { return TrackKey(from.ID, to.ID) == track })
}

func anyEdge(position sim.Position, fits func(from, to *sim.Node) bool) bool {
	for i, behind := range position.Nodes[1:] {
		if fits(behind, position.Nodes[i]) {
			return true
		}
	}
	return false
}
