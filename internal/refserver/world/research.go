package world

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"sync"

	"example.com/trainbot/internal/core/moddata"
	"example.com/trainbot/protocol"
)

//go:embed master/*.json
var masterFiles embed.FS

// MasterFolder returns the files of the reference server's mod, as a game has them in mods/<mod>/master.
func MasterFolder() fs.FS {
	folder, _ := fs.Sub(masterFiles, "master") // the name is valid
	return folder
}

// Master returns the items, blocks and research that the reference server runs on.
var Master = sync.OnceValue(func() *moddata.Data {
	data, err := moddata.Read(MasterFolder(), ".")
	if err != nil {
		panic(err) // the files are embedded
	}
	return data
})

// economy is the players' items and the research that is done.
type economy struct {
	items      map[holding]int32
	researched []*moddata.Entry
	// limited keeps items to stacks, and those to the slots of an inventory.
	limited bool
}

type holding struct{ player, item int32 }

// command runs give and clearInventory.
func (e *economy) command(text string, players int) {
	var player, id, count int32
	items := Master().All(moddata.Item)
	if _, err := fmt.Sscanf(text, "give %d %d %d", &player, &id, &count); err == nil {
		i := slices.IndexFunc(items, func(item *moddata.Entry) bool { return item.ID == id })
		if i >= 0 && player >= 1 && int(player) <= players && count > 0 && (!e.limited || count <= items[i].MaxStack) {
			e.items[holding{player, id}] += min(count, e.room(player, items[i]))
		}
	} else if _, err := fmt.Sscanf(text, "clearInventory %d", &player); err == nil {
		maps.DeleteFunc(e.items, func(h holding, _ int32) bool { return h.player == player })
	}
}

// room returns how many more of an item a player can hold.
func (e *economy) room(player int32, wanted *moddata.Entry) int32 {
	most := int32(math.MaxInt32)
	if e.limited {
		slots := int32(moddata.InventorySlots)
		for _, item := range Master().All(moddata.Item) {
			if item != wanted {
				slots -= (e.items[holding{player, item.ID}] + item.MaxStack - 1) / item.MaxStack
			}
		}
		most = slots * wanted.MaxStack
	}
	return most - e.items[holding{player, wanted.ID}]
}

// pay takes the whole cost, or nothing.
func (e *economy) pay(player int32, cost []moddata.Stack) bool { return e.exchange(player, cost, -1) }

// refund gives back the whole cost, or nothing.
func (e *economy) refund(player int32, cost []moddata.Stack) bool { return e.exchange(player, cost, 1) }

func (e *economy) exchange(player int32, stacks []moddata.Stack, sign int32) bool {
	if len(stacks) == 0 {
		return true
	}
	item := Master().Get(moddata.Item, stacks[0].Item)
	held, change := holding{player, item.ID}, sign*stacks[0].Count
	if change < -e.items[held] || change > e.room(player, item) {
		return false
	}
	e.items[held] += change
	done := e.exchange(player, stacks[1:], sign)
	if !done {
		e.items[held] -= change
	}
	return done
}

func (e *economy) locked(entry *moddata.Entry) bool {
	needed := Master().ResearchFor(entry)
	return len(needed) > 0 && !slices.Contains(e.researched, needed[len(needed)-1])
}

func (e *economy) research(player int32, id protocol.GUID) *protocol.ResearchReply {
	research := Master().Get(moddata.Research, id)
	missing := func(id protocol.GUID) bool { return !slices.Contains(e.researched, Master().Get(moddata.Research, id)) }
	open := research != nil && missing(id) && !slices.ContainsFunc(research.Needs, missing)
	ok := open && e.pay(player, research.Cost)
	if ok {
		e.researched = append(e.researched, research)
	}
	return &protocol.ResearchReply{OK: ok, Research: id}
}

func (e *economy) unlockState() *protocol.UnlockState {
	state := new(protocol.UnlockState)
	for _, entry := range Master().All(moddata.Block, moddata.Car, moddata.Tool) {
		switch {
		case entry.Kind == moddata.Car:
			state.UnlockedCars = append(state.UnlockedCars, entry.GUID)
		case entry.Kind == moddata.Tool:
			state.UnlockedTools = append(state.UnlockedTools, entry.GUID)
		case e.locked(entry):
			state.LockedBlocks = append(state.LockedBlocks, entry.GUID)
		default:
			state.UnlockedBlocks = append(state.UnlockedBlocks, entry.GUID)
		}
	}
	return state
}
