package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
)

const maxTouches = 100

// Touch is an event that acted on a diverged train or node.
type Touch struct {
	Tick  uint32         `json:"tick"`
	Seq   uint32         `json:"seq"`
	Train *protocol.GUID `json:"train,omitempty"`
	Node  *int32         `json:"node,omitempty"`
	What  string         `json:"what"`
}

// addContext reads the evidence for the events that bear on the diff.
func (i *Incident) addContext() {
	trains, nodes := map[protocol.GUID]bool{}, map[int32]bool{}
	for _, d := range i.Diff {
		if d.Train != nil {
			trains[*d.Train] = true
		} else {
			nodes[*d.Node] = true
		}
	}
	replaced := map[protocol.GUID]bool{}
	for _, event := range i.Evidence.ordered() {
		tick, seq := event.Order()
		if tick <= i.LastGoodTick || (i.DiffTick != nil && tick > *i.DiffTick) {
			continue
		}
		if snapshot, ok := event.(*protocol.TrainSnapshot); ok && !replaced[snapshot.Subject()] && len(i.Replaced) < maxTouches {
			replaced[snapshot.Subject()], i.Replaced = true, append(i.Replaced, snapshot.Subject())
		}
		if tick > i.FirstBadTick || len(i.Diff) == 0 {
			continue
		}
		for _, touch := range Touches(event) {
			if len(i.Events) < maxTouches && ((touch.Train != nil && trains[*touch.Train]) || (touch.Node != nil && nodes[*touch.Node])) {
				touch.Tick, touch.Seq = tick, seq
				i.Events = append(i.Events, touch)
			}
		}
	}
}

// ordered returns the evidence's events by id, each once.
func (e *Evidence) ordered() []protocol.Ordered {
	var events []protocol.Ordered
	if e.Checkpoint != nil {
		events = slices.Clone(e.Checkpoint.pending)
	}
	for _, message := range e.Messages {
		if event, ok := message.(protocol.Ordered); ok {
			events = append(events, event)
		}
	}
	byID := func(a, b protocol.Ordered) int {
		return cmp.Compare(buffer.NewTickUnifiedID(a.Order()), buffer.NewTickUnifiedID(b.Order()))
	}
	slices.SortStableFunc(events, byID)
	return slices.CompactFunc(events, func(a, b protocol.Ordered) bool { return byID(a, b) == 0 })
}

// Touches says what an event does to each train or node. It leaves Tick and Seq to the caller.
func Touches(event protocol.Ordered) []Touch {
	switch e := event.(type) {
	case *protocol.TickDiffBundle:
		all := make([]Touch, len(e.Diffs))
		for i, diff := range e.Diffs {
			all[i] = Touch{Train: new(diff.TrainID), What: describeDiff(diff)}
		}
		return all
	case *protocol.TrainSnapshot:
		if e.IsDeleted {
			return []Touch{{Train: new(e.Subject()), What: "deleted"}}
		}
		return []Touch{{Train: new(e.Subject()), What: "replaced by a snapshot"}}
	case *protocol.RailNode:
		return []Touch{{Node: new(e.ID), What: "created as " + e.GUID.String()}}
	case *protocol.RailNodeRemoved:
		return []Touch{{Node: new(e.ID), What: "removed as " + e.GUID.String()}}
	case *protocol.RailConnectionCreated:
		return []Touch{{Node: new(e.FromNodeID), What: fmt.Sprintf("connected to node %d, length %d", e.ToNodeID, e.Distance)}}
	case *protocol.RailConnectionRemoved:
		return []Touch{{Node: new(e.FromNodeID), What: fmt.Sprintf("disconnected from node %d", e.ToNodeID)}}
	}
	return nil
}

func describeDiff(d protocol.Diff) string {
	var parts []string
	if d.IsReversedThisTick {
		parts = append(parts, "reversed")
	}
	if d.MasconLevelDiff != 0 {
		parts = append(parts, fmt.Sprintf("mascon %+d", d.MasconLevelDiff))
	}
	if d.ManualBranchSelectionIndexDiff != 0 {
		parts = append(parts, fmt.Sprintf("branch index %+d", d.ManualBranchSelectionIndexDiff))
	}
	if d.ApproachingNodeID != protocol.NoNode {
		parts = append(parts, fmt.Sprintf("approaching node %d", d.ApproachingNodeID))
	}
	if d.IsNowDockingSpeedZero {
		parts = append(parts, "docking")
	}
	return cmp.Or(strings.Join(parts, ", "), "no change")
}
