package protocol

import "slices"

// Query is a request with no fields, whose reply trainbot does not read.
type Query struct {
	asRequest[Query]
	Name string `wire:"-"`
}

// Tag implements Message.
func (m *Query) Tag() string { return m.Name }

// NewReply implements Request.
func (m *Query) NewReply() Message { return &Unread{m.Name} }

// JoinQueries returns the eight requests that the game's client sends at once when its handshake is accepted.
func JoinQueries() []Request {
	return []Request{
		&Query{Name: "va:mapObjectInfo"}, new(GetWorldData), &Query{Name: "va:playerInvRequest"}, new(GetUnlockState),
		new(GetMapData), &Query{Name: "va:getChallengeInfo"}, &Query{Name: "va:getPlayedSkitIds"},
		&Query{Name: "va:getResearchInfo"},
	}
}

// GetWorldData asks for every block in the world.
type GetWorldData struct{ asRequest[GetWorldData] }

// Block is a block that stands in the world.
type Block struct {
	ID        BlockID
	Position  BlockPosition
	Direction Facing
	Instance  int32
}

// WorldData answers a GetWorldData.
type WorldData struct {
	asReply[WorldData]
	Blocks []Block
}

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
type GetUnlockState struct{ asRequest[GetUnlockState] }

// UnlockState answers a GetUnlockState.
type UnlockState struct {
	asReply[UnlockState]
	_                            [8]unusedKey
	LockedBlocks, UnlockedBlocks []GUID
	LockedCars, UnlockedCars     []GUID
	LockedTools, UnlockedTools   []GUID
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

// GetMapData asks for the map's layout, or with Terrain for one chunk of its terrain.
type GetMapData struct {
	asRequest[GetMapData]
	Terrain bool
	Chunk   int32
}

// NewReply implements Request.
func (m *GetMapData) NewReply() Message {
	if m.Terrain {
		return &Unread{m.Tag()}
	}
	return new(MapData)
}

func (m *GetMapData) keys(c *coder) {
	var mode int32
	if m.Terrain {
		mode = 1
	}
	c.key("mode", &mode)
	if !c.writing {
		m.Terrain = mode == 1
	}
	c.key("chunk", &m.Chunk)
}

// MapData answers a GetMapData for the layout.
type MapData struct {
	asReply[MapData]
	// Chunks is how many the terrain has. It is nil if the reply does not say.
	Chunks *int32
}

// The game nests the terrain's facts in one key. Its earlier builds, and the native wire, lay them out flat from there.
func (m *MapData) keys(c *coder) {
	const keysBeforeChunks = 4
	c.key("", new([3]unusedKey))
	terrain := func() {
		c.key("", new([keysBeforeChunks]unusedKey))
		if !c.writing && c.count > 0 && !c.atNull() {
			m.Chunks = new(int32)
		}
		if m.Chunks != nil {
			c.key("chunks", m.Chunks)
		}
	}
	switch {
	case c.writing && !c.native():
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
	asRequest[RequestBlockState]
	Position BlockPosition
}
