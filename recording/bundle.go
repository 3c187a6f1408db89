package recording

import (
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/trainbot/protocol"
)

// The low bits of a packed diff's first number.
const (
	diffDocks = 1 << iota
	diffReverses
	diffHasNode
	diffHasBranch
	diffFlagBits = iota
)

var errBadDiff = errors.New("a bundle's diffs are malformed")

// diffPacker writes each diff against the same train's last one in the block. Bundles are nearly all of a long
// recording, and as frames of the wire they would take several times longer to read than to simulate.
type diffPacker struct {
	// trains has the latest diff of each train, in the order in which the block first names them.
	trains []packedTrain
	// places indexes trains. Only a writer needs it.
	places map[protocol.GUID]int
}

type packedTrain struct {
	id     protocol.GUID
	mascon int32
}

// reset starts a block, which has to be readable without those before it.
func (p *diffPacker) reset() {
	p.trains = p.trains[:0]
	clear(p.places)
}

func (p *diffPacker) pack(bundle *protocol.TickDiffBundle) []byte {
	head := *bundle
	head.Diffs = nil
	out := binary.AppendUvarint(appendSized(nil, protocol.CBOR.EncodeEvent(&head)), uint64(len(bundle.Diffs)))
	next := 0
	for _, diff := range bundle.Diffs {
		place, known := p.places[diff.TrainID]
		if !known {
			place, p.places[diff.TrainID] = len(p.trains), len(p.trains)
			p.trains = append(p.trains, packedTrain{id: diff.TrainID})
		}
		flags := flagsOf(&diff)
		out = binary.AppendVarint(out, int64(place-next)<<diffFlagBits|flags)
		if !known {
			out = append(out, diff.TrainID[:]...)
		}
		out = binary.AppendVarint(out, int64(diff.MasconLevelDiff-p.trains[place].mascon))
		if flags&diffHasNode != 0 {
			out = binary.AppendVarint(out, int64(diff.ApproachingNodeID))
		}
		if flags&diffHasBranch != 0 {
			out = binary.AppendVarint(out, int64(diff.ManualBranchSelectionIndexDiff))
		}
		p.trains[place].mascon, next = diff.MasconLevelDiff, place+1
	}
	return out
}

func flagsOf(diff *protocol.Diff) (flags int64) {
	set := func(flag int64, applies bool) {
		if applies {
			flags |= flag
		}
	}
	set(diffDocks, diff.IsNowDockingSpeedZero)
	set(diffReverses, diff.IsReversedThisTick)
	set(diffHasNode, diff.ApproachingNodeID != protocol.NoNode)
	set(diffHasBranch, diff.ManualBranchSelectionIndexDiff != 0)
	return flags
}

func (p *diffPacker) unpack(body []byte) (*protocol.TickDiffBundle, error) {
	head, rest, err := cutSized(body)
	if err != nil {
		return nil, err
	}
	event, err := parseEvent(head, nil)
	if err != nil {
		return nil, err
	}
	bundle, isBundle := event.(*protocol.TickDiffBundle)
	count, n := binary.Uvarint(rest)
	switch {
	case !isBundle || n <= 0 || count > uint64(len(rest)):
		return nil, errBadDiff
	case count > protocol.MaxListItems:
		return nil, fmt.Errorf("a bundle has more than the limit of %d diffs", protocol.MaxListItems)
	}
	bundle.Diffs = make([]protocol.Diff, count)
	return bundle, p.unpackDiffs(bundle.Diffs, rest[n:])
}

func (p *diffPacker) unpackDiffs(diffs []protocol.Diff, in []byte) error {
	at, place, malformed := 0, int64(-1), false
	number := func() int64 {
		if at < len(in) && in[at] < 0x80 { // most numbers are one byte, and this is the hottest loop of a read
			at++
			return int64(in[at-1]>>1) ^ -int64(in[at-1]&1)
		}
		value, n := binary.Varint(in[at:])
		at, malformed = at+max(n, 0), malformed || n <= 0
		return value
	}
	for i := range diffs {
		diff, first := &diffs[i], number()
		place += 1 + first>>diffFlagBits
		if place == int64(len(p.trains)) && len(in)-at >= len(diff.TrainID) {
			p.trains, at = append(p.trains, packedTrain{id: protocol.GUID(in[at:])}), at+len(diff.TrainID)
		}
		if place < 0 || place >= int64(len(p.trains)) {
			return errBadDiff
		}
		train := &p.trains[place]
		train.mascon += int32(number())
		diff.TrainID, diff.MasconLevelDiff, diff.ApproachingNodeID = train.id, train.mascon, protocol.NoNode
		diff.IsNowDockingSpeedZero, diff.IsReversedThisTick = first&diffDocks != 0, first&diffReverses != 0
		if first&diffHasNode != 0 {
			diff.ApproachingNodeID = int32(number())
		}
		if first&diffHasBranch != 0 {
			diff.ManualBranchSelectionIndexDiff = int32(number())
		}
	}
	if malformed {
		return errBadDiff
	}
	return nil
}
