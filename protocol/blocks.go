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

func (m *Placement) fields(c *coder) {
	slope := int32(levelSlope)
	var parameters []blockParameter
	if c.writing && m.RailDirection != nil {
		parameters = []blockParameter{{pierKey, MessagePack.encodePayload(&pierParameter{*m.RailDirection})}}
	}
	c.object("position", &m.Position)
	c.i32("direction", (*int32)(&m.Direction))
	c.i32("slope", &slope)
	list(c, "parameters", &parameters)
	c.i32("block", (*int32)(&m.Block))
	for _, parameter := range parameters {
		if !c.writing && parameter.key == pierKey {
			var pier pierParameter
			nested := coder{format: MessagePack.format(), data: parameter.value, keys: 1}
			nested.payload(&pier)
			if nested.err != nil {
				c.refuseArray("valid content", nested.err)
			}
			m.RailDirection = &pier.direction
		}
	}
}

// blockParameter holds MessagePack on both wires.
type blockParameter struct {
	key   string
	value []byte
}

func (m *blockParameter) fields(c *coder) {
	c.text("key", &m.key)
	c.bytes("value", &m.value)
}

type pierParameter struct{ direction Vec3 }

func (*pierParameter) Tag() string { return pierKey }

func (m *pierParameter) fields(c *coder) { c.object("direction", &m.direction) }

// PlaceBlocks places blocks. It has no reply: the game skips each block whose place is taken, and with a Notification
// each that is locked or that the player cannot pay for.
type PlaceBlocks struct {
	Placements []Placement
}

// The Notifications that refuse a Placement.
const (
	DeniedBlockLocked = "denied.placeBlockNotUnlocked"
	DeniedBlockCost   = "denied.placeBlockCostShortage"
)

// Tag implements Message.
func (*PlaceBlocks) Tag() string { return "va:placeBlock" }

// NewReply implements Request.
func (*PlaceBlocks) NewReply() Message { return nil }

func (m *PlaceBlocks) fields(c *coder) {
	c.unused()
	list(c, "placements", &m.Placements)
}

// ConnectWithPier places a pier, and lays a track to it from a node.
type ConnectWithPier struct {
	FromNodeID int32
	FromGUID   GUID
	Pier       Placement
	Tool       GUID
}

// Tag implements Message.
func (*ConnectWithPier) Tag() string { return "va:railConnectWithPlacePier" }

// NewReply implements Request.
func (*ConnectWithPier) NewReply() Message { return new(PierReply) }

func (m *ConnectWithPier) fields(c *coder) {
	c.i32("fromNodeID", &m.FromNodeID)
	c.guid("fromGUID", &m.FromGUID)
	c.object("pier", &m.Pier)
	c.i32("block", (*int32)(&m.Pier.Block))
	c.guid("tool", &m.Tool)
}

// PierReply answers a ConnectWithPier, with the new pier's back node.
type PierReply struct {
	OK       bool
	NodeID   int32
	NodeGUID GUID
}

// Tag implements Message.
func (*PierReply) Tag() string { return new(ConnectWithPier).Tag() }

func (m *PierReply) fields(c *coder) {
	c.flag("ok", &m.OK)
	c.i32("nodeID", &m.NodeID)
	c.guid("nodeGUID", &m.NodeGUID)
}

// RemoveBlock removes the block at a position, with its rail nodes and their tracks.
type RemoveBlock struct {
	Position BlockPosition
}

// Tag implements Message.
func (*RemoveBlock) Tag() string { return "va:removeBlock" }

// NewReply implements Request.
func (*RemoveBlock) NewReply() Message { return new(RemoveBlockReply) }

func (m *RemoveBlock) fields(c *coder) { c.object("position", &m.Position) }

// RemoveBlockReply answers a RemoveBlock.
type RemoveBlockReply struct {
	OK     bool
	Reason RemoveBlockError
}

// Tag implements Message.
func (*RemoveBlockReply) Tag() string { return new(RemoveBlock).Tag() }

func (m *RemoveBlockReply) fields(c *coder) {
	c.flag("ok", &m.OK)
	c.i32("reason", (*int32)(&m.Reason))
}

// CompleteResearch completes a research. It needs the research's prerequisites, and takes its items from the player.
type CompleteResearch struct {
	Research GUID
}

// Tag implements Message.
func (*CompleteResearch) Tag() string { return "va:completeResearch" }

// NewReply implements Request.
func (*CompleteResearch) NewReply() Message { return new(ResearchReply) }

func (m *CompleteResearch) fields(c *coder) { c.guid("research", &m.Research) }

// ResearchReply answers a CompleteResearch.
type ResearchReply struct {
	OK       bool
	Research GUID
}

// Tag implements Message.
func (*ResearchReply) Tag() string { return new(CompleteResearch).Tag() }

func (m *ResearchReply) fields(c *coder) {
	c.flag("ok", &m.OK)
	c.guid("research", &m.Research)
}
