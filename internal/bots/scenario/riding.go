package scenario

import (
	"errors"
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

func (c *compiler) ride(v *value, _ fields) func(*actor) error {
	c.scenario.NeedsWorld = true
	board := (*actor).rideAny
	if v.shape == mapping {
		findCar := c.car(v)
		board = func(a *actor) error {
			car, err := findCar(a)
			if err != nil {
				return err
			}
			return a.rideCar(car)
		}
	} else if v.shape != scalar || keyword(c.text(v)) != "any" {
		v.fail("expected any, or a train, as in ride: {train: 0}")
	}
	return func(a *actor) error {
		a.roles.countOnce(&a.wanted, &a.roles.drivers.Wanted)
		err := board(a)
		// A seat can come back with a reconnect, and then the bot has what it wanted.
		if a.roles.mode.Mixed && errors.Is(err, protocol.ErrAlreadyRiding) {
			err = nil
		}
		if err == nil {
			a.roles.countOnce(&a.seated, &a.roles.drivers.Seated)
		}
		return err
	}
}

func (a *actor) rideCar(car protocol.CarID) error {
	return a.send(&protocol.Ride{Action: protocol.ActionRide, Target: protocol.RidableCar(car)})
}

// rideAny starts each bot of a role at another train, so that they seldom ask for the same seat.
func (a *actor) rideAny() error {
	cars := carsByRank(a.world())
	tries := len(cars)
	if a.roles.mode.Mixed {
		tries = min(tries, 3) // a full world would otherwise get a request from every bot on every tick
	}
	var err error = protocol.ErrNoSeat
	for range tries {
		a.seatsTried++
		if err = a.rideCar(cars[(a.copy+a.seatsTried-1)%len(cars)]); !errors.Is(err, protocol.ErrNoSeat) && !errors.Is(err, protocol.ErrCarNotFound) {
			break
		}
	}
	return err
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

func (c *compiler) dismount(v *value, _ fields) func(*actor) error {
	noArgument(v)
	return func(a *actor) error { return a.send(&protocol.Ride{Action: protocol.ActionDismount}) }
}

func (c *compiler) drive(v *value, _ fields) func(*actor) error {
	words := []string{"backward", "neutral", "forward"}
	direction := client.Backward + client.Direction(slices.Index(words, c.choice(v, words...)))
	return func(a *actor) error { return a.bot.Drive(direction) }
}

func (c *compiler) branch(v *value, _ fields) func(*actor) error {
	branch := client.NextBranch
	if c.choice(v, "next", "previous") == "previous" {
		branch = client.PreviousBranch
	}
	return func(a *actor) error { return a.bot.ChooseBranch(branch) }
}

func (c *compiler) move(v *value, _ fields) func(*actor) error {
	if len(v.list()) != 3 {
		v.fail("expected [x, y, z], in metres")
	}
	to := protocol.Vec3{X: float32(c.number(v.items[0])), Y: float32(c.number(v.items[1])), Z: float32(c.number(v.items[2]))}
	return func(a *actor) error { return a.bot.Move(to) }
}

func (c *compiler) command(v *value, _ fields) func(*actor) error {
	text := c.text(v)
	return func(a *actor) error { return a.bot.Command(text) }
}

func (c *compiler) stop(v *value) finder[protocol.Stop] {
	node, wait, departure := v, protocol.TicksPerSecond, protocol.DepartAfterWait
	if v.shape == mapping {
		f := v.fields("node", "wait", "until")
		if node = f.need("node", "10"); f.get("wait") != nil {
			wait = c.ticks(f.get("wait"))
		}
		if until := f.get("until"); until != nil {
			if f.get("wait") != nil {
				until.fail("a stop has either wait or until")
			}
			departure = map[string]protocol.Departure{"full": protocol.DepartWhenFull, "empty": protocol.DepartWhenEmpty}[c.choice(until, "full", "empty")]
		}
	}
	findNode := c.node(node)
	return func(a *actor) (protocol.Stop, error) {
		node, err := findNode(a)
		if err != nil {
			return protocol.Stop{}, err
		}
		stop := protocol.StopAt(node.Dest, int32(wait))
		stop.Departure = departure
		return stop, nil
	}
}

// onTrain runs do with the train that a step names.
func (c *compiler) onTrain(v *value, do func(*actor, *sim.Train) error) func(*actor) error {
	findTrain := c.train(v)
	return func(a *actor) error {
		train, err := findTrain(a)
		if err != nil {
			return err
		}
		return do(a, train)
	}
}

func (c *compiler) setTimetable(v *value, _ fields) func(*actor) error {
	f := v.fields("train", "stops")
	var stops []finder[protocol.Stop]
	for _, item := range f.need("stops", "[10, 1]").list() {
		c.spend(item.place, 1)
		stops = append(stops, c.stop(item))
	}
	return c.onTrain(f.get("train"), func(a *actor, train *sim.Train) error {
		request := &protocol.EditSchedule{TrainID: train.ID, Operation: protocol.ReplaceTimetable}
		for _, findStop := range stops {
			stop, err := findStop(a)
			if err != nil {
				return err
			}
			request.Stops = append(request.Stops, stop)
		}
		return a.send(request)
	})
}

// name declares the variable that a step's "as" names. It is empty if there is none.
func (c *compiler) name(beside fields, sample any) string {
	as := beside.get("as")
	if as == nil {
		return ""
	}
	c.declare(as.place, c.text(as), sample)
	return c.text(as)
}

func (c *compiler) getTimetable(v *value, beside fields) func(*actor) error {
	var train *value
	if v.shape != empty {
		train = v.fields("train").get("train")
	}
	name := c.name(beside, timetableView{})
	return c.onTrain(train, func(a *actor, train *sim.Train) error {
		reply, err := ask[*protocol.TimetableReply](a, &protocol.GetTimetable{TrainID: train.ID})
		if err == nil {
			t := reply.Timetable
			a.variables[name] = timetableView{t.AutoRun, int(t.Current), len(t.Stops)}
		}
		return err
	})
}

func (c *compiler) autoRun(v *value, _ fields) func(*actor) error {
	var train *value
	enabled := v
	if v.shape == mapping {
		f := v.fields("train", "enabled")
		train, enabled = f.get("train"), f.get("enabled")
	}
	on := c.flag(enabled, true)
	return c.onTrain(train, func(a *actor, train *sim.Train) error {
		reply, err := ask[*protocol.ScheduleReply](a, &protocol.EditSchedule{TrainID: train.ID, Operation: protocol.SetAutoRun, AutoRun: on})
		if err == nil && on && !reply.AutoRun {
			return errStayedOff
		}
		return err
	})
}
