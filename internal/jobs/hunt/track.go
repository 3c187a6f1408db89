package hunt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// This file has the actions that need a place on the track.

const (
	// nearNodes bounds a search along the track, so that an action costs the same in a world of any size.
	nearNodes = 64
	// The types of block in the game's master data.
	pierType, stationType = "TrainRail", "TrainStation"
)

var plainName = regexp.MustCompile(`^\pL[\pL\pN_]*$`)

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
	first, slots := s.pick, int(rails.Slots())
	s.pick /= 7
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

func (s *site) place(powered bool, edge sim.Edge, units int32) string {
	return fmt.Sprintf("{type: %s, from: %d, to: %d, offset: %d}", s.carType(powered), edge.FromNodeID, edge.ToNodeID, max(0, units)/sim.UnitsPerMetre)
}

// placeBeside puts a car on the train, or just ahead of it.
func (s *site) placeBeside() string {
	if s.train != nil {
		p := &s.train.Position
		if edge, found := s.world.Rails().Edge(p.Nodes[1].ID, p.Nodes[0].ID); found {
			return s.place(false, edge, min(edge.Distance, edge.Distance-p.DistanceToNext+pickOf(s, []int32{-8, 1, 15})*sim.UnitsPerMetre))
		}
	}
	if edge, found := s.edgeFrom(s.nodeAhead()); found {
		return s.place(false, edge, 0)
	}
	return ""
}

// placeBefore puts a car with an engine a short run before a node of some sort. It looks from any node, not from the
// train, so that the place is the same whatever has become of that.
func (s *site) placeBefore(wanted func(*sim.Graph, *sim.Node) bool) string {
	rails, longest := s.world.Rails(), int32(0)
	for _, carType := range s.world.Data().CarTypes() {
		longest = max(longest, carType.Units())
	}
	for _, from := range nodesFrom(rails, s.anyNode()) {
		for _, edge := range rails.Edges(from.ID) {
			if to := rails.Node(edge.ToNodeID); to != nil && edge.Distance > longest && wanted(rails, to) {
				return s.place(true, edge, edge.Distance-longest-pickOf(s, []int32{0, 2, 8, 20, 45})*sim.UnitsPerMetre)
			}
		}
	}
	return ""
}

func ends(from, to int32) string { return fmt.Sprintf("{from: %d, to: %d}", from, to) }

// connect mostly skips a node or two, which makes a fork and a merge.
func (s *site) connect(from *sim.Node) string {
	rails := s.world.Rails()
	near := nodesFrom(rails, from)
	to := pickOf(s, slices.DeleteFunc(append(near[:min(len(near), 6)], s.anyNode()), func(to *sim.Node) bool {
		return from == nil || to == nil || to.ID == from.ID || rails.Distance(from, to) >= 0
	}))
	if to == nil {
		return ""
	}
	return ends(from.ID, to.ID)
}

func (s *site) connectAgain() string { return s.built.lifted }

func (s *site) lift(from, to int32) string {
	s.built.lifted = ends(from, to)
	return s.built.lifted
}

func (s *site) liftAhead() string {
	if edge, found := s.edgeFrom(s.nodeAhead()); found {
		return s.lift(edge.FromNodeID, edge.ToNodeID)
	}
	return ""
}

func (s *site) liftUnder() string {
	nodes := s.train.Position.Nodes
	at := s.pick % (len(nodes) - 1)
	return s.lift(nodes[at+1].ID, nodes[at].ID)
}

func cell(p protocol.BlockPosition) string { return fmt.Sprintf("[%d, %d, %d]", p.X, p.Y, p.Z) }

func (s *site) besideTrack() (at protocol.BlockPosition) {
	if node := s.nodeAhead(); node != nil {
		at = protocol.BlockPosition{X: int32(node.OriginPoint.X), Y: int32(node.OriginPoint.Y), Z: int32(node.OriginPoint.Z)}
	}
	at.X += pickOf(s, []int32{0, -30, 30})
	at.Z += pickOf(s, []int32{40, 70, -40})
	return at
}

func (s *site) newBlock() string {
	s.built.block = new(s.besideTrack())
	return fmt.Sprintf("at: %s, facing: %s", cell(*s.built.block), pickOf(s, []string{"north", "east", "south", "west"}))
}

func (s *site) pier() string {
	if from := s.nodeAhead(); from != nil {
		return fmt.Sprintf("{from: %d, %s}", from.ID, s.newBlock())
	}
	return ""
}

func (s *site) placeBlock() string { return fmt.Sprintf("{type: %s, %s}", stationType, s.newBlock()) }

// removeBlock takes the latest block that a bot has placed, or the one that holds the node ahead.
func (s *site) removeBlock() string {
	var blocks []string
	if s.built.block != nil {
		blocks = append(blocks, cell(*s.built.block))
	}
	if node := s.nodeAhead(); node != nil {
		blocks = append(blocks, cell(node.Dest.BlockPosition))
	}
	return pickOf(s, blocks)
}

// supplies are what a bot unlocks and gives itself the cost of, before it builds.
func (s *site) supplies() []string { return []string{stationType, pierType, s.carType(true)} }

func (s *site) unlock() string { return "[" + strings.Join(s.supplies(), ", ") + "]" }

func (s *site) give() string {
	which := s.pick
	return fmt.Sprintf("{cost_of: %s, count: 20}", s.supplies()[which%3])
}
