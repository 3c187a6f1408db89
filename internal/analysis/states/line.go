package states

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// line is a program's state at the end of one tick. What is nil was left out. The names match in any case.
type line struct {
	number                         int
	Tick, UnitsHash, RailGraphHash *word
	Trains                         []train
}

type train struct {
	TrainUnitInstanceID                     *guid
	CurrentSpeed, AccumulatedDistance       *float
	MasconLevel, ManualBranchSelectionIndex *word
	TrainLength, DistanceToNextNode         *word
	NodeIDs                                 []word
	TargetNodeID                            *word
	DockPending                             *bool
	Cars                                    []car
}

type car struct {
	TrainCarInstanceID *protocol.CarID
	IsFacingForward    *bool
	TrainCarMasterID   *guid
	Weight             *word
}

// word is 32 bits, printed with or without a sign, as a number or as text.
type word int32

func (w *word) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	if err != nil || value != math.Trunc(value) || value < math.MinInt32 || value > math.MaxUint32 {
		return fmt.Errorf("%.40s is not a whole number of 32 bits", text)
	}
	*w = word(int64(value))
	return nil
}

// float may be text too, which is how JSON has to hold a NaN.
type float float64

func (f *float) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	if err != nil {
		return fmt.Errorf("%.40s is not a number", text)
	}
	*f = float(value)
	return nil
}

// guid may have braces, and lack its hyphens.
type guid protocol.GUID

func (g *guid) UnmarshalText(text []byte) error {
	digits := strings.ReplaceAll(strings.Trim(string(text), "{}"), "-", "")
	value, err := hex.DecodeString(digits)
	if err != nil || len(value) != len(g) {
		return fmt.Errorf("%.40q is not a guid", text)
	}
	*g = guid(value)
	return nil
}

// parseLine also returns the first field that it does not know, as an error, if it is asked to look for one.
func parseLine(text []byte, findUnknown bool) (l *line, unknown, err error) {
	if err := json.Unmarshal(text, &l); err != nil {
		return nil, nil, err
	}
	if l == nil || l.Tick == nil {
		return nil, nil, errors.New(`it has no "Tick"`)
	}
	if slices.ContainsFunc(l.Trains, func(t train) bool { return t.TrainUnitInstanceID == nil }) {
		return nil, nil, errors.New(`a train has no "TrainUnitInstanceId"`)
	}
	if findUnknown {
		strict := json.NewDecoder(bytes.NewReader(text))
		strict.DisallowUnknownFields()
		unknown = strict.Decode(new(line))
	}
	return l, unknown, nil
}

func (l *line) tick() uint32 { return uint32(*l.Tick) }

func (l *line) empty() bool { return l.Trains == nil && l.UnitsHash == nil && l.RailGraphHash == nil }

// reading is a line set beside the replica's world.
type reading struct {
	// trains have the replica's values where the line has none. whole is set if that was nowhere needed for a step.
	trains []protocol.Train
	whole  bool
	diff   []reconcile.Difference
	// hashes has the line's on the side of the server.
	hashes reconcile.Symptom
}

func (r *reading) agrees() bool {
	return len(r.diff) == 0 && !r.hashes.Trains.Differs() && !r.hashes.Rails.Differs()
}

func (l *line) read(replica *reconcile.Replica) *reading {
	world, r := replica.World(), &reading{whole: l.Trains != nil, diff: []reconcile.Difference{}}
	r.hashes.Trains = hashPair(world.TrainsHash(replica.Scheme()), l.UnitsHash)
	r.hashes.Rails = hashPair(world.Rails().Hash(replica.Scheme()), l.RailGraphHash)
	listed := map[protocol.GUID]bool{}
	for _, t := range l.Trains {
		listed[protocol.GUID(*t.TrainUnitInstanceID)] = true
		r.addTrain(t, world)
	}
	for ours := range world.Trains() {
		if l.Trains != nil && !listed[ours.ID] {
			r.diff = append(r.diff, reconcile.DiffTrain(new(ours.Snapshot()), nil)...)
		}
	}
	return r
}

