package protocol

// BlockID is a type of block: the rank of its blockGuid, from 1, among those of the mod's blocks.json.
type BlockID int32

// Facing is the way that a block faces. North is +Z, and east is +X.
type Facing int32

// The facings, as builds from November 2026 on number them. See WorldData.Numbered.
const (
	North Facing = iota
	East
	South
	West
)

// Vector returns the unit vector of a facing, in either numbering.
func (f Facing) Vector() Vec3 { return [...]Vec3{{Z: 1}, {X: 1}, {Z: -1}, {X: -1}}[f&3] }

// Placement is one block to place, on level ground.
type Placement struct {
	Position  BlockPosition
	Direction Facing
	Block     BlockID
	// RailDirection is the way that a pier's rail runs, and is nil for any other block.
	RailDirection *Vec3
}

const (
	levelSlope = 1
	pierKey    = "RailBridgePier"
)

func (m *Placement) keys(c *coder) {
	slope := int32(levelSlope)
	var parameters []blockParameter
	if c.writing && m.RailDirection != nil {
		parameters = []blockParameter{{pierKey, MessagePack.encodePayload(&pierParameter{*m.RailDirection})}}
	}
	c.key("position", &m.Position)
	c.key("direction", &m.Direction)
	c.key("slope", &slope)
	c.key("parameters", &parameters)
	c.key("block", &m.Block)
	for _, parameter := range parameters {
		if !c.writing && parameter.Key == pierKey {
			var pier pierParameter
			nested := coder{format: MessagePack.format(), data: parameter.Value, count: 1}
			nested.payload(&pier)
			if nested.err != nil {
				c.refuseArray("valid content", nested.err)
			}
			m.RailDirection = &pier.Direction
		}
	}
}

// blockParameter holds MessagePack on both wires.
type blockParameter struct {
	Key   string
	Value []byte
}

type pierParameter struct{ Direction Vec3 }

// PlaceBlocks places blocks. It has no reply: the game skips each block whose place is taken, and with a Notification
// each that is locked or that the player cannot pay for.
type PlaceBlocks struct {
	asRequest[PlaceBlocks]
	_          [1]unusedKey
	Placements []Placement
}

// The Notifications that refuse a Placement.
const (
	DeniedBlockLocked = "denied.placeBlockNotUnlocked"
	DeniedBlockCost   = "denied.placeBlockCostShortage"
)

// ConnectWithPier places a pier, and lays a track to it from a node.
type ConnectWithPier struct {
	asRequest[ConnectWithPier]
	FromNodeID int32
	FromGUID   GUID
	Pier       Placement
	Tool       GUID
}

func (m *ConnectWithPier) keys(c *coder) {
	c.key("fromNodeID", &m.FromNodeID)
	c.key("fromGUID", &m.FromGUID)
	c.key("pier", &m.Pier)
	c.key("block", &m.Pier.Block)
	c.key("tool", &m.Tool)
}

// PierReply answers a ConnectWithPier, with the new pier's back node.
type PierReply struct {
	asReply[PierReply]
	OK       bool
	NodeID   int32
	NodeGUID GUID
}

// RemoveBlock removes the block at a position, with its rail nodes and their tracks.
type RemoveBlock struct {
	asRequest[RemoveBlock]
	Position BlockPosition
}

// RemoveBlockReply answers a RemoveBlock.
type RemoveBlockReply struct {
	asReply[RemoveBlockReply]
	OK     bool
	Reason RemoveBlockError
}

// CompleteResearch completes a research. It needs the research's prerequisites, and takes its items from the player.
type CompleteResearch struct {
	asRequest[CompleteResearch]
	Research GUID
}

// ResearchReply answers a CompleteResearch.
type ResearchReply struct {
	asReply[ResearchReply]
	OK       bool
	Research GUID
}
