package scenario

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// refusal is the server's no, by the words that a scenario uses for it.
type refusal struct{ reason string }

func (r refusal) Error() string { return "refused: " + r.reason }

// The refusals that have no reason code.
var (
	errStayedOff  = refusal{"stayed off"}
	errNotRemoved = refusal{"not removed"}
	errNotPlaced  = refusal{"not placed"}
	errLocked     = refusal{"locked"}
	errItemsShort = refusal{"items short"}
	errNoReason   = refusal{"no reason given"}
)

func asRefusal(err error) (refusal, bool) {
	switch e := err.(type) { //nolint:errorlint // reason codes are never wrapped
	case refusal:
		return e, true
	case protocol.RideError, protocol.ScheduleError, protocol.PlaceError, protocol.AttachError, protocol.RailEditError,
		protocol.RemoveCarError, protocol.RemoveBlockError:
		_, reason, _ := strings.Cut(err.Error(), ": ")
		return refusal{reason}, true
	}
	return errNoReason, errors.Is(err, protocol.ErrRefused)
}

func reasonKey(reason string) string { return strings.ReplaceAll(keyword(reason), " ", "_") }

// reasons lists every refusal that a scenario can expect.
func reasons() []string {
	all := []error{errStayedOff, errNotRemoved, errNotPlaced, errNoReason}
	for code := int32(1); code <= int32(protocol.ErrRailOther); code++ {
		all = append(all, protocol.RideError(code), protocol.ScheduleError(code), protocol.PlaceError(code), protocol.AttachError(code), protocol.RailEditError(code),
			protocol.RemoveCarError(code), protocol.RemoveBlockError(code))
	}
	var names []string
	for _, err := range all {
		if r, _ := asRefusal(err); !strings.HasPrefix(r.reason, "code ") {
			names = append(names, r.reason)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// mostWarnings bounds those of a bot that repeats its steps for ever.
const mostWarnings = 20

// action adds to a player action what they all share: an expected refusal, and retries in a swarm.
func action(compile func(*compiler, *value, fields) func(*actor) error) func(*compiler, *value, fields) func(*actor) error {
	return func(c *compiler, v *value, f fields) func(*actor) error {
		try, expected := compile(c, v, f), c.expectedRefusal(f.get("refused"))
		return func(a *actor) error {
			for {
				if a.asked = false; a.replica == nil {
					return errOffline
				}
				err := try(a)
				got, refused := asRefusal(err)
				switch lost := errors.Is(err, client.ErrNotJoined); {
				case expected != "" && err == nil:
					return errors.New("expected a refusal, but the server accepted it")
				case expected == errNotRemoved.reason && errors.As(err, new(protocol.RemoveCarError)):
					return nil // older builds give no reason, and scenarios were written for those
				case expected != "" && refused && expected != "true" && expected != got.reason:
					return fmt.Errorf("expected the refusal %q, but got %q", expected, got.reason)
				case expected != "" && refused:
					return nil
				case a.letsPass(err):
					text := fmt.Sprintf("%s: the step did nothing, which allow_refusals lets pass (%v)", f.place, err)
					if !slices.Contains(a.warnings, text) && len(a.warnings) < mostWarnings {
						a.warnings = append(a.warnings, text)
					}
					return nil
				case !a.roles.mode.Mixed || (!refused && !lost) || errors.Is(err, protocol.ErrNotRiding):
					return err
				}
				if err := a.sleep(protocol.TicksPerSecond + a.random.IntN(4*protocol.TicksPerSecond)); err != nil {
					return err
				}
			}
		}
	}
}

// letsPass reports whether the scenario allows a step to fail so: by a refusal, or because one has left the world
// without what the step needs.
func (a *actor) letsPass(err error) bool {
	if !a.roles.scenario.allowsRefusals {
		return false
	}
	_, refused := asRefusal(err)
	if refused {
		a.roles.refused.Store(true)
	}
	return refused || (a.outcome(err) == Impossible && a.roles.refused.Load())
}

func (c *compiler) expectedRefusal(v *value) string {
	if v == nil || keyword(c.text(v)) == "false" {
		return ""
	}
	known := append(reasons(), "true")
	at := slices.IndexFunc(known, func(reason string) bool { return reasonKey(reason) == reasonKey(c.text(v)) })
	if at < 0 {
		v.fail(fmt.Sprintf("no refusal is called %q; %s", v.text, suggest(v.text, known)))
	}
	return known[at]
}

// request sends, and lets ticks pass until the result is in.
func (a *actor) request(request protocol.Request) (*client.Call, error) {
	call := a.bot.Send(request)
	a.asked = true
	if err := a.until(call.Finished); err != nil {
		return call, err
	}
	_, err := call.Result()
	return call, err
}

func (a *actor) send(request protocol.Request) error {
	_, err := a.request(request)
	return err
}

// ask is request for a step that reads the reply.
func ask[Reply protocol.Message](a *actor, request protocol.Request) (reply Reply, err error) {
	call, err := a.request(request)
	if err == nil {
		result, _ := call.Result()
		reply = result.(Reply)
	}
	return reply, err
}

// refusals is the latest that the server has said no to, outside the reply that a step waits for.
type refusals struct {
	denied  string
	refused error
}

func (r *refusals) note(event client.Event) {
	switch e := event.(type) {
	case client.Notified:
		if e.Denied() {
			r.denied = e.MessageID
		}
	case client.Refused:
		if _, removal := e.Request.(*protocol.RemoveCar); removal {
			r.refused = e.Err
		}
	}
}

func (a *actor) world() *sim.World { return a.replica.World() }

// finder looks something up in the actor's world when its step runs.
type finder[T any] func(*actor) (T, error)

func fixed[T any](found T) finder[T] { return func(*actor) (T, error) { return found, nil } }

func (c *compiler) index(v *value, wanted string) finder[int] {
	if v == nil {
		return fixed(0)
	}
	e := c.expression(v, wanted, reflect.Int)
	return func(a *actor) (int, error) {
		result, err := a.value(e)
		n, whole := result.(int)
		if err == nil && !whole {
			err = fmt.Errorf("%s gives %v, not %s", e.text, result, wanted)
		}
		return n, err
	}
}

// train is an index into trains, a train's id, or an expression for either. Absent, it is the ridden train.
func (c *compiler) train(v *value) finder[*sim.Train] {
	c.scenario.NeedsWorld = true
	if v == nil {
		return riddenTrain
	}
	if id, err := protocol.ParseGUID(c.text(v)); err == nil {
		return func(a *actor) (*sim.Train, error) { return a.findTrain(id.String()) }
	}
	e := c.expression(v, "a train's index or id", reflect.Int, reflect.String, reflect.Struct)
	return func(a *actor) (*sim.Train, error) {
		result, err := a.value(e)
		switch r := result.(type) {
		case int:
			if r < 0 || r >= a.world().NumTrains() {
				return nil, fmt.Errorf("there is no train %d; the world has %d", r, a.world().NumTrains())
			}
			return a.world().TrainAt(r), nil
		case string:
			return a.findTrain(r)
		case trainView:
			return a.findTrain(r.ID)
		}
		return nil, errors.Join(fmt.Errorf("%s does not give a train", e.text), err)
	}
}

func (a *actor) findTrain(text string) (*sim.Train, error) {
	id, err := protocol.ParseGUID(text)
	if train := a.world().Train(id); err == nil && train != nil {
		return train, nil
	}
	return nil, fmt.Errorf("there is no train %s", text)
}

func riddenTrain(a *actor) (*sim.Train, error) {
	if riding := a.bot.Player().Riding; riding != nil {
		if train, _ := a.world().FindCar(riding.Car); train != nil {
			return train, nil
		}
	}
	return nil, errors.New("the step names no train, and the bot is not riding one")
}

func (c *compiler) car(v *value) finder[protocol.CarID] {
	f := v.fields("train", "car")
	findTrain, findIndex := c.train(f.need("train", "0")), c.index(f.get("car"), "a car's index")
	return func(a *actor) (protocol.CarID, error) {
		train, trainErr := findTrain(a)
		index, indexErr := findIndex(a)
		if err := errors.Join(trainErr, indexErr); err != nil {
			return 0, err
		}
		if index < 0 || index >= train.NumCars() {
			return 0, fmt.Errorf("there is no car %d; the train has %d", index, train.NumCars())
		}
		return train.Car(index).ID, nil
	}
}

// node is a point of the layout, a node id, or an expression for one.
func (c *compiler) node(v *value) finder[*sim.Node] {
	c.scenario.NeedsWorld = true
	id, named := c.point(c.text(v))
	findID := fixed(id)
	if !named {
		if _, variable := c.names[v.text]; len(c.points) > 0 && !variable && nameForm.MatchString(v.text) {
			c.layoutNode(v)
		}
		findID = c.index(v, "a node's id")
	}
	return func(a *actor) (*sim.Node, error) {
		id, err := findID(a)
		if node := a.world().Rails().Node(int32(id)); err == nil && node != nil && int(node.ID) == id {
			return node, nil
		}
		return nil, errors.Join(err, fmt.Errorf("there is no node %d", id))
	}
}
