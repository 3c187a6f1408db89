package scenario

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
	"example.com/trainbot/sim/lane"
)

// The views are the world as expressions see it: metres, metres per second, and ids as text.

type trainView struct {
	ID             string    `expr:"id" json:"id"`
	Speed          float64   `expr:"speed" json:"speed"`
	Mascon         int       `expr:"mascon" json:"mascon"`
	BranchIndex    int       `expr:"branch_index" json:"branch_index"`
	Length         float64   `expr:"length" json:"length"`
	Node           int       `expr:"node" json:"node"`
	DistanceToNext float64   `expr:"distance_to_next" json:"distance_to_next"`
	Nodes          []int     `expr:"nodes" json:"nodes"`
	Position       pointView `expr:"position" json:"position,omitzero"`
	Cars           []carView `expr:"cars" json:"cars"`
	Route          routeView `expr:"route" json:"route,omitzero"`
}

type carView struct {
	ID       string    `expr:"id" json:"id"`
	Type     string    `expr:"type" json:"type"`
	Weight   int       `expr:"weight" json:"weight"`
	Forward  bool      `expr:"forward" json:"forward"`
	Powered  bool      `expr:"powered" json:"-"`
	Position pointView `expr:"position" json:"position,omitzero"`
	Front    bogieView `expr:"front" json:"front,omitzero"`
	Rear     bogieView `expr:"rear" json:"rear,omitzero"`
}

type bogieView struct {
	From     int       `expr:"from" json:"from"`
	To       int       `expr:"to" json:"to"`
	Along    float64   `expr:"along" json:"along"`
	Position pointView `expr:"position" json:"position"`
}

type pointView struct {
	X float64 `expr:"x" json:"x"`
	Y float64 `expr:"y" json:"y"`
	Z float64 `expr:"z" json:"z"`
}

type routeView struct {
	State        string  `expr:"state" json:"state"`
	Ready        bool    `expr:"ready" json:"ready"`
	Pending      bool    `expr:"pending" json:"pending"`
	Obsolete     bool    `expr:"obsolete" json:"obsolete"`
	Failed       bool    `expr:"failed" json:"failed"`
	Stuck        bool    `expr:"stuck" json:"stuck"`
	Arrived      bool    `expr:"arrived" json:"arrived"`
	Stop         int     `expr:"stop" json:"stop"`
	Remaining    float64 `expr:"remaining" json:"remaining"`
	ElementIndex int     `expr:"element_index" json:"element_index"`
	Nodes        []int   `expr:"nodes" json:"nodes"`
}

type railsView struct {
	Nodes []nodeView `expr:"nodes" json:"nodes"`
	Edges []edgeView `expr:"edges" json:"edges"`
}

type nodeView struct {
	ID       int       `expr:"id" json:"id"`
	Position pointView `expr:"position" json:"position"`
}

type edgeView struct {
	From   int     `expr:"from" json:"from"`
	To     int     `expr:"to" json:"to"`
	Length float64 `expr:"length" json:"length"`
}

type botView struct {
	Name      string `expr:"name" json:"name"`
	Role      string `expr:"role" json:"role"`
	Index     int    `expr:"index" json:"index"`
	PlayerID  int    `expr:"player_id" json:"player_id"`
	Connected bool   `expr:"connected" json:"connected"`
	Riding    bool   `expr:"riding" json:"riding"`
	Seat      int    `expr:"seat" json:"seat"`
	Train     int    `expr:"train" json:"train"`
	Verified  int    `expr:"verified" json:"verified"`
	Resyncs   int    `expr:"resyncs" json:"resyncs"`
}

type timetableView struct {
	AutoRun bool `expr:"auto_run" json:"auto_run"`
	Current int  `expr:"current" json:"current"`
	Stops   int  `expr:"stops" json:"stops"`
}

// blockView is the ids of a block's rail nodes, by which a train comes in and goes out on each side. A pier's entry
// is its exit, and a block with no rail has -1.
type blockView struct {
	Entry     int `expr:"entry" json:"entry"`
	Exit      int `expr:"exit" json:"exit"`
	BackEntry int `expr:"back_entry" json:"back_entry"`
	BackExit  int `expr:"back_exit" json:"back_exit"`
}

// viewFields lists each view's fields, for suggestions.
var viewFields = map[string][]string{
	"train": fieldsOf[trainView](), "car": fieldsOf[carView](), "bogie": fieldsOf[bogieView](),
	"point": fieldsOf[pointView](), "route": fieldsOf[routeView](), "rails": fieldsOf[railsView](),
	"node": fieldsOf[nodeView](), "edge": fieldsOf[edgeView](), "bot": fieldsOf[botView](),
	"timetable": fieldsOf[timetableView](), "block": fieldsOf[blockView](),
}

func fieldsOf[T any]() (names []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		names = append(names, field.Tag.Get("expr"))
	}
	return names
}