// hashPair takes the dummy for a hash that was left out, as the stream does.
func hashPair(ours uint32, theirs *word) reconcile.HashPair {
	if theirs == nil || uint32(*theirs) == protocol.DummyHash {
		return reconcile.HashPair{Local: ours, Server: ours}
	}
	return reconcile.HashPair{Local: ours, Server: uint32(*theirs)}
}

func (r *reading) addTrain(t train, world *sim.World) {
	id := protocol.GUID(*t.TrainUnitInstanceID)
	var ours *protocol.Train
	theirs, local := protocol.Train{Simulation: protocol.Simulation{TrainID: id}}, world.Train(id)
	if local != nil {
		ours, theirs = new(local.Snapshot()), local.Snapshot()
	}
	nodesKnown := t.layOver(&theirs, world.Rails())
	r.trains, r.diff = append(r.trains, theirs), append(r.diff, reconcile.DiffTrain(ours, &theirs)...)
	r.whole = r.whole && nodesKnown && t.whole()
	if local == nil {
		return
	}
	unhashed := func(field string, ours, theirs json.RawMessage) {
		if string(theirs) != "null" && !bytes.Equal(ours, theirs) {
			r.diff = append(r.diff, reconcile.Difference{Train: &id, Field: field, Local: ours, Server: theirs})
		}
	}
	if !nodesKnown {
		ids := []int32{}
		for _, node := range local.Position.Nodes {
			ids = append(ids, node.ID)
		}
		unhashed(fieldNodeIDs, sim.JSON(ids), sim.JSON(t.NodeIDs))
	}
	target := int32(-1)
	if local.Target != nil {
		target = local.Target.ID
	}
	unhashed(fieldTarget, sim.JSON(target), sim.JSON(t.TargetNodeID))
	unhashed(fieldDockPending, sim.JSON(local.DockPending), sim.JSON(t.DockPending))
}

func (t *train) whole() bool {
	partCar := func(c car) bool { return c.IsFacingForward == nil || c.TrainCarMasterID == nil || c.Weight == nil }
	return t.CurrentSpeed != nil && t.AccumulatedDistance != nil && t.DistanceToNextNode != nil && t.NodeIDs != nil &&
		t.MasconLevel != nil && t.ManualBranchSelectionIndex != nil && t.Cars != nil &&
		!slices.ContainsFunc(t.Cars, partCar)
}

// layOver gives a train the values that the line has. It reports false if the rails lack one of its nodes.
func (t *train) layOver(to *protocol.Train, rails *sim.Graph) (nodesKnown bool) {
	s := &to.Simulation
	take((*float)(&s.CurrentSpeed), t.CurrentSpeed)
	take((*float)(&s.AccumulatedDistance), t.AccumulatedDistance)
	take((*word)(&s.MasconLevel), t.MasconLevel)
	take((*word)(&s.ManualBranchSelectionIndex), t.ManualBranchSelectionIndex)
	if t.Cars != nil {
		cars := make([]protocol.Car, len(t.Cars))
		copy(cars, s.Cars)
		for i, c := range t.Cars {
			take(&cars[i].ID, c.TrainCarInstanceID)
			take(&cars[i].IsFacingForward, c.IsFacingForward)
			take((*guid)(&cars[i].TypeID), c.TrainCarMasterID)
			take((*word)(&cars[i].Weight), c.Weight)
		}
		s.Cars = cars
	}
	var place protocol.RailPosition
	take(&place, to.RailPosition)
	to.RailPosition = &place
	take((*word)(&place.TrainLength), t.TrainLength)
	take((*word)(&place.DistanceToNextNode), t.DistanceToNextNode)
	var dests []protocol.Dest
	for _, id := range t.NodeIDs {
		node := rails.Node(int32(id))
		if node == nil {
			return false
		}
		dests = append(dests, node.Dest)
	}
	if t.NodeIDs != nil {
		place.RailNodes = dests
	}
	return true
}

func take[T any](to, given *T) {
	if given != nil {
		*to = *given
	}
}
