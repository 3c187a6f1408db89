package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const (
	mapWidth, mapHeight = 480.0, 260.0
	maxMapEdges         = 4000
	closeUpMetres       = 160
)

// trackMap is the track from above, laid out for SVG, with what diverged drawn on it.
type trackMap struct {
	Caption               string
	Track, Local, Server  string
	Focus                 mark
	LocalNose, ServerNose *mark
}

// view maps metres to a map's view box.
type view struct{ x, z, scale float64 }

func fit(points []protocol.Vec3, leastMetres float64) view {
	low, high := points[0], points[0]
	for _, p := range points {
		low.X, low.Z, high.X, high.Z = min(low.X, p.X), min(low.Z, p.Z), max(high.X, p.X), max(high.Z, p.Z)
	}
	width, depth := max(float64(high.X-low.X)*1.2, leastMetres), max(float64(high.Z-low.Z)*1.2, 1)
	return view{float64(low.X+high.X) / 2, float64(low.Z+high.Z) / 2, min(mapWidth/width, mapHeight/depth)}
}

func (v view) at(p protocol.Vec3) mark {
	right, up := (float64(p.X)-v.x)*v.scale, (float64(p.Z)-v.z)*v.scale
	return mark{X: round1(mapWidth/2 + right), Y: round1(mapHeight/2 - up)}
}

func (v view) line(points ...protocol.Vec3) string {
	parts := make([]string, len(points))
	for i, p := range points {
		parts[i] = fmt.Sprint(v.at(p).X, ",", v.at(p).Y)
	}
	return strings.Join(parts, " ")
}

// track draws one direction of each track that comes near the view.
func (v view) track(rails *protocol.RailGraph, nodes map[int32]*protocol.RailNode) string {
	var curves []string
	for _, edge := range rails.Connections {
		from, to := nodes[edge.FromNodeID], nodes[edge.ToNodeID]
		if from == nil || to == nil || edge.FromNodeID > edge.ToNodeID^1 || len(curves) == maxMapEdges {
			continue
		}
		a, b := v.at(from.OriginPoint), v.at(to.OriginPoint)
		nearAcross := max(a.X, b.X) > -mapWidth && min(a.X, b.X) < 2*mapWidth
		if nearAcross && max(a.Y, b.Y) > -mapHeight && min(a.Y, b.Y) < 2*mapHeight {
			curve := sim.CurveOf(from, to)
			curves = append(curves, "M"+v.line(curve[0])+"C"+v.line(curve[1:]...))
		}
	}
	return strings.Join(curves, "")
}

func outline(cars []reconcile.CarView) (points []protocol.Vec3) {
	for _, car := range cars {
		if car.Front.Edge.From >= 0 && car.Rear.Edge.From >= 0 {
			points = append(points, car.Front.Position, car.Rear.Position)
		}
	}
	return points
}

// trackMaps gives the whole world and a close-up, if the incident has a place.
func trackMaps(i *result.Incident) []trackMap {
	if i.Rails == nil || len(i.Rails.Nodes) == 0 || len(i.Diff) == 0 {
		return nil
	}
	nodes, everywhere := map[int32]*protocol.RailNode{}, []protocol.Vec3{}
	for n := range i.Rails.Nodes {
		node := &i.Rails.Nodes[n]
		nodes[node.ID], everywhere = node, append(everywhere, node.OriginPoint)
	}
	var local, server []protocol.Vec3
	if len(i.Bogies) > 0 {
		local, server = outline(i.Bogies[0].Local), outline(i.Bogies[0].Server)
	}
	focus, caption := slices.Concat(local, server), "Close-up of "+i.Diff[0].Subject()
	if id := i.Diff[0].Node; id != nil && nodes[*id] != nil {
		focus = []protocol.Vec3{nodes[*id].OriginPoint}
	}
	if len(focus) == 0 {
		return nil
	}
	whole, near := fit(everywhere, closeUpMetres), fit(focus, closeUpMetres)
	overview := trackMap{Caption: "The whole track", Track: whole.track(i.Rails, nodes), Focus: whole.at(focus[0])}
	closeUp := trackMap{Caption: caption, Track: near.track(i.Rails, nodes), Focus: near.at(focus[0])}
	closeUp.Local, closeUp.Server = near.line(local...), near.line(server...)
	if len(local) > 0 && len(server) > 0 {
		closeUp.LocalNose, closeUp.ServerNose = new(near.at(local[0])), new(near.at(server[0]))
		apart := math.Hypot(float64(local[0].X-server[0].X), float64(local[0].Z-server[0].Z))
		closeUp.Caption = fmt.Sprintf("Close-up: the two noses are %.3f m apart", apart)
		if apart < 0.001 {
			closeUp.Caption = "Close-up: the two noses are less than 1 mm apart"
		}
	}
	return []trackMap{overview, closeUp}
}
