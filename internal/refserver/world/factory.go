package world

import (
	"fmt"
	"sync"

	"github.com/tinylib/msgp/msgp"

	"example.com/trainbot/internal/core/moddata"
	"example.com/trainbot/protocol"
)

// MaxFactoryBlocks keeps a broadcast of every block's state within the message limit.
const MaxFactoryBlocks = 100_000

// These make a factory of 15,000 blocks weigh about what the game's baseline world does.
const (
	blocksPerChange = 52
	stateBytes      = 168
	terrainChunks   = 8
	chunkBytes      = 64 << 10
)

// factory is the machines that give a world its weight. They do nothing but have their states broadcast.
type factory struct {
	machines int
	next     int

	// requested has a lock of its own, since a join's thousands of requests go past the inbox.
	mu        sync.Mutex
	requested map[protocol.BlockPosition]bool
}

// machineAt lays the machines out in rows, below the tracks.
func machineAt(i int) protocol.BlockPosition {
	const perRow, depth = 200, -10
	return protocol.BlockPosition{X: int32(i % perRow), Y: depth, Z: int32(i / perRow)}
}

func (w *World) buildFactory(machines int) error {
	if machines < 0 || machines > MaxFactoryBlocks {
		return fmt.Errorf("a factory has 0 to %d blocks", MaxFactoryBlocks)
	}
	w.factory.machines = machines
	for i := range machines {
		w.addBlock(machineType, machineAt(i), protocol.North)
	}
	return nil
}

// RequestBlockState asks for a block's state in the next broadcast. It is safe for concurrent use.
func (w *World) RequestBlockState(at protocol.BlockPosition) {
	f := &w.factory
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.requested == nil {
		f.requested = map[protocol.BlockPosition]bool{}
	}
	if len(f.requested) < maxBlocks {
		f.requested[at] = true
	}
}

// broadcastStates sends the states that were asked for, and those of the machines whose turn it is to change.
func (w *World) broadcastStates() {
	f := &w.factory
	f.mu.Lock()
	requested := f.requested
	f.requested = nil
	f.mu.Unlock()
	var changed []protocol.BlockPosition
	for range (f.machines + blocksPerChange - 1) / blocksPerChange {
		f.next = (f.next + 1) % f.machines
		if w.blocks[machineAt(f.next)] != nil && !requested[machineAt(f.next)] {
			changed = append(changed, machineAt(f.next))
		}
	}
	if requested != nil {
		for _, block := range w.blockList {
			if requested[block.Position] {
				changed = append(changed, block.Position)
			}
		}
	}
	if len(changed) == 0 || len(w.Stream.Subscribers) == 0 {
		return
	}
	// Each is [state, position]. They are encoded by hand, since a tick has hundreds.
	state := map[string]any{"CommonMachine": make([]byte, stateBytes)}
	head, _ := msgp.AppendIntf(msgp.AppendArrayHeader(nil, 2), state) // it takes these types
	states := msgp.AppendArrayHeader(make([]byte, 0, (len(head)+16)*len(changed)), uint32(len(changed)))
	for _, at := range changed {
		states = msgp.AppendArrayHeader(append(states, head...), 3)
		states = msgp.AppendInt32(msgp.AppendInt32(msgp.AppendInt32(states, at.X), at.Y), at.Z)
	}
	w.Stream.broadcast(rawMessage(protocol.BlockStatesTag, msgp.Raw(states)))
}

// rawMessage makes a message that package protocol has no type for.
func rawMessage(tag string, fields ...any) *protocol.Raw {
	frame, _ := msgp.AppendIntf(nil, append([]any{tag, 0}, fields...)) // a frame that is cut short fails to parse
	message, err := protocol.ParseRaw(frame)
	if err != nil {
		panic(err) // the fields are the server's own
	}
	return message
}

// answerQuery answers the queries of a player's join, and returns nil for any other request.
func (w *World) answerQuery(player int32, message protocol.Request) protocol.Message {
	switch m := message.(type) {
	case *protocol.GetWorldData:
		return &protocol.WorldData{Blocks: w.blockList}
	case *protocol.GetUnlockState:
		return w.economy.unlockState()
	case *protocol.GetMapData:
		if !m.Terrain {
			return &protocol.MapData{Chunks: new(int32(terrainChunks))}
		} else if m.Chunk >= 0 && m.Chunk < terrainChunks {
			return rawMessage(m.Tag(), make([]byte, chunkBytes))
		}
	case *protocol.Query:
		if m.Name != "va:playerInvRequest" {
			return rawMessage(m.Name, []any{})
		}
		var stacks []any
		for _, item := range Master().All(moddata.Item) {
			stacks = append(stacks, []any{item.ID, w.economy.items[holding{player, item.ID}]})
		}
		return rawMessage(m.Name, player, stacks, []any{0, 0}, []any{}, 0)
	}
	return nil
}
