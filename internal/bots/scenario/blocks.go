package scenario

import (
	"cmp"
	"math"
	"slices"

	"example.com/trainbot/internal/core/moddata"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// The types that a step takes from the master data unless it names others.
const (
	pierType = "TrainRail"
	toolType = "rail"
)

func (c *compiler) cell(v *value) protocol.BlockPosition {
	if v.shape != sequence || len(v.items) != 3 {
		v.fail("expected a block's position, [x, y, z], in whole metres")
	}
	coordinate := func(i int) int32 { return int32(c.whole(v.items[i], math.MinInt32, math.MaxInt32, 0)) }
	return protocol.BlockPosition{X: coordinate(0), Y: coordinate(1), Z: coordinate(2)}
}

// placement fetches the world's blocks too, since they show how the server numbers the facings.
func (c *compiler) placement(f fields, typeName string) func(*actor) (protocol.Placement, *protocol.WorldData, error) {
	findType, at, facing := c.entry(typeName, moddata.Block), c.cell(f.need("at", "[0, 0, 0]")), protocol.North
	if v := f.get("facing"); v != nil {
		words := []string{"north", "east", "south", "west", "4", "5", "6", "7"}
		facing = protocol.Facing(slices.Index(words, c.choice(v, words...)))
	}
	return func(a *actor) (protocol.Placement, *protocol.WorldData, error) {
		block, err := findType(a)
		if err != nil {
			return protocol.Placement{}, nil, err
		}
		standing, err := ask[*protocol.WorldData](a, new(protocol.GetWorldData))
		if err != nil {
			return protocol.Placement{}, nil, err
		}
		placement := protocol.Placement{Position: at, Direction: standing.Numbered(facing), Block: protocol.BlockID(block.ID)}
		if block.Type == pierType {
			placement.RailDirection = new(facing.Vector())
		}
		return placement, standing, nil
	}
}

// placeBlock has no reply to go by, so it looks at the world's blocks before and after.
func (c *compiler) placeBlock(v *value, beside fields) func(*actor) error {
	f := v.fields("type", "at", "facing")
	prepare, name := c.placement(f, c.text(f.need("type", "Station"))), c.name(beside, blockView{})
	return func(a *actor) error {
		placement, standing, err := prepare(a)
		if err != nil {
			return err
		}
		if _, taken := standing.At(placement.Position); taken {
			return errNotPlaced
		}
		a.denied = ""
		if err := a.send(&protocol.PlaceBlocks{Placements: []protocol.Placement{placement}}); err != nil {
			return err
		}
		if standing, err = ask[*protocol.WorldData](a, new(protocol.GetWorldData)); err != nil {
			return err
		}
		if block, _ := standing.At(placement.Position); block.ID != placement.Block {
			return cmp.Or(placementDenials[a.denied], error(errNotPlaced))
		}
		a.variables[name] = viewBlock(a.world().Rails(), placement.Position)
		return nil
	}
}

var placementDenials = map[string]error{protocol.DeniedBlockLocked: errLocked, protocol.DeniedBlockCost: errItemsShort}

func (c *compiler) removeBlock(v *value, _ fields) func(*actor) error {
	at := c.cell(v)
	return func(a *actor) error { return a.send(&protocol.RemoveBlock{Position: at}) }
}

func (c *compiler) pier(v *value, beside fields) func(*actor) error {
	f, typeName := v.fields("from", "at", "facing", "type", "tool"), pierType
	if v := f.get("type"); v != nil {
		typeName = c.text(v)
	}
	findFrom, prepare, findTool := c.node(f.need("from", "0")), c.placement(f, typeName), c.tool(toolType)
	if v := f.get("tool"); v != nil {
		findTool = c.tool(c.text(v))
	}
	name := c.name(beside, 0)
	return func(a *actor) error {
		from, fromErr := findFrom(a)
		tool, toolErr := findTool(a)
		if err := cmp.Or(fromErr, toolErr); err != nil {
			return err
		}
		pier, _, err := prepare(a)
		if err != nil {
			return err
		}
		pier.RailDirection = new(pier.Direction.Vector())
		reply, err := ask[*protocol.PierReply](a, &protocol.ConnectWithPier{FromNodeID: from.ID, FromGUID: from.GUID, Pier: pier, Tool: tool})
		if err == nil {
			a.variables[name] = int(reply.NodeID)
		}
		return err
	}
}

// tool needs no master data if it is given as a guid.
func (c *compiler) tool(text string) finder[protocol.GUID] {
	if id, err := protocol.ParseGUID(text); err == nil {
		return fixed(id)
	}
	find := c.entry(text, moddata.Tool)
	return func(a *actor) (protocol.GUID, error) {
		tool, err := find(a)
		if err != nil {
			return protocol.GUID{}, err
		}
		return tool.GUID, nil
	}
}

// blockView is the ids of a block's rail nodes, by which a train comes in and goes out on each side. A pier's entry
// is its exit, and a block with no rail has -1.
type blockView struct {
	Entry     int `expr:"entry" json:"entry"`
	Exit      int `expr:"exit" json:"exit"`
	BackEntry int `expr:"back_entry" json:"back_entry"`
	BackExit  int `expr:"back_exit" json:"back_exit"`
}

func viewBlock(rails *sim.Graph, at protocol.BlockPosition) blockView {
	id := func(component int32, front bool) int {
		find := func(component int32) *sim.Node {
			return rails.Find(protocol.Dest{BlockPosition: at, ComponentIndex: component, IsFrontSide: front})
		}
		if node := cmp.Or(find(component), find(0)); node != nil {
			return int(node.ID)
		}
		return -1
	}
	return blockView{Entry: id(0, true), Exit: id(1, true), BackEntry: id(1, false), BackExit: id(0, false)}
}
