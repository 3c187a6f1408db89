package scenario

import (
	"cmp"
	"errors"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// removalTicks is how long a removal, which older builds do not answer, may take to show. It matches a request's time-out.
const removalTicks = 10 * protocol.TicksPerSecond

func (c *compiler) ends(f fields) finder[protocol.RailEnds] {
	findFrom, findTo := c.node(f.need("from", "0")), c.node(f.need("to", "2"))
	return func(a *actor) (protocol.RailEnds, error) {
		from, fromErr := findFrom(a)
		to, toErr := findTo(a)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return protocol.RailEnds{}, err
		}
		return protocol.Ends(from, to), nil
	}
}

func (c *compiler) placeCar(v *value, beside fields) func(*actor) error {
	f := v.fields("type", "from", "to", "offset")
	typeName, findEnds, offset := c.text(f.need("type", "Loco")), c.ends(f), 0.0
	if v := f.get("offset"); v != nil {
		offset = max(-1, min(c.number(v), 1e6))
	}
	name := c.name(beside, "")
	return func(a *actor) error {
		carType, typeErr := world.CarTypeNamed(a.world().Data(), typeName)
		ends, endsErr := findEnds(a)
		if err := cmp.Or(typeErr, endsErr); err != nil {
			return err
		}
		request, err := client.PlacementOn(a.world(), ends.FromNodeID, ends.ToNodeID, int32(offset*sim.UnitsPerMetre), carType)
		if err != nil {
			return err
		}
		call, err := a.request(request)
		if err == nil {
			a.variables[name], a.placed = call.Train().String(), call.Train()
		}
		return err
	}
}

func (c *compiler) attach(v *value, _ fields) func(*actor) error {
	f := v.fields("train", "type", "end")
	typeName := c.text(f.need("type", "Wagon"))
	atHead := f.get("end") != nil && c.choice(f.get("end"), "head", "tail") == "head"
	return c.onTrain(f.get("train"), func(a *actor, train *sim.Train) error {
		carType, err := world.CarTypeNamed(a.world().Data(), typeName)
		if err != nil {
			return err
		}
		request, err := client.AttachmentTo(a.world(), train, atHead, carType)
		if err != nil {
			return err
		}
		return a.send(request)
	})
}

func (c *compiler) remove(v *value, _ fields) func(*actor) error {
	findCar := c.car(v)
	return func(a *actor) error {
		car, err := findCar(a)
		if a.refused = nil; err == nil {
			err = a.bot.RemoveCar(car)
		}
		if err != nil {
			return err
		}
		gone, err := a.within(removalTicks, func() bool { train, _ := a.world().FindCar(car); return train == nil || a.refused != nil })
		switch {
		case err == nil && a.refused != nil:
			return a.refused
		case err == nil && !gone:
			return errNotRemoved
		}
		return err
	}
}

func (c *compiler) connectRails(v *value, _ fields) func(*actor) error {
	f := v.fields("from", "to", "tool")
	findEnds, findTool := c.ends(f), anyRailType
	if v := f.get("tool"); v != nil {
		findTool = c.tool(c.text(v))
	}
	return func(a *actor) error {
		ends, endsErr := findEnds(a)
		tool, toolErr := findTool(a)
		if err := cmp.Or(endsErr, toolErr); err != nil {
			return err
		}
		return a.send(&protocol.EditRail{RailEnds: ends, Mode: protocol.ModeConnect, Tool: tool})
	}
}

// anyRailType stands in for a connect tool, which is enough for the reference server.
func anyRailType(a *actor) (protocol.GUID, error) {
	rails := a.world().Rails()
	for node := range rails.Nodes() {
		for _, edge := range rails.Edges(node.ID) {
			if !edge.RailType.IsZero() {
				return edge.RailType, nil
			}
		}
	}
	return protocol.GUID{}, errors.New("the world has no rail to take the type from; give the step a tool")
}

func (c *compiler) disconnectRails(v *value, _ fields) func(*actor) error {
	findEnds := c.ends(v.fields("from", "to"))
	return func(a *actor) error {
		ends, err := findEnds(a)
		if err != nil {
			return err
		}
		return a.send(&protocol.EditRail{RailEnds: ends, Mode: protocol.ModeDisconnect})
	}
}
