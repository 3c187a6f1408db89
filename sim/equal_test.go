package sim

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol"
)

var (
	negativeZero = math.Copysign(0, -1)
	someData     = new(TrainData)
)

// worldToChange returns a new world each time, with no memory in common with the last.
func worldToChange() *World {
	rails := &protocol.RailGraph{Connections: []Edge{{FromNodeID: 0, ToNodeID: 1}, {FromNodeID: 0, ToNodeID: 2}}}
	for id := range int32(3) {
		rails.Nodes = append(rails.Nodes, Node{ID: id, Dest: protocol.Dest{ComponentIndex: id}})
	}
	w := &World{data: someData, rails: NewGraph(rails), trains: make([]Train, 2)}
	w.trains[0] = Train{Target: &Node{}, Position: Position{Nodes: []*Node{{}}}, cars: make([]protocol.Car, 1)}
	w.trains[1].ID[0] = 1
	return w
}

// changes has, for each field of a world, a smallest change that Equal has to notice. Nil marks a field that is no
// state.
var changes = map[string]func(*World){
	"World.data":   func(w *World) { w.data = new(TrainData) },
	"World.rails":  func(w *World) { w.rails = NewGraph(new(protocol.RailGraph)) },
	"World.trains": func(w *World) { slices.Reverse(w.trains) },
	"World.byID":   nil, // follows from trains

	"Train.ID":           func(w *World) { w.trains[0].ID[15]++ },
	"Train.Motion":       func(w *World) { w.trains[0].Speed++ },
	"Motion.Speed":       func(w *World) { w.trains[0].Speed = negativeZero },
	"Motion.Accumulated": func(w *World) { w.trains[0].Accumulated = negativeZero },
	"Train.Mascon":       func(w *World) { w.trains[0].Mascon++ },
	"Train.BranchIndex":  func(w *World) { w.trains[0].BranchIndex++ },
	"Train.DockPending":  func(w *World) { w.trains[0].DockPending = true },
	"Train.flipped":      func(w *World) { w.trains[0].flipped = true },
	"Train.Target":       func(w *World) { w.trains[0].Target = nil },
	"Train.Position":     func(w *World) { w.trains[0].Position = Position{} },
	"Train.cars":         func(w *World) { w.trains[0].cars = make([]protocol.Car, 2) },
	"Train.leverEffect":  nil, // these two follow from the cars, the lever and the train data
	"Train.body":         nil,

	"Position.DistanceToNext": func(w *World) { w.trains[0].Position.DistanceToNext++ },
	"Position.Length":         func(w *World) { w.trains[0].Position.Length++ },
	"Position.Nodes":          func(w *World) { w.trains[0].Position.Nodes[0].ID++ },
	"Position.floor":          nil, // these three only spare a trim that would do nothing
	"Position.ceiling":        nil,
	"Position.trimmedAt":      nil,

	"Graph.pages":   func(w *World) { w.rails.pages[0] = new(page) },
	"Graph.slots":   func(w *World) { w.rails.slots++ },
	"Graph.index":   func(w *World) { w.rails.index = destIndex{} },
	"Graph.owned":   nil, // these four serve caches and copying
	"Graph.version": nil,
	"Graph.frozen":  nil,
	"Graph.hashes":  nil,
	"slot.node":     func(w *World) { w.rails.edit(2).node = nil },
	"slot.edges":    func(w *World) { slices.Reverse(w.rails.Edges(0)) },

	"destIndex.base":    func(w *World) { w.rails.index.base[destKey{9}] = 1 },
	"destIndex.edits":   func(w *World) { w.rails.index.set(keyOf(w.rails.Node(1).Dest), 2) },
	"destIndex.tangled": nil, // only turns a shortcut off

	"RailNode.ID":                func(w *World) { w.trains[0].Target.ID++ },
	"RailNode.GUID":              func(w *World) { w.rails.Node(1).GUID[0]++ },
	"RailNode.Dest":              func(w *World) { w.rails.Node(1).Dest.IsFrontSide = true },
	"RailNode.OriginPoint":       func(w *World) { w.rails.Node(1).OriginPoint.X++ },
	"RailNode.FrontControlPoint": func(w *World) { w.rails.Node(1).FrontControlPoint.X++ },
	"RailNode.BackControlPoint":  func(w *World) { w.rails.Node(1).BackControlPoint.X++ },
	"RailNode.ServerTick":        nil, // these two belong to the message, and mean nothing in a graph
	"RailNode.TickSequenceID":    nil,
	"Vec3.X":                     func(w *World) { w.rails.Node(1).OriginPoint.X = float32(negativeZero) },
	"Vec3.Y":                     func(w *World) { w.rails.Node(1).OriginPoint.Y = float32(negativeZero) },
	"Vec3.Z":                     func(w *World) { w.rails.Node(1).OriginPoint.Z = float32(negativeZero) },
}

// comparedWhole are the types that Equal compares with ==, which takes in any new field, or by identity.
var comparedWhole = []reflect.Type{reflect.TypeFor[protocol.Car](), reflect.TypeFor[Edge](),
	reflect.TypeFor[protocol.Dest](), reflect.TypeFor[TrainData]()}

func listFields(t reflect.Type, into map[string]bool) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		listFields(t.Elem(), into)
	case reflect.Struct:
		if slices.Contains(comparedWhole, t) {
			return
		}
		for field := range t.Fields() {
			name := t.Name() + "." + field.Name
			into[name] = true
			if changes[name] != nil {
				listFields(field.Type, into)
			}
		}
	default:
	}
}

func TestEqualComparesEveryFieldOfAWorld(t *testing.T) {
	fields := map[string]bool{}
	listFields(reflect.TypeFor[World](), fields)
	for name := range fields {
		change, listed := changes[name]
		require.True(t, listed, "replicas merge on World.Equal: compare %s there, and add it to this test", name)
		if change != nil {
			changed := worldToChange()
			change(changed)
			assert.False(t, worldToChange().Equal(changed), name)
			assert.False(t, changed.Equal(worldToChange()), name)
		}
	}
	assert.Len(t, changes, len(fields), "a listed field is gone")
}

func TestEqualLooksPastHowTheStateIsKept(t *testing.T) {
	a, b := worldToChange(), worldToChange()
	a.trains[0].Speed, b.trains[0].Speed = math.NaN(), math.NaN()
	b.trains[0].flipped, b.trains[0].cars[0].IsFacingForward = true, true
	b.rails.Node(1).ServerTick++
	b.rails.index.set(keyOf(b.rails.Node(1).Dest), 1)
	assert.True(t, a.Equal(b))
}
