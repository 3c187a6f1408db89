package reconcile

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	maxDifferences  = 500
	maxPlacedTrains = 8
)

// Difference is one hashed field on which a bot and the server disagree. Exactly one of Train and Node is set.
//
// A train's fields are exists, speed, accumulated_distance, mascon, branch_index, cars, length, distance_to_next and
// nodes. A node's are exists, guid, dest, origin, front_control, back_control and edges.
type Difference struct {
	Train *protocol.GUID `json:"train,omitempty"`
	Node  *int32         `json:"node,omitempty"`
	Field string         `json:"field"`
	// Local and Server are JSON values. What JSON cannot hold, such as a NaN, is given as text.
	Local  json.RawMessage `json:"local"`
	Server json.RawMessage `json:"server"`
	// Root marks a field on which the cause acted; the others follow from it. Ulps counts the float64 values between
	// two numbers. The search for the cause sets both, and a replica neither.
	Root bool   `json:"root,omitempty"`
	Ulps uint64 `json:"ulps,omitempty"`
}

// Subject names the train or node.
func (d Difference) Subject() string {
	switch {
	case d.Train != nil:
		return "train " + d.Train.String()
	case d.Node != nil:
		return fmt.Sprint("node ", *d.Node)
	}
	return "?"
}

// differ collects the differences of one subject after another.
type differ struct {
	subject Difference
	found   []Difference
	omitted int
}

func check[T any](d *differ, field string, same bool, local, server T) {
	switch {
	case same:
	case len(d.found) == maxDifferences:
		d.omitted++
	default:
		d.found = append(d.found, Difference{Train: d.subject.Train, Node: d.subject.Node, Field: field, Local: jsonValue(local), Server: jsonValue(server)})
	}
}

func checkEqual[T comparable](d *differ, field string, local, server T) {
	check(d, field, local == server, local, server)
}

func checkBits(d *differ, field string, local, server float64) {
	check(d, field, math.Float64bits(local) == math.Float64bits(server), local, server)
}

func jsonValue[T any](v T) json.RawMessage {
	value, err := json.Marshal(v)
	if err != nil {
		return jsonValue(fmt.Sprint(v))
	}
	return value
}

// compare fills in an incident's diff against a snapshot as it was sent, and returns the world that a joiner would
// make of that snapshot.
func (r *Replica) compare(incident *Incident, reference Snapshot) *sim.World {
	rails := r.options.Shared.graph(&reference.Rails.Snapshot)
	d := differ{found: []Difference{}}
	d.trains(r.World(), reference.Trains.Snapshots)
	d.rails(r.World().Rails(), rails)
	incident.DiffTick, incident.Diff, incident.DiffOmitted = new(r.Applied().Tick()), d.found, d.omitted
	if len(d.found) == 0 {
		incident.DiffNote = fmt.Sprintf("the diff is empty: the states agree again at tick %d", *incident.DiffTick)
	}
	restored, _ := sim.NewWorld(r.options.Data, rails, reference.Trains.Snapshots) // a train that fails has no place
	var lanes views
	for _, difference := range d.found {
		id, placed := difference.Train, len(incident.Bogies)
		if id != nil && placed < maxPlacedTrains && (placed == 0 || incident.Bogies[placed-1].Train != *id) {
			incident.Bogies = append(incident.Bogies, TrainPlaces{*id, lanes.cars(r.World(), *id), lanes.cars(restored, *id)})
		}
	}
	return restored
}

func (d *differ) trains(local *sim.World, server []protocol.Train) {
	sent := make(map[protocol.GUID]bool, len(server))
	for i := range server {
		id := server[i].Simulation.TrainID
		sent[id], d.subject = true, Difference{Train: &id}
		if train := local.Train(id); train != nil {
			d.train(train.Snapshot(), server[i])
		} else if !id.IsZero() {
			checkEqual(d, "exists", false, true)
		}
	}
	for train := range local.Trains() {
		d.subject = Difference{Train: new(train.ID)}
		checkEqual(d, "exists", true, sent[train.ID])
	}
}

func (d *differ) train(local, server protocol.Train) {
	a, b := local.Simulation, server.Simulation
	checkBits(d, "speed", a.CurrentSpeed, b.CurrentSpeed)
	checkBits(d, "accumulated_distance", a.AccumulatedDistance, b.AccumulatedDistance)
	checkEqual(d, "mascon", a.MasconLevel, b.MasconLevel)
	checkEqual(d, "branch_index", a.ManualBranchSelectionIndex, b.ManualBranchSelectionIndex)
	check(d, "cars", slices.Equal(a.Cars, b.Cars), carValues(a.Cars), carValues(b.Cars))
	var p, q protocol.RailPosition
	if local.RailPosition != nil {
		p = *local.RailPosition
	}
	if server.RailPosition != nil {
		q = *server.RailPosition
	}
	checkEqual(d, "length", p.TrainLength, q.TrainLength)
	checkEqual(d, "distance_to_next", p.DistanceToNextNode, q.DistanceToNextNode)
	check(d, "nodes", slices.Equal(p.RailNodes, q.RailNodes), destValues(p.RailNodes), destValues(q.RailNodes))
}

func (d *differ) rails(local, server *sim.Graph) {
	if local == server {
		return
	}
	for id := range max(local.Slots(), server.Slots()) {
		d.subject = Difference{Node: &id}
		a, b := local.Node(id), server.Node(id)
		if checkEqual(d, "exists", a != nil, b != nil); a != nil && b != nil && !sameNode(*a, *b) {
			checkEqual(d, "guid", a.GUID, b.GUID)
			checkEqual(d, "dest", a.Dest.String(), b.Dest.String())
			check(d, "origin", sameVector(a.OriginPoint, b.OriginPoint), a.OriginPoint, b.OriginPoint)
			check(d, "front_control", sameVector(a.FrontControlPoint, b.FrontControlPoint), a.FrontControlPoint, b.FrontControlPoint)
			check(d, "back_control", sameVector(a.BackControlPoint, b.BackControlPoint), a.BackControlPoint, b.BackControlPoint)
		}
		if p, q := local.Edges(id), server.Edges(id); !slices.Equal(p, q) {
			x, y := edgeValues(p), edgeValues(q)
			check(d, "edges", slices.Equal(x, y), x, y)
		}
	}
}

type carValue struct {
	ID      protocol.CarID `json:"id"`
	Forward bool           `json:"forward"`
	Type    protocol.GUID  `json:"type"`
	Weight  int32          `json:"weight"`
}

func carValues(cars []protocol.Car) []carValue {
	values := make([]carValue, len(cars))
	for i, car := range cars {
		values[i] = carValue{car.ID, car.IsFacingForward, car.TypeID, car.Weight}
	}
	return values
}

func destValues(dests []protocol.Dest) []string {
	values := make([]string, len(dests))
	for i, dest := range dests {
		values[i] = dest.String()
	}
	return values
}

type edgeValue struct {
	To       int32         `json:"to"`
	Length   int32         `json:"length"`
	Type     protocol.GUID `json:"type"`
	Drawable bool          `json:"drawable"`
}

// edgeValues sorts, since the order of a node's edges is not hashed.
func edgeValues(edges []sim.Edge) []edgeValue {
	values := make([]edgeValue, len(edges))
	for i, e := range slices.SortedStableFunc(slices.Values(edges), sim.CompareEdges) {
		values[i] = edgeValue{e.ToNodeID, e.Distance, e.RailType, e.IsDrawable}
	}
	return values
}
