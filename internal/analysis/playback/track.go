package playback

import (
	"cmp"
	"math"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// pageNodes is how many node ids a TrackPage covers. An edit leaves the other pages as they were.
const pageNodes = 64

// TrackPage is some nodes of the rail graph, seen from above, with the lanes that leave them.
type TrackPage []TrackNode

// TrackNode is one node. Front is the way that it faces. Points are x and z in metres.
type TrackNode struct {
	ID    int32      `json:"id"`
	At    [2]float32 `json:"at"`
	Front [2]float32 `json:"front"`
	// Place is the node's Dest, which is how the wire names it in a train's position.
	Place string `json:"place"`
	// Station is inferred: the block has a second rail component, a train docked there, or a timetable names it.
	Station bool `json:"station,omitempty"`
	// Lanes has the node that each lane leads to, and its length in units.
	Lanes [][2]int32 `json:"lanes"`
	// Handles has the two inner points of each lane's curve.
	Handles [][2][2]float32 `json:"handles"`
}

// Track returns the rail graph at a moment, or ErrNoState.
func (t *Timeline) Track(at Moment) ([]TrackPage, error) {
	return readAt(t, at, func(w *walk) ([]TrackPage, error) { return w.track(), nil })
}

func (w *walk) track() []TrackPage {
	pages := []TrackPage{}
	if w.replica.World() == nil {
		return pages
	}
	rails, wide := w.replica.World().Rails(), map[protocol.BlockPosition]bool{}
	for node := range rails.Nodes() {
		if node.Dest.ComponentIndex > 0 {
			wide[node.Dest.BlockPosition] = true
		}
	}
	page := int32(-1)
	for node := range rails.Nodes() {
		if node.ID/pageNodes != page {
			page, pages = node.ID/pageNodes, append(pages, nil)
		}
		block := node.Dest.BlockPosition
		drawn := TrackNode{
			ID: node.ID, At: fromAbove(node.OriginPoint), Front: fromAbove(node.FrontControlPoint),
			Place: node.Dest.String(), Station: wide[block] || w.timeline.stations[block],
			Lanes: [][2]int32{}, Handles: [][2][2]float32{},
		}
		for _, edge := range rails.Edges(node.ID) {
			drawn.Lanes = append(drawn.Lanes, [2]int32{edge.ToNodeID, edge.Distance})
			curve := sim.CurveOf(node, cmp.Or(rails.Node(edge.ToNodeID), node))
			drawn.Handles = append(drawn.Handles, [2][2]float32{fromAbove(curve[1]), fromAbove(curve[2])})
		}
		pages[len(pages)-1] = append(pages[len(pages)-1], drawn)
	}
	return pages
}

// fromAbove puts a point that JSON cannot hold at the origin.
func fromAbove(p protocol.Vec3) [2]float32 {
	if sum := float64(p.X) + float64(p.Z); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return [2]float32{}
	}
	return [2]float32{p.X, p.Z}
}
