package sim

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"

	"example.com/trainbot/protocol"
)

// Fields is a set of a train's hashed fields.
type Fields uint16

// The fields, ordered so that a difference in one can lead to differences in those after it.
const (
	FieldExists Fields = 1 << iota
	FieldCars
	FieldLength
	FieldMascon
	FieldBranch
	FieldSpeed
	FieldAccumulated
	FieldDistance
	FieldNodes

	PlaceFields  = FieldDistance | FieldNodes
	MotionFields = FieldSpeed | FieldAccumulated | PlaceFields
	AllFields    = FieldNodes<<1 - 1
)

// Field is one row of the table of a train's fields.
type Field struct {
	Is Fields
	// Name is the field's name in a diff, a summary and a scenario.
	Name string
	// Value returns the field of a train in a form that is ready for JSON.
	Value func(*protocol.Train) any
}

// JSON returns the field of a train as a JSON value.
func (f *Field) JSON(t *protocol.Train) json.RawMessage { return JSON(f.Value(t)) }

// JSON encodes a value of the state. What JSON cannot hold, such as a NaN, is given as text.
func JSON(v any) json.RawMessage {
	value, err := json.Marshal(v)
	if err != nil {
		return JSON(fmt.Sprint(v))
	}
	return value
}

// trainFields is in the order in which a diff lists them. A nil train has only the first.
var trainFields = []Field{
	{FieldExists, "exists", func(t *protocol.Train) any { return t != nil }},
	{FieldSpeed, "speed", func(t *protocol.Train) any { return t.Simulation.CurrentSpeed }},
	{FieldAccumulated, "accumulated_distance", func(t *protocol.Train) any { return t.Simulation.AccumulatedDistance }},
	{FieldMascon, "mascon", func(t *protocol.Train) any { return t.Simulation.MasconLevel }},
	{FieldBranch, "branch_index", func(t *protocol.Train) any { return t.Simulation.ManualBranchSelectionIndex }},
	{FieldCars, "cars", func(t *protocol.Train) any { return carValues(t.Simulation.Cars) }},
	{FieldLength, "length", func(t *protocol.Train) any { return placeOf(t).TrainLength }},
	{FieldDistance, "distance_to_next", func(t *protocol.Train) any { return placeOf(t).DistanceToNextNode }},
	{FieldNodes, "nodes", func(t *protocol.Train) any { return destValues(placeOf(t).RailNodes) }},
}

// Compare returns the fields in which two trains differ. Floats are compared by their bits. A nil train is one that
// does not exist.
func Compare(a, b *protocol.Train) Fields {
	if a == b {
		return 0
	}
	if a == nil || b == nil {
		return FieldExists
	}
	s, t, p, q := &a.Simulation, &b.Simulation, placeOf(a), placeOf(b)
	return FieldSpeed.unless(math.Float64bits(s.CurrentSpeed) == math.Float64bits(t.CurrentSpeed)) |
		FieldAccumulated.unless(math.Float64bits(s.AccumulatedDistance) == math.Float64bits(t.AccumulatedDistance)) |
		FieldMascon.unless(s.MasconLevel == t.MasconLevel) |
		FieldBranch.unless(s.ManualBranchSelectionIndex == t.ManualBranchSelectionIndex) |
		FieldCars.unless(slices.Equal(s.Cars, t.Cars)) |
		FieldLength.unless(p.TrainLength == q.TrainLength) |
		FieldDistance.unless(p.DistanceToNextNode == q.DistanceToNextNode) |
		FieldNodes.unless(slices.Equal(p.RailNodes, q.RailNodes))
}

func (f Fields) unless(same bool) Fields { return f * Fields(bit(!same)) }

// FieldNamed returns the field with a name, or the empty set.
func FieldNamed(name string) Fields {
	for field := range AllFields.All() {
		if field.Name == name {
			return field.Is
		}
	}
	return 0
}

// All yields the set's fields in the order of a diff.
func (f Fields) All() iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for i := range trainFields {
			if f&trainFields[i].Is != 0 && !yield(&trainFields[i]) {
				return
			}
		}
	}
}

// Root returns the field that the others in the set may follow from.
func (f Fields) Root() Fields { return f & -f }

// Name returns the name of the set's Root. It is empty for the empty set.
func (f Fields) Name() string {
	for field := range f.Root().All() {
		return field.Name
	}
	return ""
}

// nowhere stands for the position of a train that has none. It is only read.
var nowhere protocol.RailPosition

func placeOf(t *protocol.Train) *protocol.RailPosition {
	if t.RailPosition == nil {
		return &nowhere
	}
	return t.RailPosition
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
