package hunt

import (
	"slices"
	"strings"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// kind is a sort of action that the explorer can aim at a train. It is an index into kinds.
type kind int8

const (
	ride kind = iota
	dismount
	driveForward
	driveBackward
	driveNeutral
	branch
	autoRunOn
	autoRunOff
	timetable
	oneStop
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
	numKinds

	noKind kind = -1
)

// need is what must hold of a bot before it can take an action.
type need int

const (
	anyBot need = iota
	onFoot
	seated
	away
	unlocked
)

var needs = map[action.Verb]need{
	action.Ride: onFoot, action.Dismount: seated, action.Drive: seated, action.Branch: seated,
	action.Rejoin: away, action.Pier: unlocked, action.PlaceBlock: unlocked,
}

func isInput(verb action.Verb) bool { return verb == action.Drive || verb == action.Branch }

type act = action.Action

var kinds = [numKinds]struct {
	act
	// variant tells the kinds of one verb apart.
	variant string
	// weight is how often it is tried. Those that leave the trains and tracks alone get less.
	weight int
	// fill, if set, completes the action. It reports false if the world has no place for it.
	fill func(*site) bool
}{
	ride:            {act{Verb: action.Ride}, "", 3, (*site).anyCar},
	dismount:        {act{Verb: action.Dismount}, "", 3, nil},
	driveForward:    {act{Verb: action.Drive, Direction: client.Forward}, "forward", 5, nil},
	driveBackward:   {act{Verb: action.Drive, Direction: client.Backward}, "backward", 5, nil},
	driveNeutral:    {act{Verb: action.Drive}, "neutral", 2, nil},
	branch:          {act{Verb: action.Branch}, "", 4, (*site).branch},
	autoRunOn:       {act{Verb: action.AutoRun, Enabled: true}, "on", 5, nil},
	autoRunOff:      {act{Verb: action.AutoRun}, "off", 4, nil},
	timetable:       {act{Verb: action.SetTimetable}, "", 4, timetableOf(2, 2, 3)},
	oneStop:         {act{Verb: action.SetTimetable}, "of one stop", 4, timetableOf(1)},
	clearTimetable:  {act{Verb: action.SetTimetable}, "empty", 2, nil},
	getTimetable:    {act{Verb: action.GetTimetable}, "", 1, nil},
	placeBeside:     {act{Verb: action.Place}, "beside", 2, (*site).placeBeside},
	placeAtJunction: {act{Verb: action.Place}, "at junction", 2, placeBefore(isJunction)},
	placeAtDeadEnd:  {act{Verb: action.Place}, "at dead end", 2, placeBefore((*sim.Graph).IsDeadEnd)},
	attachHead:      {act{Verb: action.Attach, AtHead: true}, "head", 3, (*site).attach},
	attachTail:      {act{Verb: action.Attach}, "tail", 3, (*site).attach},
	removeHead:      {act{Verb: action.Remove}, "head", 2, nil},
	removeMiddle:    {act{Verb: action.Remove}, "middle", 3, (*site).middleCar},
	removeTail:      {act{Verb: action.Remove}, "tail", 2, (*site).lastCar},
	connectAhead:    {act{Verb: action.ConnectRails}, "ahead", 3, (*site).connectAhead},
	connectUnder:    {act{Verb: action.ConnectRails}, "under", 2, (*site).connectUnder},
	connectAgain:    {act{Verb: action.ConnectRails}, "again", 2, (*site).connectAgain},
	liftAhead:       {act{Verb: action.DisconnectRails}, "ahead", 3, (*site).liftAhead},
	liftUnder:       {act{Verb: action.DisconnectRails}, "under", 2, (*site).liftUnder},
	pier:            {act{Verb: action.Pier}, "", 1, (*site).pier},
	placeBlock:      {act{Verb: action.PlaceBlock, Type: action.StationType}, "", 1, (*site).newBlock},
	removeBlock:     {act{Verb: action.RemoveBlock}, "", 1, (*site).removeBlock},
	unlock:          {act{Verb: action.Unlock}, "", 0, (*site).unlock},
	give:            {act{Verb: action.Give, Count: 20}, "", 0, (*site).give},
	walk:            {act{Verb: action.Move}, "", 1, (*site).walk},
	command:         {act{Verb: action.Command}, "", 2, (*site).command},
	snapshot:        {act{Verb: action.Snapshot}, "", 2, nil},
	disconnect:      {act{Verb: action.Disconnect}, "", 3, nil},
	rejoin:          {act{Verb: action.Rejoin}, "", 6, nil},
}

func (k kind) String() string { return strings.TrimSpace(string(k.verb()) + " " + kinds[k].variant) }

func (k kind) verb() action.Verb { return kinds[k].Verb }

func (k kind) needs() need { return needs[k.verb()] }

// variants lists the kinds that have the same verb.
func (k kind) variants() (all []kind) {
	for other := range numKinds {
		if other.verb() == k.verb() {
			all = append(all, other)
		}
	}
	return all
}

// site is where an action is made up.
type site struct {
	action.Action
	*explorer
	// train is nil in a world that has none.
	train *sim.Train
}

// pickOf takes one of some choices, or the zero value of none.
func pickOf[T any](s *site, choices []T) (choice T) {
	if len(choices) > 0 {
		choice = oneOf(s.random, choices...)
	}
	return choice
}

func (s *site) anyCar() bool {
	s.Car = s.random.IntN(s.train.NumCars())
	return true
}

func (s *site) lastCar() bool {
	s.Car = s.train.NumCars() - 1
	return true
}

func (s *site) middleCar() bool {
	inner := s.train.NumCars() - 2
	s.Car = 1 + s.random.IntN(max(1, inner))
	return inner > 0
}

func (s *site) branch() bool {
	s.Branch = pickOf(s, []client.Branch{client.NextBranch, client.PreviousBranch})
	return true
}

func (s *site) command() bool {
	s.Text = pickOf(s, []string{"trainAutoRun on", "trainAutoRun off"})
	return true
}

// carType names a type of car by its guid, unless its name is plain and its own.
func (s *site) carType(powered bool) string {
	all := s.world.Data().CarTypes()
	fitting := slices.DeleteFunc(slices.Clone(all), func(t sim.CarType) bool { return powered && t.Traction <= 0 })
	chosen := pickOf(s, fitting)
	shared := slices.ContainsFunc(all, func(t sim.CarType) bool {
		return t.ID != chosen.ID && strings.EqualFold(t.Name, chosen.Name)
	})
	if shared || chosen.Name == "" || action.Quote(chosen.Name) != chosen.Name {
		return chosen.ID.String()
	}
	return chosen.Name
}

func (s *site) attach() bool {
	s.Type = s.carType(false)
	return true
}

// timetableOf makes a timetable of one of some lengths.
func timetableOf(lengths ...int) func(*site) bool {
	return func(s *site) bool {
		for range pickOf(s, lengths) {
			if node := s.nearStation(); node != nil {
				s.Stops = append(s.Stops, action.StopAt(int(node.ID)))
			}
		}
		if s.Stops == nil {
			return false
		}
		switch s.random.IntN(6) {
		case 0:
			s.Stops[0].Wait = 1
		case 1:
			s.Stops[0].Departure = protocol.DepartWhenEmpty
		case 2:
			s.Stops[0].Departure = protocol.DepartWhenFull
		}
		return true
	}
}

// nearStation is mostly one of the nearest ahead or behind, so that the train soon docks or has to turn.
func (s *site) nearStation() *sim.Node {
	rails, nodes := s.world.Rails(), s.train.Position.Nodes
	near := nodesFrom(rails, oneOf(s.random, nodes[0], nodes[0], rails.Opposite(nodes[len(nodes)-1]), s.anyNode()))
	isStation := func(n *sim.Node) bool { return s.stations.has(rails, n) }
	if slices.ContainsFunc(near, isStation) {
		near = slices.DeleteFunc(near, func(n *sim.Node) bool { return !isStation(n) })
	}
	return pickOf(s, near[:min(len(near), 2)])
}
