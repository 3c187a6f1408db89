package reconcile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	maxDifferences  = 500
	maxPlacedTrains = 8
)

// FieldEdgeOrder is the one field that is not hashed. It decides between paths of equal length.
const FieldEdgeOrder = "edge_order"

func isEdgeOrder(d Difference) bool { return d.Field == FieldEdgeOrder }

// Difference is one field on which a bot and the server disagree. Exactly one of Train and Node is set.
//
// A train's fields are those of sim.Fields. A node's are exists, guid, dest, origin, front_control, back_control,
// edges and FieldEdgeOrder.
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

// differ collects differences, up to a limit.
type differ struct {
	found   []Difference
	omitted int
}

// add takes the train or node from subject.
func (d *differ) add(subject Difference, field string, local, server any) {
	if len(d.found) == maxDifferences {
		d.omitted++
		return
	}
	subject.Field, subject.Local, subject.Server = field, sim.JSON(local), sim.JSON(server)
	d.found = append(d.found, subject)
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
		incident.DiffNote = fmt.Sprintf("the diff is empty: the states agree at tick %d", *incident.DiffTick)
	}
	restored, _ := sim.NewWorld(r.options.Data, rails, reference.Trains.Snapshots) // a train that fails has no place
	for _, difference := range d.found {
		id, placed := difference.Train, len(incident.Bogies)
		if id != nil && placed < maxPlacedTrains && (placed == 0 || incident.Bogies[placed-1].Train != *id) {
			places := TrainPlaces{*id, carViews(r.World(), *id), carViews(restored, *id)}
			incident.Bogies = append(incident.Bogies, places)
		}
	}
	return restored
}

// DiffTrain lists the fields in which two states of one train differ. A nil train is one that does not exist.
func DiffTrain(local, server *protocol.Train) []Difference {
	var d differ
	d.train(local, server)
	return d.found
}

// DiffRails lists the first few hundred fields in which the nodes of two graphs differ.
func DiffRails(local, server *sim.Graph) []Difference {
	var d differ
	d.rails(local, server)
	return d.found
}

func (d *differ) trains(local *sim.World, server []protocol.Train) {
	sent := make(map[protocol.GUID]bool, len(server))
	for i := range server {
		id := server[i].Simulation.TrainID
		sent[id] = true
		if train := local.Train(id); train != nil {
			d.train(new(train.Snapshot()), &server[i])
		} else if !id.IsZero() {
			d.train(nil, &server[i])
		}
	}
	for train := range local.Trains() {
		if !sent[train.ID] {
			d.train(new(train.Snapshot()), nil)
		}
	}
}

func (d *differ) train(local, server *protocol.Train) {
	for field := range sim.Compare(local, server).All() {
		id := cmp.Or(local, server).Simulation.TrainID
		d.add(Difference{Train: &id}, field.Name, field.Value(local), field.Value(server))
	}
}

func (d *differ) rails(local, server *sim.Graph) {
	if local == server {
		return
	}
	for id := range max(local.Slots(), server.Slots()) {
		d.node(id, local.Node(id), server.Node(id))
		if p, q := local.Edges(id), server.Edges(id); !slices.Equal(p, q) {
			if x, y := edgeValues(p), edgeValues(q); !slices.Equal(x, y) {
				d.add(Difference{Node: &id}, "edges", x, y)
			} else if x, y := edgeEnds(p), edgeEnds(q); !slices.Equal(x, y) {
				d.add(Difference{Node: &id}, FieldEdgeOrder, x, y)
			}
		}
	}
}

func (d *differ) node(id int32, a, b *sim.Node) {
	if sim.SameNode(a, b) {
		return
	}
	check := func(field string, same bool, local, server any) {
		if !same {
			d.add(Difference{Node: &id}, field, local, server)
		}
	}
	vector := func(field string, p, q protocol.Vec3) { check(field, sim.SameVector(p, q), p, q) }
	if a == nil || b == nil {
		check("exists", false, a != nil, b != nil)
		return
	}
	check("guid", a.GUID == b.GUID, a.GUID, b.GUID)
	check("dest", a.Dest == b.Dest, a.Dest.String(), b.Dest.String())
	vector("origin", a.OriginPoint, b.OriginPoint)
	vector("front_control", a.FrontControlPoint, b.FrontControlPoint)
	vector("back_control", a.BackControlPoint, b.BackControlPoint)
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

func edgeEnds(edges []sim.Edge) (nodes []int32) {
	for _, e := range edges {
		nodes = append(nodes, e.ToNodeID)
	}
	return nodes
}
