package hunt

import (
	"slices"

	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// This file has the actions that need a place on the track.

// nearNodes bounds a search along the track, so that an action costs the same in a world of any size.
const nearNodes = 64

func isJunction(rails *sim.Graph, node *sim.Node) bool { return len(rails.Edges(node.ID)) > 1 }

// nodesFrom lists a node and those that can be reached from it, the nearest first.
func nodesFrom(rails *sim.Graph, from *sim.Node) (nodes []*sim.Node) {
	if from != nil {
		nodes = append(nodes, from)
	}
	for i := 0; i < len(nodes) && len(nodes) < nearNodes; i++ {
		for _, edge := range rails.Edges(nodes[i].ID) {
			if to := rails.Node(edge.ToNodeID); to != nil && !slices.Contains(nodes, to) {
				nodes = append(nodes, to)
			}
		}
	}
	return nodes
}

func (s *site) anyNode() *sim.Node {
	rails := s.world.Rails()
	slots := int(rails.Slots())
	first := s.random.IntN(max(1, slots))
	for i := range slots {
		if node := rails.Node(int32((first + i) % slots)); node != nil {
			return node
		}
	}
	return nil
}

// nodeAhead is that of the train, or any node if there is no train. It is nil in a world with no track.
func (s *site) nodeAhead() *sim.Node {
	if s.train != nil {
		return s.train.Position.Nodes[0]
	}
	return s.anyNode()
}

func (s *site) edgeFrom(node *sim.Node) (sim.Edge, bool) {
	if node == nil {
		return sim.Edge{}, false
	}
	edges := s.world.Rails().Edges(node.ID)
	return pickOf(s, edges), len(edges) > 0
}

func (s *site) place(powered bool, edge sim.Edge, units int32) bool {
	s.Type, s.From, s.To = s.carType(powered), int(edge.FromNodeID), int(edge.ToNodeID)
	s.Offset = float64(max(0, units) / sim.UnitsPerMetre)
	return true
}

// placeBeside puts a car on the train, or just ahead of it.
func (s *site) placeBeside() bool {
	if s.train != nil {
		p := &s.train.Position
		if edge, found := s.world.Rails().Edge(p.Nodes[1].ID, p.Nodes[0].ID); found {
			ahead := pickOf(s, []int32{-8, 1, 15}) * sim.UnitsPerMetre
			return s.place(false, edge, min(edge.Distance, edge.Distance-p.DistanceToNext+ahead))
		}
	}
	edge, found := s.edgeFrom(s.nodeAhead())
	return found && s.place(false, edge, 0)
}

// placeBefore puts a car with an engine a short run before a node of some sort. It looks from any node, not from the
// train, so that the place is the same whatever has become of that.
func placeBefore(wanted func(*sim.Graph, *sim.Node) bool) func(*site) bool {
	return func(s *site) bool {
		rails, longest := s.world.Rails(), int32(0)
		for _, carType := range s.world.Data().CarTypes() {
			longest = max(longest, carType.Units())
		}
		for _, from := range nodesFrom(rails, s.anyNode()) {
			for _, edge := range rails.Edges(from.ID) {
				if to := rails.Node(edge.ToNodeID); to != nil && edge.Distance > longest && wanted(rails, to) {
					run := pickOf(s, []int32{0, 8, 25, 45}) * sim.UnitsPerMetre
					return s.place(true, edge, edge.Distance-longest-run)
				}
			}
		}
		return false
	}
}

// connect mostly skips a node or two, which makes a fork and a merge.
func (s *site) connect(from *sim.Node) bool {
	rails := s.world.Rails()
	near := nodesFrom(rails, from)
	to := pickOf(s, slices.DeleteFunc(append(near[:min(len(near), 6)], s.anyNode()), func(to *sim.Node) bool {
		return from == nil || to == nil || to.ID == from.ID || rails.Distance(from, to) >= 0
	}))
	return to != nil && s.between(from.ID, to.ID)
}

func (s *site) connectAhead() bool { return s.connect(s.nodeAhead()) }

func (s *site) connectUnder() bool { return s.train != nil && s.connect(s.train.Position.Nodes[1]) }

func (s *site) connectAgain() bool {
	lifted := s.latest(action.DisconnectRails)
	return lifted != nil && s.between(int32(lifted.From), int32(lifted.To))
}

func (s *site) between(from, to int32) bool {
	s.From, s.To = int(from), int(to)
	return true
}

func (s *site) liftAhead() bool {
	edge, found := s.edgeFrom(s.nodeAhead())
	return found && s.between(edge.FromNodeID, edge.ToNodeID)
}

func (s *site) liftUnder() bool {
	if s.train == nil {
		return false
	}
	nodes := s.train.Position.Nodes
	at := s.random.IntN(len(nodes) - 1)
	return s.between(nodes[at+1].ID, nodes[at].ID)
}

func (s *site) besideTrack() (at protocol.BlockPosition) {
	if node := s.nodeAhead(); node != nil {
		origin := node.OriginPoint
		at = protocol.BlockPosition{X: int32(origin.X), Y: int32(origin.Y), Z: int32(origin.Z)}
	}
	at.X += pickOf(s, []int32{0, -30, 30})
	at.Z += pickOf(s, []int32{40, 70, -40})
	return at
}

func (s *site) walk() bool {
	at := s.besideTrack()
	s.Position = protocol.Vec3{X: float32(at.X), Y: float32(at.Y), Z: float32(at.Z)}
	return true
}

func (s *site) newBlock() bool {
	s.At, s.Facing = s.besideTrack(), protocol.Facing(s.random.IntN(4))
	return true
}

func (s *site) pier() bool {
	from := s.nodeAhead()
	if from == nil {
		return false
	}
	s.From = int(from.ID)
	return s.newBlock()
}

// removeBlock takes the latest block that a bot has placed, or the one that holds the node ahead.
func (s *site) removeBlock() bool {
	var blocks []protocol.BlockPosition
	if built := s.latest(action.PlaceBlock, action.Pier); built != nil {
		blocks = append(blocks, built.At)
	}
	if node := s.nodeAhead(); node != nil {
		blocks = append(blocks, node.Dest.BlockPosition)
	}
	s.At = pickOf(s, blocks)
	return blocks != nil
}

// supplies are what a bot unlocks before it builds, or gives itself the cost of.
func (s *site) supplies() []string {
	return []string{action.StationType, action.PierType, s.carType(true)}
}

func (s *site) unlock() bool {
	s.Types = s.supplies()
	return true
}

func (s *site) give() bool {
	s.CostOf = pickOf(s, s.supplies())
	return true
}
