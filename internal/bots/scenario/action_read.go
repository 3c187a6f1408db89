package scenario

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"go.yaml.in/yaml/v3"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/protocol"
)

// draft is an action as a file has it. late fills in the fields that expressions give, when its step runs.
type draft struct {
	action.Action
	late []func(*actor, *action.Action) error
}

const maxGiven = 1_000_000

// readers has each field of action.Forms.
var readers = map[string]func(*compiler, *value, *draft){
	"train": (*compiler).train,
	"stops": (*compiler).stops,
	"types": (*compiler).types,
	"car": func(c *compiler, v *value, d *draft) {
		c.integer(v, "a car's index", d, func(a *action.Action, n int) { a.Car = n })
	},
	"from":    func(c *compiler, v *value, d *draft) { c.node(v, d, func(a *action.Action, id int) { a.From = id }) },
	"to":      func(c *compiler, v *value, d *draft) { c.node(v, d, func(a *action.Action, id int) { a.To = id }) },
	"offset":  func(c *compiler, v *value, d *draft) { d.Offset = max(-1, min(c.number(v), 1e6)) },
	"type":    func(c *compiler, v *value, d *draft) { d.Type = c.text(v) },
	"tool":    func(c *compiler, v *value, d *draft) { d.Tool = c.text(v) },
	"item":    func(c *compiler, v *value, d *draft) { d.Item = c.text(v) },
	"cost_of": func(c *compiler, v *value, d *draft) { d.CostOf = c.text(v) },
	"text":    func(c *compiler, v *value, d *draft) { d.Text = c.text(v) },
	"count":   func(c *compiler, v *value, d *draft) { d.Count = c.whole(v, 1, maxGiven, 1) },
	"end":     func(c *compiler, v *value, d *draft) { d.AtHead = c.choice(v, "head", "tail") == "head" },
	"enabled": func(c *compiler, v *value, d *draft) { d.Enabled = c.flag(v, true) },
	"supply":  func(c *compiler, v *value, d *draft) { d.Supply = c.flag(v, false) },
	"at":      func(c *compiler, v *value, d *draft) { d.At = c.cell(v) },
	"facing":  func(c *compiler, v *value, d *draft) { d.Facing = protocol.Facing(c.rank(v, action.Facings)) },
	"direction": func(c *compiler, v *value, d *draft) {
		d.Direction = client.Backward + client.Direction(c.rank(v, action.Directions))
	},
	"branch": func(c *compiler, v *value, d *draft) {
		d.Branch = []client.Branch{client.NextBranch, client.PreviousBranch}[c.rank(v, []string{"next", "previous"})]
	},
	"position": func(c *compiler, v *value, d *draft) {
		if len(v.list()) != 3 {
			v.fail("expected [x, y, z], in metres")
		}
		coordinate := func(i int) float32 { return float32(c.number(v.items[i])) }
		d.Position = protocol.Vec3{X: coordinate(0), Y: coordinate(1), Z: coordinate(2)}
	},
}

func (c *compiler) action(verb action.Verb, v *value) *draft {
	d, form := &draft{Action: action.Action{Verb: verb, Enabled: verb == action.AutoRun}}, action.Forms[verb]
	switch {
	case form.Bare != "":
		readers[form.Bare](c, v, d)
	case form.Keys == nil:
		if v.kind != empty && keyword(v.text) != "true" {
			v.fail("this step takes no value")
		}
	case verb == action.AutoRun && v.kind != yaml.MappingNode:
		readers["enabled"](c, v, d)
	case verb != action.GetTimetable || v.kind != empty:
		c.actionFields(v, form, d)
	}
	c.scenario.NeedsWorld = c.scenario.NeedsWorld || verb.Has("train") || verb.Has("from") || d.NeedsMod()
	c.scenario.needsMod = c.scenario.needsMod || d.NeedsMod()
	return d
}

func (c *compiler) actionFields(v *value, form action.Form, d *draft) {
	f := v.fields(form.Keys...)
	if d.Verb == action.Give {
		d.Count = 1
		if (f.get("item") == nil) == (f.get("cost_of") == nil) {
			v.fail("give needs either item or cost_of, as in give: {item: Steel, count: 10}")
		}
	}
	for _, key := range form.Keys {
		if example := form.Examples[key]; example != "" || f.get(key) != nil {
			readers[key](c, f.need(key, example), d)
		}
	}
}

