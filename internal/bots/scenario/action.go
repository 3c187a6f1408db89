package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/base/yamlfile"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// kept has the verbs that take "as", with a value of the type that each gives its variable.
var kept = map[action.Verb]any{
	action.Place: "", action.Pier: 0, action.PlaceBlock: blockView{}, action.GetTimetable: timetableView{},
}

func (a *actor) keep(name string, act action.Action, r action.Result) {
	switch act.Verb {
	case action.Place:
		a.variables[name] = r.Train.String()
	case action.Pier:
		a.variables[name] = r.Node
	case action.PlaceBlock:
		a.variables[name] = viewBlock(a.World().Rails(), act.At)
	case action.GetTimetable:
		a.variables[name] = timetableView{r.Timetable.AutoRun, int(r.Timetable.Current), len(r.Timetable.Stops)}
	}
}

// besideAction lists the keys that may stand beside an action.
func besideAction(verb action.Verb) []string {
	switch verb {
	case action.Give, action.Move, action.Command, action.Snapshot, action.Disconnect, action.Rejoin:
		return []string{"at"}
	}
	if kept[verb] != nil {
		return []string{"refused", "as", "at"}
	}
	return []string{"refused", "at"}
}

// actionStep is an action with what stands beside it.
type actionStep struct {
	*draft
	anySeat  bool
	keepAs   string
	expected action.Refusal
	// notBefore holds it back until a tick, unless it is -1. A server's delay may make it late, which is no failure.
	notBefore int
}

func (c *compiler) actionStep(verb action.Verb, v *value, beside fields) func(*actor) {
	s := &actionStep{notBefore: -1, anySeat: verb == action.Ride && v.kind != yaml.MappingNode}
	switch {
	case !s.anySeat:
		s.draft = c.action(verb, v)
	case v.kind == yaml.ScalarNode && keyword(c.text(v)) == "any":
		s.draft, c.scenario.NeedsWorld = &draft{Action: action.Action{Verb: verb}}, true
	default:
		v.fail("expected any, or a train, as in ride: {train: 0}")
	}
	if as := beside.get("as"); as != nil {
		s.keepAs = c.text(as)
		c.declare(as, s.keepAs, kept[verb])
	}
	s.expected = c.expectedRefusal(beside.get("refused"))
	if at := beside.get("at"); at != nil {
		s.notBefore = c.tick(at)
	}
	return s.run
}

func (s *actionStep) run(a *actor) {
	if s.notBefore >= 0 {
		a.Sleep(s.notBefore - a.Tick)
		a.awaitTurn()
	}
	if s.Verb == action.Disconnect || s.Verb == action.Rejoin { // no server refuses these
		_, err := a.Do(s.Action)
		a.must(err)
		return
	}
	for !s.settle(a) {
		a.Sleep(second + a.random.IntN(4*second))
	}
}

// settle takes the action once and judges the outcome. It is false if a bot of a swarm should try again.
func (s *actionStep) settle(a *actor) bool {
	if a.Replica == nil {
		a.must(action.ErrOffline)
	}
	try := s.try
	if s.Verb == action.Ride {
		try = s.tryToRide
	}
	outcome, err := try(a)
	_, refused := action.AsRefusal(err)
	mayWorkLater := errors.Is(err, client.ErrNotJoined) || (refused && !errors.Is(err, protocol.ErrNotRiding))
	switch {
	case s.expected != "" && (refused || err == nil):
		a.must(checkRefusal(s.expected, err))
	case a.letsPass(refused, outcome):
		a.warn(fmt.Sprintf("%s: the step did nothing, which allow_refusals lets pass (%v)", a.at.place(), err))
	case a.roles.mode.Mixed && mayWorkLater:
		return false
	default:
		a.must(err)
	}
	return true
}

func (s *actionStep) try(a *actor) (action.Outcome, error) {
	if s.anySeat {
		return a.rideAny()
	}
	act := s.Action
	act.Stops = slices.Clone(act.Stops)
	for _, fill := range s.late {
		if err := fill(a, &act); err != nil {
			return action.Impossible, err
		}
	}
	result, err := a.Do(act)
	if err == nil && s.keepAs != "" {
		a.keep(s.keepAs, act, result)
	}
	return result.Outcome, err
}

// mostWarnings bounds those of a bot that repeats its steps for ever.
const mostWarnings = 20

func (a *actor) warn(text string) {
	if !slices.Contains(a.warnings, text) && len(a.warnings) < mostWarnings {
		a.warnings = append(a.warnings, text)
	}
}

// letsPass reports whether the scenario allows a step to fail so: by a refusal, or because one has left the world
// without what the step needs.
func (a *actor) letsPass(refused bool, outcome action.Outcome) bool {
	if !a.roles.scenario.allowsRefusals {
		return false
	}
	if refused {
		a.roles.refused.Store(true)
	}
	return refused || (outcome == action.Impossible && a.roles.refused.Load())
}

const anyRefusal = "true"

func (c *compiler) expectedRefusal(v *value) action.Refusal {
	if v == nil || keyword(c.text(v)) == "false" {
		return ""
	}
	known := append(action.Refusals(), anyRefusal)
	given := strings.ReplaceAll(keyword(c.text(v)), "_", " ")
	if !slices.Contains(known, given) {
		v.fail("no refusal is called %q; %s", v.text, yamlfile.Suggest(v.text, known))
	}
	return action.Refusal(given)
}

func checkRefusal(expected action.Refusal, err error) error {
	got, refused := action.AsRefusal(err)
	switch {
	case !refused:
		return errors.New("expected a refusal, but the server accepted it")
	case expected == anyRefusal, expected == got:
		return nil
	case expected == action.ErrNotRemoved && errors.As(err, new(protocol.RemoveCarError)):
		return nil // older builds give no reason, and scenarios were written for those
	}
	return fmt.Errorf("expected the refusal %q, but got %q", string(expected), string(got))
}

func (s *actionStep) tryToRide(a *actor) (action.Outcome, error) {
	a.roles.countOnce(&a.wanted, &a.roles.drivers.Wanted)
	outcome, err := s.try(a)
	// A seat can come back with a reconnect, and then the bot has what it wanted.
	if err != nil && (!a.roles.mode.Mixed || !errors.Is(err, protocol.ErrAlreadyRiding)) {
		return outcome, err
	}
	a.roles.countOnce(&a.seated, &a.roles.drivers.Seated)
	return action.Taken, nil
}

// rideAny starts each bot of a role at another train, so that they seldom ask for the same seat.
func (a *actor) rideAny() (action.Outcome, error) {
	cars := carsByRank(a.World())
	tries := len(cars)
	if a.roles.mode.Mixed {
		tries = min(tries, 3) // a full world would otherwise get a request from every bot on every tick
	}
	var err error = protocol.ErrNoSeat
	for range tries {
		car := cars[(a.copy+a.seatsTried)%len(cars)]
		a.seatsTried++
		ride, found := action.AtCar(action.Ride, a.World(), car)
		if !found {
			err = protocol.ErrCarNotFound
			continue
		}
		var result action.Result
		result, err = a.Do(ride)
		if !errors.Is(err, protocol.ErrNoSeat) && !errors.Is(err, protocol.ErrCarNotFound) {
			return result.Outcome, err
		}
	}
	return action.Refused, err
}

// carsByRank lists every train's first car, then every second car, and so on.
func carsByRank(world *sim.World) (cars []protocol.CarID) {
	for rank, found := 0, true; found; rank++ {
		found = false
		for train := range world.Trains() {
			if rank < train.NumCars() {
				cars, found = append(cars, train.Car(rank).ID), true
			}
		}
	}
	return cars
}
