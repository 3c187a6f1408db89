package world

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Layout is a world in full. Point i becomes the nodes 2i, its front, and 2i+1, its back.
type Layout struct {
	Points []Point
	Tracks []Track
	Trains []TrainPlan
}

// Point is a spot of track, in metres.
type Point struct {
	X, Z    float64
	Station bool
}

// Track leads from one node to another, and back between their opposites. It is as long as the straight line.
type Track struct {
	From, To int32
	// Platform puts the track inside a station, where players cannot lift it.
	Platform bool
}

// TrainPlan is a train at rest, heading from one node to the next.
type TrainPlan struct {
	From, To int32
	// Offset is from the node From to the train's tail, in metres.
	Offset float64
	// Cars names the car types, head first.
	Cars  []string
	Stops []StopPlan
	Auto  bool
}

// StopPlan is a stop at a station's node.
type StopPlan struct {
	Node      int32
	WaitTicks int32
}

// maxCoordinate leaves room for the ring of the largest generated world.
const maxCoordinate = 2e6

// CarTypeNamed finds a car type by its name, in any letter case, or by its guid. Failing that, "locomotive" is the
// first that has traction.
func CarTypeNamed(data *sim.TrainData, name string) (sim.CarType, error) {
	var names []string
	for _, carType := range data.CarTypes() {
		if strings.EqualFold(carType.Name, name) || strings.EqualFold(carType.ID.String(), name) {
			return carType, nil
		}
		names = append(names, carType.Name)
	}
	powered := slices.IndexFunc(data.CarTypes(), func(t sim.CarType) bool { return t.Traction > 0 })
	if powered >= 0 && strings.EqualFold(name, "locomotive") {
		return data.CarTypes()[powered], nil
	}
	return sim.CarType{}, fmt.Errorf("no car type is called %q; the train data has %s", name, strings.Join(names, ", "))
}

func (w *World) build(layout Layout) error {
	if err := layout.check(); err != nil {
		return err
	}
	w.BuildRails(layout)
	for i, plan := range layout.Trains {
		if len(plan.Cars) == 0 || len(plan.Cars) > maxCars {
			return fmt.Errorf("train %d: a train has from 1 to %d cars", i, maxCars)
		}
		if _, err := w.BuildTrain(plan); err != nil {
			return fmt.Errorf("train %d: %w", i, err)
		}
	}
	return nil
}

// BuildRails adds a layout's points and tracks, and returns the node that each of its node numbers has become.
func (w *World) BuildRails(layout Layout) (nodes []*sim.Node) {
	for i, heading := range layout.headings() {
		point, blockType := layout.Points[i], pierType
		if point.Station {
			blockType = stationType
		}
		front := w.addPoint(blockType, protocol.Vec3{X: float32(point.X), Z: float32(point.Z)}, heading)
		nodes = append(nodes, front, w.Rails.Opposite(front))
	}
	for _, track := range layout.Tracks {
		from, to := nodes[track.From], nodes[track.To]
		w.layTrack(from, to, w.railType)
		if track.Platform {
			w.Platforms[TrackKey(from.ID, to.ID)] = true
		}
	}
	return nodes
}

func (l Layout) check() error {
	nodes := int32(2 * len(l.Points))
	if len(l.Points) > (protocol.MaxNodeID+1)/2-maxSidings || len(l.Trains) > MaxTrains {
		return fmt.Errorf("the world is past the limit of %d rail nodes or %d trains", protocol.MaxNodeID+1, MaxTrains)
	}
	for i, point := range l.Points {
		if within := math.Abs(point.X) <= maxCoordinate && math.Abs(point.Z) <= maxCoordinate; !within {
			return fmt.Errorf("point %d lies more than %.0f m from the origin", i, maxCoordinate)
		}
	}
	for i, track := range l.Tracks {
		if min(track.From, track.To) < 0 || max(track.From, track.To) >= nodes || track.From/2 == track.To/2 {
			return fmt.Errorf("track %d does not join two different points", i)
		}
		if a, b := l.Points[track.From/2], l.Points[track.To/2]; math.Hypot(b.X-a.X, b.Z-a.Z) > 100*maxTrackMetres {
			return fmt.Errorf("track %d is longer than %d m", i, 100*maxTrackMetres)
		}
	}
	return nil
}

// headings points each front node along the mean of its tracks, by a third of the shortest.
func (l Layout) headings() []protocol.Vec3 {
	type pull struct{ x, z, reach float64 }
	pulls := make([]pull, len(l.Points))
	for _, track := range l.Tracks {
		a, b := l.Points[track.From/2], l.Points[track.To/2]
		length := math.Hypot(b.X-a.X, b.Z-a.Z)
		for _, node := range []int32{track.From, track.To} {
			if p, sign := &pulls[node/2], float64(1-node%2*2); length > 0 {
				p.x, p.z = p.x+sign*(b.X-a.X)/length, p.z+sign*(b.Z-a.Z)/length
				if p.reach == 0 || length/3 < p.reach {
					p.reach = length / 3
				}
			}
		}
	}
	headings := make([]protocol.Vec3, len(pulls))
	for i, p := range pulls {
		if norm := math.Hypot(p.x, p.z); norm > 0 {
			headings[i] = protocol.Vec3{X: float32(p.x / norm * p.reach), Z: float32(p.z / norm * p.reach)}
		}
	}
	return headings
}

// BuildTrain adds a train, with fuel.
func (w *World) BuildTrain(plan TrainPlan) (*Train, error) {
	edge, found := w.Rails.Edge(plan.From, plan.To)
	if !found {
		return nil, fmt.Errorf("no track leads from node %d to node %d", plan.From, plan.To)
	}
	t := &Train{ID: NewGUID(w.Random)}
	for _, name := range plan.Cars {
		carType, err := CarTypeNamed(w.Data, name)
		if err != nil {
			return nil, err
		}
		t.Cars = append(t.Cars, w.newCar(carType, true))
	}
	offset := plan.Offset * sim.UnitsPerMetre
	if within := offset >= 0 && offset <= float64(edge.Distance); !within {
		return nil, fmt.Errorf("its track is only %.1f m long", float64(edge.Distance)/sim.UnitsPerMetre)
	}
	tail := sim.Position{
		Nodes:          []*sim.Node{w.Rails.Node(plan.To), w.Rails.Node(plan.From)},
		DistanceToNext: edge.Distance - int32(offset),
	}
	var err error
	t.Position, err = tail.Ahead(w.Rails, w.lengthOf(t.Cars))
	if err != nil {
		return nil, err
	}
	for _, stop := range plan.Stops {
		node := w.Rails.Node(stop.Node)
		if node == nil || !w.isStation(node.Dest.BlockPosition) {
			return nil, fmt.Errorf("node %d is not a station", stop.Node)
		}
		t.stops = append(t.stops, protocol.StopAt(node.Dest, stop.WaitTicks))
	}
	if w.gameRules {
		w.SetAuto(t, plan.Auto)
	} else {
		t.Auto = plan.Auto && len(t.stops) > 0
	}
	w.AddTrain(t)
	return t, nil
}