// literal reports whether a value is a plain whole number, which needs no expression.
func (c *compiler) literal(v *value) (int, bool) {
	if v.kind != yaml.ScalarNode {
		return 0, false
	}
	n, err := strconv.Atoi(c.text(v))
	return n, err == nil && strconv.Itoa(n) == c.text(v)
}

// integer is a whole number, or an expression for one.
func (c *compiler) integer(v *value, wanted string, d *draft, set func(*action.Action, int)) {
	if n, plain := c.literal(v); plain {
		set(&d.Action, n)
		return
	}
	e := c.expression(v, wanted, reflect.Int)
	d.late = append(d.late, func(a *actor, act *action.Action) error {
		result, err := a.value(e)
		n, whole := result.(int)
		if err == nil && !whole {
			err = fmt.Errorf("%s gives %v, not %s", e.text, result, wanted)
		}
		set(act, n)
		return err
	})
}

// node is a point of the layout, a node id, or an expression for one.
func (c *compiler) node(v *value, d *draft, set func(*action.Action, int)) {
	id, named := c.point(c.text(v))
	if _, plain := c.literal(v); named || plain {
		c.assume(v, "node "+c.text(v))
	}
	if named {
		set(&d.Action, id)
		return
	}
	if _, variable := c.names[v.text]; len(c.points) > 0 && !variable && nameForm.MatchString(v.text) {
		c.layoutNode(v) // fails with a suggestion
	}
	c.integer(v, "a node's id", d, set)
}

// train is an index into trains, a train's id, or an expression for either.
func (c *compiler) train(v *value, d *draft) {
	if id, err := protocol.ParseGUID(c.text(v)); err == nil {
		d.Train = action.TrainWithID(id)
		return
	}
	if index, plain := c.literal(v); plain {
		c.assume(v, "train "+c.text(v))
		d.Train = action.TrainAt(index)
		return
	}
	e := c.expression(v, "a train's index or id", reflect.Int, reflect.String, reflect.Struct)
	d.late = append(d.late, func(a *actor, act *action.Action) error {
		result, err := a.value(e)
		if view, is := result.(trainView); is {
			result = view.ID
		}
		switch r := result.(type) {
		case int:
			act.Train = action.TrainAt(r)
		case string:
			id, err := protocol.ParseGUID(r)
			if err != nil {
				return fmt.Errorf("there is no train %s", r)
			}
			act.Train = action.TrainWithID(id)
		default:
			return errors.Join(fmt.Errorf("%s does not give a train", e.text), err)
		}
		return nil
	})
}

func (c *compiler) stops(v *value, d *draft) {
	for i, item := range v.list() {
		c.spend(item, 1)
		node, stop := c.stop(item, "10", "node", "wait", "until")
		d.Stops = append(d.Stops, stop)
		c.node(node, d, func(a *action.Action, id int) { a.Stops[i].Node = id })
	}
}

// stop reads all of a stop but its node, which a step and a layout name in different ways.
func (c *compiler) stop(v *value, example string, keys ...string) (node *value, stop action.Stop) {
	stop = action.StopAt(0)
	if v.kind != yaml.MappingNode {
		return v, stop
	}
	f := v.fields(keys...)
	node = f.need("node", example)
	switch wait, until := f.get("wait"), f.get("until"); {
	case wait != nil && until != nil:
		until.fail("a stop has either wait or until")
	case wait != nil:
		stop.Wait = c.ticks(wait)
	case until != nil:
		stop.Departure = protocol.DepartWhenFull + protocol.Departure(c.rank(until, []string{"full", "empty"}))
	}
	return node, stop
}

func (c *compiler) types(v *value, d *draft) {
	c.spend(v, len(v.list()))
	d.Types = c.texts(v)
	if d.Types == nil {
		v.fail("expected a type of block, car or connect tool here, or a list of them")
	}
}

func (c *compiler) cell(v *value) protocol.BlockPosition {
	if v.kind != yaml.SequenceNode || len(v.items) != 3 {
		v.fail("expected a block's position, [x, y, z], in whole metres")
	}
	coordinate := func(i int) int32 { return int32(c.whole(v.items[i], math.MinInt32, math.MaxInt32, 0)) }
	return protocol.BlockPosition{X: coordinate(0), Y: coordinate(1), Z: coordinate(2)}
}
