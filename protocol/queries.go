package protocol

import "slices"

// Query is a request with no fields, whose reply trainbot does not read.
type Query struct {
	Name string
}

// Tag implements Message.
func (m *Query) Tag() string { return m.Name }

// NewReply implements Request.
func (m *Query) NewReply() Message { return &Unread{m.Name} }

func (*Query) fields(*coder) {}

// JoinQueries returns the eight requests that the game's client sends at once when its handshake is accepted.
func JoinQueries() []Request {
	return []Request{
		&Query{"va:mapObjectInfo"}, new(GetWorldData), &Query{"va:playerInvRequest"}, new(GetUnlockState),
		new(GetMapData), &Query{"va:getChallengeInfo"}, &Query{"va:getPlayedSkitIds"}, &Query{"va:getResearchInfo"},
	}
}

// GetWorldData asks for every block in the world.
type GetWorldData struct{}

// Tag implements Message.
func (*GetWorldData) Tag() string { return "va:getWorldData" }

// NewReply implements Request.
func (*GetWorldData) NewReply() Message { return new(WorldData) }

func (*GetWorldData) fields(*coder) {}

// Block is a block that stands in the world.
type Block struct {
	ID        BlockID
	Position  BlockPosition
	Direction Facing
	Instance  int32
}

func (m *Block) fields(c *coder) {
	c.i32("id", (*int32)(&m.ID))
	c.object("position", &m.Position)
	c.i32("direction", (*int32)(&m.Direction))
	c.i32("instance", &m.Instance)
}

// WorldData answers a GetWorldData.
type WorldData struct {
	Blocks []Block
}

// Tag implements Message.
func (*WorldData) Tag() string { return new(GetWorldData).Tag() }

func (m *WorldData) fields(c *coder) { list(c, "blocks", &m.Blocks) }

// At returns the block that was placed at a position.
func (m *WorldData) At(position BlockPosition) (Block, bool) {
	if i := slices.IndexFunc(m.Blocks, func(b Block) bool { return b.Position == position }); i >= 0 {
		return m.Blocks[i], true
	}
	return Block{}, false
}

// Numbered returns the number that this world's server has for a facing. Builds before November 2026 count from 4,
// which shows only in the blocks that stand, so an empty world is taken for a newer one.
func (m *WorldData) Numbered(facing Facing) Facing {
	const oldNorth = 4
	isOld := func(b Block) bool { return b.Direction >= oldNorth && b.Direction <= oldNorth+West }
	if facing <= West && slices.ContainsFunc(m.Blocks, isOld) {
		return facing + oldNorth
	}
	return facing
}

// GetUnlockState asks what research has unlocked.
type GetUnlockState struct{}

// Tag implements Message.
func (*GetUnlockState) Tag() string { return "va:getGameUnlockState" }

// NewReply implements Request.
func (*GetUnlockState) NewReply() Message { return new(UnlockState) }

func (*GetUnlockState) fields(*coder) {}

// UnlockState answers a GetUnlockState.
type UnlockState struct {
	LockedBlocks, UnlockedBlocks []GUID
	LockedCars, UnlockedCars     []GUID
	LockedTools, UnlockedTools   []GUID
}

// Tag implements Message.
func (*UnlockState) Tag() string { return new(GetUnlockState).Tag() }

func (m *UnlockState) fields(c *coder) {
	c.unusedKeys(8)
	c.guids("lockedBlocks", &m.LockedBlocks)
	c.guids("unlockedBlocks", &m.UnlockedBlocks)
	c.guids("lockedCars", &m.LockedCars)
	c.guids("unlockedCars", &m.UnlockedCars)
	c.guids("lockedTools", &m.LockedTools)
	c.guids("unlockedTools", &m.UnlockedTools)
}

// Locked reports whether a type of block, car or connect tool is still locked.
func (m *UnlockState) Locked(id GUID) bool {
	return slices.Contains(m.LockedBlocks, id) || slices.Contains(m.LockedCars, id) ||
		slices.Contains(m.LockedTools, id)
}

// Lists reports whether the reply says either way if a type is locked.
func (m *UnlockState) Lists(id GUID) bool {
	return m.Locked(id) || slices.Contains(slices.Concat(m.UnlockedBlocks, m.UnlockedCars, m.UnlockedTools), id)
}

func (c *coder) unusedKeys(keys int) {
	for range keys {
		c.unused()
	}
}

func (c *coder) guids(name string, ids *[]GUID) {
	if c.writing {
		c.writeArray(func() {
			for i := range *ids {
				c.guid("", &(*ids)[i])
			}
		})
	} else if c.present(name) {
		c.readArray(name, func() {
			for c.err == nil && c.keys > 0 {
				var id GUID
				c.guid("", &id)
				if !id.IsZero() {
					*ids = append(*ids, id)
				}
			}
		})
	}
}

// GetMapData asks for the map's layout, or with Terrain for one chunk of its terrain.
type GetMapData struct {
	Terrain bool
	Chunk   int32
}

// Tag implements Message.
func (*GetMapData) Tag() string { return "va:mapData" }

// NewReply implements Request.
func (m *GetMapData) NewReply() Message {
	if m.Terrain {
		return &Unread{m.Tag()}
	}
	return new(MapData)
}

func (m *GetMapData) fields(c *coder) {
	var mode int32
	if m.Terrain {
		mode = 1
	}
	c.i32("mode", &mode)
	if !c.writing {
		m.Terrain = mode == 1
	}
	c.i32("chunk", &m.Chunk)
}

// MapData answers a GetMapData for the layout.
type MapData struct {
	// Chunks is how many the terrain has. It is nil if the reply does not say.
	Chunks *int32
}

// Tag implements Message.
func (*MapData) Tag() string { return new(GetMapData).Tag() }

// The game nests the terrain's facts in one key. Its earlier builds, and the native wire, lay them out flat from there.
func (m *MapData) fields(c *coder) {
	const keysBeforeChunks = 4
	c.unusedKeys(3)
	terrain := func() {
		c.unusedKeys(keysBeforeChunks)
		if !c.writing && c.keys > 0 && !c.format.isNull(c.data) {
			m.Chunks = new(int32)
		}
		if m.Chunks != nil {
			c.i32("chunks", m.Chunks)
		}
	}
	_, native := c.format.(cborFormat)
	switch {
	case c.writing && !native:
		c.writeArray(terrain)
	case !c.writing && c.itemsAhead() > keysBeforeChunks && c.present("terrain"):
		c.readArray("terrain", terrain)
	default:
		terrain()
	}
}

// itemsAhead is the length of the next value, if that is an array.
func (c *coder) itemsAhead() int {
	items, _, _, err := c.format.readArray(c.data)
	if err != nil {
		return 0
	}
	return items
}

// RequestBlockState makes the server put a block's state into its next broadcast, which goes to everyone.
type RequestBlockState struct {
	Position BlockPosition
}

// Tag implements Message.
func (*RequestBlockState) Tag() string { return "va:requestBlockState" }

// NewReply implements Request.
func (*RequestBlockState) NewReply() Message { return nil }

func (m *RequestBlockState) fields(c *coder) { c.object("position", &m.Position) }
