package world

import (
	"embed"
	"fmt"
	"io/fs"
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

// economy is the players' items and the research that is done. Only blocks and research cost anything, so that cars
// and tracks need no preparation.
type economy struct {
	items      map[holding]int32
	researched []*moddata.Entry
}

type holding struct{ player, item int32 }

// command runs give and clearInventory.
func (e *economy) command(text string, players int) {
	var h holding
	var count int32
	items := int32(len(Master().All(moddata.Item)))
	if _, err := fmt.Sscanf(text, "give %d %d %d", &h.player, &h.item, &count); err == nil {
		if h.player >= 1 && int(h.player) <= players && h.item >= 1 && h.item <= items && count > 0 {
			if e.items == nil {
				e.items = map[holding]int32{}
			}
			e.items[h] += min(count, math.MaxInt32-e.items[h])
		}
	} else if _, err := fmt.Sscanf(text, "clearInventory %d", &h.player); err == nil {
		for h.item = 1; h.item <= items; h.item++ {
			delete(e.items, h)
		}
	}
}

func holdingOf(player int32, stack moddata.Stack) holding {
	return holding{player, Master().Get(moddata.Item, stack.Item).ID}
}

// pay takes the whole cost, or nothing.
func (e *economy) pay(player int32, cost []moddata.Stack) bool {
	lacks := func(stack moddata.Stack) bool { return e.items[holdingOf(player, stack)] < stack.Count }
	if slices.ContainsFunc(cost, lacks) {
		return false
	}
	for _, stack := range cost {
		e.items[holdingOf(player, stack)] -= stack.Count
	}
	return true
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
