package hunt

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// action is one thing that a bot can do at a train. It is an index into actions.
type action int

const (
	ride action = iota
	dismount
	driveForward
	driveBackward
	driveNeutral
	branch
	autoRunOn
	autoRunOff
	timetable
	clearTimetable
	getTimetable
	placeBeside
	placeAtJunction
	placeAtDeadEnd
	attachHead
	attachTail
	removeHead
	removeMiddle
	removeTail
	connectAhead
	connectUnder
	connectAgain
	liftAhead
	liftUnder
	pier
	placeBlock
	removeBlock
	unlock
	give
	walk
	command
	snapshot
	disconnect
	rejoin
	numActions

	noAction action = -1
)

// need is what must hold of a bot before it can take an action.
type need int

const (
	anyBot need = iota
	onFoot
	seated
	away
	supplied
)

// actionKind describes an action.
type actionKind struct {
	// verb is the scenario's word for the step, and variant tells the actions of one verb apart.
	verb, variant string
	needs         need
	// weight is how often it is tried. Those that leave the trains and tracks alone get less.
	weight int
	// argument returns the step's value as YAML, or "" if the world has no place for it.
	argument func(*site) string
}

var actions = [numActions]actionKind{
	ride:            {"ride", "", onFoot, 3, atTrain(func(s *site) string { return s.car(s.pick % s.train.NumCars()) })},
	dismount:        {"dismount", "", seated, 3, always("true")},
	driveForward:    {"drive", "forward", seated, 5, always("forward")},
	driveBackward:   {"drive", "backward", seated, 5, always("backward")},
	driveNeutral:    {"drive", "neutral", seated, 2, always("neutral")},
	branch:          {"branch", "", seated, 4, func(s *site) string { return pickOf(s, []string{"next", "previous"}) }},
	autoRunOn:       {"auto_run", "on", anyBot, 5, withTrain(", enabled: true")},
	autoRunOff:      {"auto_run", "off", anyBot, 4, withTrain(", enabled: false")},
	timetable:       {"timetable", "", anyBot, 5, atTrain((*site).timetable)},
	clearTimetable:  {"timetable", "empty", anyBot, 2, withTrain(", stops: []")},
	getTimetable:    {"get_timetable", "", anyBot, 1, withTrain("")},
	placeBeside:     {"place", "beside", anyBot, 2, (*site).placeBeside},
	placeAtJunction: {"place", "at junction", anyBot, 1, func(s *site) string { return s.placeBefore(isJunction) }},
	placeAtDeadEnd:  {"place", "at dead end", anyBot, 1, func(s *site) string { return s.placeBefore((*sim.Graph).IsDeadEnd) }},
	attachHead:      {"attach", "head", anyBot, 3, atTrain(func(s *site) string { return s.attach("head") })},
	attachTail:      {"attach", "tail", anyBot, 3, atTrain(func(s *site) string { return s.attach("tail") })},
	removeHead:      {"remove", "head", anyBot, 2, atTrain(func(s *site) string { return s.car(0) })},
	removeMiddle:    {"remove", "middle", anyBot, 3, atTrain((*site).middleCar)},
	removeTail:      {"remove", "tail", anyBot, 2, atTrain(func(s *site) string { return s.car(s.train.NumCars() - 1) })},
	connectAhead:    {"connect_rails", "ahead", anyBot, 3, func(s *site) string { return s.connect(s.nodeAhead()) }},
	connectUnder:    {"connect_rails", "under", anyBot, 2, atTrain(func(s *site) string { return s.connect(s.train.Position.Nodes[1]) })},
	connectAgain:    {"connect_rails", "again", anyBot, 2, (*site).connectAgain},
	liftAhead:       {"disconnect_rails", "ahead", anyBot, 3, (*site).liftAhead},
	liftUnder:       {"disconnect_rails", "under", anyBot, 2, atTrain((*site).liftUnder)},
	pier:            {"pier", "", supplied, 1, (*site).pier},
	placeBlock:      {"place_block", "", supplied, 1, (*site).placeBlock},
	removeBlock:     {"remove_block", "", anyBot, 1, (*site).removeBlock},
	unlock:          {"unlock", "", anyBot, 0, (*site).unlock},
	give:            {"give", "", anyBot, 0, (*site).give},
	walk:            {"move", "", anyBot, 1, func(s *site) string { return cell(s.besideTrack()) }},
	command:         {"command", "", anyBot, 1, func(s *site) string { return pickOf(s, []string{"trainAutoRun on", "trainAutoRun off"}) }},
	snapshot:        {"snapshot", "", anyBot, 2, always("true")},
	disconnect:      {"disconnect", "", anyBot, 3, always("true")},
	rejoin:          {"rejoin", "", away, 6, always("true")},
}

