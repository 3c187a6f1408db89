package scenario

import (
	"errors"
	"fmt"
	"reflect"
)

func (c *compiler) condition(v *value) *expression {
	return c.expression(v, "a condition that is true or false", reflect.Bool)
}

// holds evaluates a condition. One that cannot be evaluated, as with an index past the end, does not hold.
func (a *actor) holds(e *expression) bool {
	result, err := a.value(e)
	return err == nil && result == true
}

func (a *actor) value(e *expression) (any, error) {
	env, err := a.environment(e.mentions)
	if err != nil {
		return nil, err
	}
	return e.evaluate(env)
}

// unmet fails a check, and shows what it saw.
func (a *actor) unmet(e *expression, format string, arguments ...any) {
	env, err := a.environment(e.mentions)
	a.must(err)
	message := fmt.Sprintf(format, arguments...)
	if _, err := e.evaluate(env); err != nil {
		message += " (" + err.Error() + ")"
	}
	a.must(errors.New(message), e.seen(env)...)
}

func (c *compiler) expect(v *value, _ fields) func(*actor) {
	e := c.condition(v)
	return func(a *actor) {
		if !a.holds(e) {
			a.unmet(e, "expected %s", e.text)
		}
	}
}

func (c *compiler) eventually(v *value, f fields) func(*actor) {
	e, ticks := c.condition(v), c.ticks(f.need("within", "10s"))
	return func(a *actor) {
		if !a.Within(ticks, func() bool { return a.holds(e) }) {
			a.unmet(e, "%s did not come true within %d ticks", e.text, ticks)
		}
	}
}

func (c *compiler) always(v *value, f fields) func(*actor) {
	e, ticks := c.condition(v), c.ticks(f.need("for", "5s"))
	return func(a *actor) {
		began, tested := a.Tick, 0
		broken := a.Within(ticks, func() bool {
			tested++
			return !a.holds(e)
		})
		if broken {
			a.unmet(e, "%s held for only %d of %d ticks", e.text, a.Tick-began, ticks)
		}
		a.roles.noteWatched(v, ticks, tested-1) // a bot that is cut off skips ticks
	}
}

func (c *compiler) wait(v *value, _ fields) func(*actor) {
	ticks := c.ticks(v)
	return func(a *actor) { a.Sleep(ticks) }
}

func (c *compiler) at(v *value, _ fields) func(*actor) {
	tick := c.tick(v)
	return func(a *actor) {
		// A bot that joins a swarm late, or a server that is already running, has no say in when it starts.
		if a.Tick > tick && a.began <= tick && !a.roles.mode.Mixed {
			a.must(fmt.Errorf("tick %d has already passed", tick))
		}
		a.Sleep(tick - a.Tick)
	}
}

func (c *compiler) capture(v *value, _ fields) func(*actor) {
	keys, items := v.pairs("start: trains[0].speed")
	values := make([]*expression, len(keys))
	for i, key := range keys {
		values[i] = c.expression(items[i], "an expression")
		c.declare(key, key.text, values[i].sample())
	}
	return func(a *actor) {
		for i, key := range keys {
			result, err := a.value(values[i])
			if err != nil {
				a.must(fmt.Errorf("cannot capture %s: %w", key.text, err))
			}
			a.variables[key.text] = result
		}
	}
}

func (c *compiler) signal(v *value, _ fields) func(*actor) {
	name := c.text(v)
	c.raised[name] = true
	return func(a *actor) { a.roles.raise(name, a.Tick) }
}

func (c *compiler) await(v *value, f fields) func(*actor) {
	name, ticks := c.text(v), c.ticks(f.need("within", "30s"))
	c.awaited = append(c.awaited, v)
	return func(a *actor) {
		if !a.Within(ticks, func() bool { return a.roles.raisedBefore(name, a.Tick) }) {
			a.must(fmt.Errorf("the signal %q did not come within %d ticks", name, ticks))
		}
	}
}
