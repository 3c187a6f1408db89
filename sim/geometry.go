package sim

import (
	"errors"
	"math"

	"example.com/trainbot/protocol"
)

// Spot is a point on an edge.
type Spot struct {
	From, To *Node
	// Offset is the distance from From, and Length the edge's; both are in units.
	Offset, Length int32
}

// Fraction is the spot's place along its edge, from 0 to 1.
func (s Spot) Fraction() float32 {
	if s.Length <= 0 {
		return 1
	}
	return float32(float64(s.Offset) / float64(s.Length))
}

// Point places the spot in the world, on its edge's curve.
func (s Spot) Point() protocol.Vec3 {
	const pieces = 16
	curve := CurveOf(s.From, s.To)
	var lengths [pieces + 1]float64
	for i := 1; i <= pieces; i++ {
		a, b := curve.at(float64(i-1)/pieces), curve.at(float64(i)/pieces)
		lengths[i] = lengths[i-1] + math.Hypot(math.Hypot(b[0]-a[0], b[1]-a[1]), b[2]-a[2])
	}
	// The curve's parameter does not run at a steady speed, so find it by length.
	t, wanted := 0.0, float64(float64(s.Fraction())*lengths[pieces])
	for i := range pieces {
		if piece := lengths[i+1] - lengths[i]; piece > 0 && wanted >= lengths[i] {
			t = (float64(i) + min((wanted-lengths[i])/piece, 1)) / pieces
		}
	}
	p := curve.at(t)
	return protocol.Vec3{X: float32(p[0]), Y: float32(p[1]), Z: float32(p[2])}
}

// Curve is the four points of a cubic Bézier curve.
type Curve [4]protocol.Vec3

// CurveOf returns the shape of the edge between two nodes. No hash depends on it.
//
// The game's control points are unit directions, which it scales by a quarter of the straight distance. One of any
// other length is an offset in metres, as a server on the native wire may send.
func CurveOf(from, to *Node) Curve {
	const share, tolerance = 0.25, 1e-3
	a, b := from.OriginPoint, to.OriginPoint
	reach := float32(share * norm(protocol.Vec3{X: b.X - a.X, Y: b.Y - a.Y, Z: b.Z - a.Z}))
	handle := func(origin, control protocol.Vec3) protocol.Vec3 {
		scale := float32(1)
		if math.Abs(norm(control)-1) < tolerance {
			scale = reach
		}
		x, y, z := float32(scale*control.X), float32(scale*control.Y), float32(scale*control.Z)
		return protocol.Vec3{X: origin.X + x, Y: origin.Y + y, Z: origin.Z + z}
	}
	return Curve{a, handle(a, from.FrontControlPoint), handle(b, to.BackControlPoint), b}
}

func norm(v protocol.Vec3) float64 {
	return math.Hypot(math.Hypot(float64(v.X), float64(v.Y)), float64(v.Z))
}

func (c Curve) at(t float64) [3]float64 {
	u := 1 - t
	axis := func(from, out, in, to float32) float64 {
		return float64(u*u*u*float64(from)) + float64(3*u*u*t*float64(out)) +
			float64(3*u*t*t*float64(in)) + float64(t*t*t*float64(to))
	}
	a, out, in, b := c[0], c[1], c[2], c[3]
	return [3]float64{axis(a.X, out.X, in.X, b.X), axis(a.Y, out.Y, in.Y, b.Y), axis(a.Z, out.Z, in.Z, b.Z)}
}

// SpotBehindNose returns the point that lies some units behind the nose. A point exactly on a node belongs to the
// edge that the train's body covers: the one behind it, except at the tail. It reports false if the track is gone.
func (p *Position) SpotBehindNose(g *Graph, units int32) (Spot, bool) {
	left := int64(p.DistanceToNext) + int64(units)
	for i := range len(p.Nodes) - 1 {
		length := p.edge(g, i)
		if length < 0 || left < 0 {
			break
		}
		if left < int64(length) || (left == int64(length) && units >= p.Length && length > 0) {
			return Spot{From: p.Nodes[i+1], To: p.Nodes[i], Offset: length - int32(left), Length: length}, true
		}
		left -= int64(length)
	}
	return Spot{}, false
}

// Stretch returns the position of a part of the train, or of a car beside it: its nose is that many units behind
// this nose. The part must lie on this position's nodes.
func (p *Position) Stretch(g *Graph, behindNose, length int32) (Position, error) {
	part := p.Clone()
	part.DistanceToNext, part.Length = p.DistanceToNext+behindNose, length
	err := part.trim(g)
	return part, err
}

// Ahead returns the position of something of a given length whose tail touches this nose. At a fork it takes the
// first edge.
func (p *Position) Ahead(g *Graph, length int32) (Position, error) {
	const maxNodes = 1024
	reach := p.Clone()
	for reach.Exists() && len(reach.Nodes) < len(p.Nodes)+maxNodes {
		if reach.DistanceToNext >= length {
			return reach.Stretch(g, -length, length)
		}
		edges, before := g.Edges(reach.Nodes[0].ID), len(reach.Nodes)
		if len(edges) > 0 && g.Node(edges[0].ToNodeID) != nil {
			reach.Extend(g, g.Node(edges[0].ToNodeID))
		}
		if len(reach.Nodes) == before {
			break
		}
	}
	return Position{}, errors.New("the track ends too soon")
}

// Reversed returns a trimmed copy of the position, turned round.
func (p *Position) Reversed(g *Graph) (Position, error) {
	turned := p.Clone()
	if err := turned.Reverse(g); err != nil {
		return Position{}, err
	}
	err := turned.trim(g)
	return turned, err
}

// Length returns the length of a path, in units.
func (g *Graph) Length(path []*Node) (units int64) {
	for i := 1; i < len(path); i++ {
		units += int64(g.Distance(path[i-1], path[i]))
	}
	return units
}