func (a action) String() string { return strings.TrimSpace(actions[a].verb + " " + actions[a].variant) }

// isOnTrack reports whether an action's step names a place and no train.
func (a action) isOnTrack() bool {
	return slices.Contains([]string{"place", "connect_rails", "disconnect_rails", "pier", "place_block", "remove_block"}, actions[a].verb)
}

// site is where an action is taken: the world as the acting bot has it, and one train in it.
type site struct {
	world *sim.World
	// train is nil if there is none, or if it is not on the track.
	train *sim.Train
	index int
	// pick decides all that the action leaves open, such as the type of a car.
	pick int
	// built is what the episode's bots have built and lifted so far.
	built    *built
	stations stations
}

type built struct {
	// lifted is the value of the step that lifted a track last.
	lifted string
	block  *protocol.BlockPosition
}

func always(text string) func(*site) string { return func(*site) string { return text } }

func atTrain(argument func(*site) string) func(*site) string {
	return func(s *site) string {
		if s.train == nil {
			return ""
		}
		return argument(s)
	}
}

func withTrain(more string) func(*site) string {
	return atTrain(func(s *site) string { return fmt.Sprintf("{train: %d%s}", s.index, more) })
}

// pickOf takes one of some choices, or the zero value of none, and leaves the rest of the pick for the next choice.
func pickOf[T any](s *site, choices []T) (choice T) {
	if len(choices) > 0 {
		choice, s.pick = choices[s.pick%len(choices)], s.pick/len(choices)
	}
	return choice
}

func (s *site) car(index int) string { return fmt.Sprintf("{train: %d, car: %d}", s.index, index) }

func (s *site) middleCar() string {
	if inner := s.train.NumCars() - 2; inner > 0 {
		return s.car(1 + s.pick%inner)
	}
	return ""
}

// carType names a type of car in YAML: by its guid, unless its name is plain and its own.
func (s *site) carType(powered bool) string {
	all := s.world.Data().CarTypes()
	chosen := pickOf(s, slices.DeleteFunc(slices.Clone(all), func(t sim.CarType) bool { return powered && t.Traction <= 0 }))
	shared := slices.ContainsFunc(all, func(t sim.CarType) bool { return t.ID != chosen.ID && strings.EqualFold(t.Name, chosen.Name) })
	if shared || !plainName.MatchString(chosen.Name) {
		return strconv.Quote(chosen.ID.String())
	}
	return chosen.Name
}

func (s *site) attach(end string) string {
	return fmt.Sprintf("{train: %d, type: %s, end: %s}", s.index, s.carType(false), end)
}

// timetable often starts with the nearest station ahead or behind, so that the train soon docks or has to turn.
func (s *site) timetable() string {
	rails, nodes := s.world.Rails(), s.train.Position.Nodes
	var stops []string
	for _, from := range pickOf(s, [][]*sim.Node{{nodes[0]}, {rails.Opposite(nodes[len(nodes)-1])}, {nodes[0], rails.Opposite(nodes[1])}, {s.anyNode(), s.anyNode()}}) {
		stations := nodesFrom(rails, from)
		if isStation := func(n *sim.Node) bool { return s.stations.has(rails, n) }; slices.ContainsFunc(stations, isStation) {
			stations = slices.DeleteFunc(stations, func(n *sim.Node) bool { return !isStation(n) })
		}
		if len(stations) > 0 {
			stops = append(stops, strconv.Itoa(int(pickOf(s, stations[:min(len(stations), 2)]).ID)))
		}
	}
	if stops == nil {
		return ""
	}
	if how := pickOf(s, []string{"", "", "", "wait: 1 tick", "until: empty", "until: full"}); how != "" {
		stops[0] = fmt.Sprintf("{node: %s, %s}", stops[0], how)
	}
	return fmt.Sprintf("{train: %d, stops: [%s]}", s.index, strings.Join(stops, ", "))
}
