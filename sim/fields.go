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

	equal func(a, b *protocol.Train) bool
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

// trainFields is in the order in which a diff lists them.
var trainFields = []Field{
	floatField(FieldSpeed, "speed", func(t *protocol.Train) float64 { return t.Simulation.CurrentSpeed }),
	floatField(FieldAccumulated, "accumulated_distance", func(t *protocol.Train) float64 {
		return t.Simulation.AccumulatedDistance
	}),
	intField(FieldMascon, "mascon", func(t *protocol.Train) int32 { return t.Simulation.MasconLevel }),
	intField(FieldBranch, "branch_index", func(t *protocol.Train) int32 {
		return t.Simulation.ManualBranchSelectionIndex
	}),
	{
		Is:    FieldCars,
		Name:  "cars",
		Value: func(t *protocol.Train) any { return carValues(t.Simulation.Cars) },
		equal: func(a, b *protocol.Train) bool { return slices.Equal(a.Simulation.Cars, b.Simulation.Cars) },
	},
	intField(FieldLength, "length", func(t *protocol.Train) int32 { return placeOf(t).TrainLength }),
	intField(FieldDistance, "distance_to_next", func(t *protocol.Train) int32 { return placeOf(t).DistanceToNextNode }),
	{
		Is:    FieldNodes,
		Name:  "nodes",
		Value: func(t *protocol.Train) any { return destValues(placeOf(t).RailNodes) },
		equal: func(a, b *protocol.Train) bool { return slices.Equal(placeOf(a).RailNodes, placeOf(b).RailNodes) },
	},
}

// existsField is the only field that a nil train has.
var existsField = Field{
	Is:    FieldExists,
	Name:  "exists",
	Value: func(t *protocol.Train) any { return t != nil },
}

// Compare returns the fields in which two trains differ. Floats are compared by their bits. A nil train is one that
// does not exist.
func Compare(a, b *protocol.Train) (differ Fields) {
	if a == b {
		return 0
	}
	if a == nil || b == nil {
		return FieldExists
	}
	for i := range trainFields {
		if !trainFields[i].equal(a, b) {
			differ |= trainFields[i].Is
		}
	}
	return differ
}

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
		if f&FieldExists != 0 && !yield(&existsField) {
			return
		}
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

func floatField(is Fields, name string, of func(*protocol.Train) float64) Field {
	return Field{
		Is:    is,
		Name:  name,
		Value: func(t *protocol.Train) any { return of(t) },
		equal: func(a, b *protocol.Train) bool { return math.Float64bits(of(a)) == math.Float64bits(of(b)) },
	}
}

func intField(is Fields, name string, of func(*protocol.Train) int32) Field {
	return Field{
		Is:    is,
		Name:  name,
		Value: func(t *protocol.Train) any { return of(t) },
		equal: func(a, b *protocol.Train) bool { return of(a) == of(b) },
	}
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
