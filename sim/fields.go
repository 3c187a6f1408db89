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
	// Copy gives dst the value that src has. It does not write through the pointers or slices of dst.
	Copy func(dst, src *protocol.Train)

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
	floatField(FieldSpeed, "speed", func(s *protocol.Simulation) *float64 { return &s.CurrentSpeed }),
	floatField(FieldAccumulated, "accumulated_distance", func(s *protocol.Simulation) *float64 {
		return &s.AccumulatedDistance
	}),
	intField(FieldMascon, "mascon", func(s *protocol.Simulation) *int32 { return &s.MasconLevel }),
	intField(FieldBranch, "branch_index", func(s *protocol.Simulation) *int32 { return &s.ManualBranchSelectionIndex }),
	{
		Is:    FieldCars,
		Name:  "cars",
		Value: func(t *protocol.Train) any { return carValues(t.Simulation.Cars) },
		Copy:  func(dst, src *protocol.Train) { dst.Simulation.Cars = src.Simulation.Cars },
		equal: func(a, b *protocol.Train) bool { return slices.Equal(a.Simulation.Cars, b.Simulation.Cars) },
	},
	placeField(FieldLength, "length", func(p *protocol.RailPosition) *int32 { return &p.TrainLength }),
	placeField(FieldDistance, "distance_to_next", func(p *protocol.RailPosition) *int32 {
		return &p.DistanceToNextNode
	}),
	{
		Is:    FieldNodes,
		Name:  "nodes",
		Value: func(t *protocol.Train) any { return destValues(placeOf(t).RailNodes) },
		Copy:  func(dst, src *protocol.Train) { ownPlace(dst).RailNodes = placeOf(src).RailNodes },
		equal: func(a, b *protocol.Train) bool { return slices.Equal(placeOf(a).RailNodes, placeOf(b).RailNodes) },
	},
}

// existsField is the only field that a nil train has.
var existsField = Field{
	Is:    FieldExists,
	Name:  "exists",
	Value: func(t *protocol.Train) any { return t != nil },
	Copy:  func(dst, src *protocol.Train) { *dst = *src },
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

// Names lists the set's names, the Root first.
func (f Fields) Names() (names []string) {
	for ; f != 0; f &^= f.Root() {
		names = append(names, f.Name())
	}
	return names
}

func floatField(is Fields, name string, of func(*protocol.Simulation) *float64) Field {
	return Field{
		Is:    is,
		Name:  name,
		Value: func(t *protocol.Train) any { return *of(&t.Simulation) },
		Copy:  func(dst, src *protocol.Train) { *of(&dst.Simulation) = *of(&src.Simulation) },
		equal: func(a, b *protocol.Train) bool {
			return math.Float64bits(*of(&a.Simulation)) == math.Float64bits(*of(&b.Simulation))
		},
	}
}

func intField(is Fields, name string, of func(*protocol.Simulation) *int32) Field {
	return Field{
		Is:    is,
		Name:  name,
		Value: func(t *protocol.Train) any { return *of(&t.Simulation) },
		Copy:  func(dst, src *protocol.Train) { *of(&dst.Simulation) = *of(&src.Simulation) },
		equal: func(a, b *protocol.Train) bool { return *of(&a.Simulation) == *of(&b.Simulation) },
	}
}

func placeField(is Fields, name string, of func(*protocol.RailPosition) *int32) Field {
	return Field{
		Is:    is,
		Name:  name,
		Value: func(t *protocol.Train) any { return *of(placeOf(t)) },
		Copy:  func(dst, src *protocol.Train) { *of(ownPlace(dst)) = *of(placeOf(src)) },
		equal: func(a, b *protocol.Train) bool { return *of(placeOf(a)) == *of(placeOf(b)) },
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

func ownPlace(t *protocol.Train) *protocol.RailPosition {
	t.RailPosition = new(*placeOf(t))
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
