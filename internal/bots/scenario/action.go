package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// try takes a step's action once.
type try func(*actor) (action.Outcome, error)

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

func (c *compiler) actionStep(verb action.Verb, v *value, beside fields) func(*actor) error {
	once := try((*actor).rideAny)
	if verb != action.Ride || v.shape == mapping {
		once = c.action(verb, v).try(c.keptName(beside.get("as"), verb))
	} else if v.shape != scalar || keyword(c.text(v)) != "any" {
		v.fail("expected any, or a train, as in ride: {train: 0}")
	}
	switch verb {
	case action.Disconnect, action.Rejoin: // no server refuses these
		return func(a *actor) error {
			_, err := once(a)
			return err
		}
	case action.Ride:
		c.scenario.NeedsWorld = true
		once = countingDrivers(once)
	}
	expected := c.expectedRefusal(beside.get("refused"))
	return func(a *actor) error { return a.act(once, expected, beside.place) }
}

func (c *compiler) keptName(as *value, verb action.Verb) string {
	if as == nil {
		return ""
	}
	c.declare(as.place, c.text(as), kept[verb])
	return c.text(as)
}

func (d *draft) try(keepAs string) try {
	return func(a *actor) (action.Outcome, error) {
		act, err := d.complete(a)
		if err != nil {
			return action.Impossible, err
		}
		result, err := a.Do(act)
		if err == nil && keepAs != "" {
			a.keep(keepAs, act, result)
		}
		return result.Outcome, err
	}
}

// act adds to an action what they all share: an expected refusal, and retries in a swarm.
func (a *actor) act(once try, expected action.Refusal, at place) error {
	for a.Replica != nil {
		outcome, err := once(a)
		_, refused := action.AsRefusal(err)
		mayWorkLater := errors.Is(err, client.ErrNotJoined) || (refused && !errors.Is(err, protocol.ErrNotRiding))
		switch {
		case expected != "" && (refused || err == nil):
			return checkRefusal(expected, err)
		case a.letsPass(refused, outcome):
			a.warn(fmt.Sprintf("%s: the step did nothing, which allow_refusals lets pass (%v)", at, err))
			return nil
		case !a.roles.mode.Mixed || !mayWorkLater:
			return err
		}
		if err := a.Sleep(protocol.TicksPerSecond + a.random.IntN(4*protocol.TicksPerSecond)); err != nil {
			return err
		}
	}
	return action.ErrOffline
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
		v.fail(fmt.Sprintf("no refusal is called %q; %s", v.text, suggest(v.text, known)))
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

func countingDrivers(board try) try {
	return func(a *actor) (action.Outcome, error) {
		a.roles.countOnce(&a.wanted, &a.roles.drivers.Wanted)
		outcome, err := board(a)
		// A seat can come back with a reconnect, and then the bot has what it wanted.
		if a.roles.mode.Mixed && errors.Is(err, protocol.ErrAlreadyRiding) {
			outcome, err = action.Taken, nil
		}
		if err == nil {
			a.roles.countOnce(&a.seated, &a.roles.drivers.Seated)
		}
		return outcome, err
	}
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
