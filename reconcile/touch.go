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
	for _, event := range i.Evidence.ordered() {
		tick, _ := event.Order()
		if tick <= i.LastGoodTick || (i.DiffTick != nil && tick > *i.DiffTick) {
			continue
		}
		snapshot, replaces := event.(*protocol.TrainSnapshot)
		if replaces && len(i.Replaced) < maxTouches && !slices.Contains(i.Replaced, snapshot.Subject()) {
			i.Replaced = append(i.Replaced, snapshot.Subject())
		}
		if tick <= i.FirstBadTick && len(i.Diff) > 0 {
			i.addTouches(event)
		}
	}
}

func (i *Incident) addTouches(event protocol.Ordered) {
	for _, touch := range Touches(event) {
		touched := func(d Difference) bool { return same(d.Train, touch.Train) && same(d.Node, touch.Node) }
		if len(i.Events) < maxTouches && slices.ContainsFunc(i.Diff, touched) {
			touch.Tick, touch.Seq = event.Order()
			i.Events = append(i.Events, touch)
		}
	}
}

func same[T comparable](a, b *T) bool { return a == b || (a != nil && b != nil && *a == *b) }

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
		what := fmt.Sprintf("connected to node %d, length %d", e.ToNodeID, e.Distance)
		return []Touch{{Node: new(e.FromNodeID), What: what}}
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
