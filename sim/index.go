package sim

import (
	"maps"

	"example.com/trainbot/protocol"
)

const noID int32 = -1

// destKey is a Dest without padding, which a map hashes in one pass.
type destKey [5]int32

func keyOf(d protocol.Dest) destKey {
	return destKey{d.BlockPosition.X, d.BlockPosition.Y, d.BlockPosition.Z, d.ComponentIndex, int32(bit(d.IsFrontSide))}
}

// destIndex maps a Dest to a node id. Forks share base, which never changes, and keep their own edits apart.
type destIndex struct {
	base, edits map[destKey]int32
	// tangled is set for good once two nodes have had one Dest.
	tangled bool
}

func (x *destIndex) get(dest protocol.Dest) int32 { return x.lookup(keyOf(dest)) }

func (x *destIndex) lookup(key destKey) int32 {
	if id, edited := x.edits[key]; edited {
		return id
	}
	if id, found := x.base[key]; found {
		return id
	}
	return noID
}

func (x *destIndex) set(key destKey, id int32) {
	x.tangled = x.tangled || (id != noID && x.lookup(key) != noID)
	if _, inBase := x.base[key]; id == noID && !inBase {
		delete(x.edits, key)
		return
	}
	if x.edits == nil {
		x.edits = map[destKey]int32{}
	}
	x.edits[key] = id
}

func (x *destIndex) fork() destIndex {
	if len(x.edits) > 64+len(x.base)/4 {
		return destIndex{base: x.merged(), tangled: x.tangled}
	}
	return destIndex{base: x.base, edits: maps.Clone(x.edits), tangled: x.tangled}
}

func (x *destIndex) merged() map[destKey]int32 {
	all := maps.Clone(x.base)
	maps.Copy(all, x.edits)
	maps.DeleteFunc(all, func(_ destKey, id int32) bool { return id == noID })
	return all
}