func metres[N int32 | int64](units N) float64 { return float64(units) / sim.UnitsPerMetre }

func viewPoint(p protocol.Vec3) pointView { return pointView{float64(p.X), float64(p.Y), float64(p.Z)} }

// environment works out the variables that an expression mentions.
func (a *actor) environment(mentions map[string]bool) (variables, error) {
	env := maps.Clone(a.variables)
	env["tick"], env["server_tick"] = a.Tick, int(a.ServerTick)
	if mentions["bot"] {
		env["bot"] = a.viewBot()
	}
	if !mentions["trains"] && !mentions["rails"] {
		return env, nil
	}
	if a.Replica == nil {
		return nil, action.ErrOffline
	}
	if world := a.World(); mentions["trains"] {
		trains := make([]trainView, world.NumTrains())
		for i := range trains {
			trains[i] = a.viewTrain(world.TrainAt(i), mentions)
		}
		env["trains"] = trains
	}
	if mentions["rails"] {
		env["rails"] = viewRails(a.World().Rails())
	}
	return env, nil
}

func (a *actor) viewBot() botView {
	player := a.Bot.Player()
	view := botView{
		Name: a.name, Role: a.role.name, Index: a.copy, PlayerID: int(player.ID), Connected: a.Replica != nil,
		Riding: player.Riding != nil, Seat: int(player.Seat), Train: -1, Verified: a.verified, Resyncs: a.resyncs,
	}
	if ridden := a.RiddenTrain(); ridden != nil {
		view.Train = slices.Index(slices.Collect(a.World().Trains()), ridden)
	}
	return view
}

func (a *actor) viewTrain(t *sim.Train, mentions map[string]bool) trainView {
	view := trainView{
		ID: t.ID.String(), Speed: t.Speed, Mascon: int(t.Mascon), BranchIndex: int(t.BranchIndex), Node: -1,
		Length: metres(t.Position.Length), DistanceToNext: metres(t.Position.DistanceToNext),
	}
	for _, node := range t.Position.Nodes {
		view.Nodes, view.Node = append(view.Nodes, int(node.ID)), int(t.Position.Nodes[0].ID)
	}
	for _, car := range t.Cars() {
		carType, _ := a.World().Data().CarType(car.TypeID)
		view.Cars = append(view.Cars, carView{ID: strconv.FormatInt(int64(car.ID), 10), Type: carType.Name,
			Weight: int(car.Weight), Forward: car.IsFacingForward, Powered: carType.Traction > 0})
	}
	if mentions["position"] || mentions["front"] || mentions["rear"] {
		for i, place := range a.Replica.Cars(t.ID) {
			car := &view.Cars[i]
			car.Position, car.Front, car.Rear = viewPoint(place.Position), viewBogie(place.Front), viewBogie(place.Rear)
			view.Position = view.Cars[0].Front.Position
		}
	}
	if mentions["route"] {
		view.Route = viewRoute(a.Bot.Route(t.ID))
	}
	return view
}

func viewBogie(b reconcile.Bogie) bogieView {
	return bogieView{int(b.Edge.From), int(b.Edge.To), float64(b.CurvePosition.Y), viewPoint(b.Position)}
}

func viewRoute(r client.Route) routeView {
	state := r.Owner.State
	view := routeView{
		State: state.String(), Pending: state.Has(lane.Pending), Obsolete: state.Has(lane.Obsolete),
		Failed: state.Has(lane.Failed), Stuck: state.Has(lane.Stuck),
		Ready: r.Path != nil && !state.Has(lane.Pending|lane.Obsolete|lane.Failed),
		Stop:  int(r.Timetable.Current), Remaining: metres(r.Remaining), ElementIndex: int(r.Owner.ElementIndex),
	}
	view.Arrived = view.Ready && r.Remaining == 0
	for _, l := range r.Lanes {
		view.Nodes = append(view.Nodes, int(l.To))
	}
	return view
}

func viewRails(g *sim.Graph) (view railsView) {
	for node := range g.Nodes() {
		view.Nodes = append(view.Nodes, nodeView{int(node.ID), viewPoint(node.OriginPoint)})
		for _, edge := range g.Edges(node.ID) {
			view.Edges = append(view.Edges, edgeView{int(edge.FromNodeID), int(edge.ToNodeID), metres(edge.Distance)})
		}
	}
	return view
}

func viewBlock(rails *sim.Graph, at protocol.BlockPosition) blockView {
	id := func(component int32, front bool) int {
		find := func(component int32) *sim.Node {
			return rails.Find(protocol.Dest{BlockPosition: at, ComponentIndex: component, IsFrontSide: front})
		}
		if node := cmp.Or(find(component), find(0)); node != nil {
			return int(node.ID)
		}
		return -1
	}
	return blockView{Entry: id(0, true), Exit: id(1, true), BackEntry: id(1, false), BackExit: id(0, false)}
}
