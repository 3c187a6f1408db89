package scenario

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"example.com/trainbot/internal/analysis/result"
)

// unmet is a check that failed, with what it saw.
type unmet struct {
	message string
	seen    []result.Seen
}

func (u *unmet) Error() string { return u.message }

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

func (a *actor) unmet(e *expression, message string) error {
	env, err := a.environment(e.mentions)
	if err != nil {
		return err
	}
	if _, err := e.evaluate(env); err != nil {
		message += " (" + err.Error() + ")"
	}
	return &unmet{message, e.seen(env)}
}

func (c *compiler) expect(v *value, _ fields) func(*actor) error {
	e := c.condition(v)
	return func(a *actor) error {
		if !a.holds(e) {
			return a.unmet(e, "expected "+e.text)
		}
		return nil
	}
}

func (c *compiler) eventually(v *value, f fields) func(*actor) error {
	e, ticks := c.condition(v), c.ticks(f.need("within", "10s"))
	return func(a *actor) error {
		met, err := a.Within(ticks, func() bool { return a.holds(e) })
		if err == nil && !met {
			return a.unmet(e, fmt.Sprintf("%s did not come true within %d ticks", e.text, ticks))
		}
		return err
	}
}

func (c *compiler) always(v *value, f fields) func(*actor) error {
	e, ticks := c.condition(v), c.ticks(f.need("for", "5s"))
	return func(a *actor) error {
		began, tested := a.Tick, 0
		broken, err := a.Within(ticks, func() bool {
			tested++
			return !a.holds(e)
		})
		if err == nil && !broken {
			a.roles.noteWatched(v.place, ticks, tested-1) // a bot that is cut off skips ticks
		}
		if err == nil && broken {
			return a.unmet(e, fmt.Sprintf("%s held for only %d of %d ticks", e.text, a.Tick-began, ticks))
		}
		return err
	}
}

// tick takes a bare number too, since its key says that it is a tick.
func (c *compiler) tick(v *value) int {
	tick, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(keyword(c.text(v)), "tick")))
	if err != nil || tick < 0 {
		return c.ticks(v)
	}
	return tick
}

// notBefore holds a step back until a tick. A server's delay may make it late, which is no failure.
func notBefore(tick int, run func(*actor) error) func(*actor) error {
	return func(a *actor) error {
		if err := a.Sleep(tick - a.Tick); err != nil {
			return err
		}
		a.awaitTurn()
		return run(a)
	}
}

func (c *compiler) at(v *value, _ fields) func(*actor) error {
	tick := c.tick(v)
	return func(a *actor) error {
		// A bot that joins a swarm late, or a server that is already running, has no say in when it starts.
		if a.Tick > tick && a.began <= tick && !a.roles.mode.Mixed {
			return fmt.Errorf("tick %d has already passed", tick)
		}
		return a.Sleep(tick - a.Tick)
	}
}

func (c *compiler) capture(v *value, _ fields) func(*actor) error {
	keys, items := v.pairs("start: trains[0].speed")
	values := make([]*expression, len(keys))
	for i, key := range keys {
		values[i] = c.expression(items[i], "an expression")
		c.declare(key.place, key.text, values[i].sample())
	}
	return func(a *actor) error {
		for i, key := range keys {
			result, err := a.value(values[i])
			if err != nil {
				return fmt.Errorf("cannot capture %s: %w", key.text, err)
			}
			a.variables[key.text] = result
		}
		return nil
	}
}

func (c *compiler) signal(v *value, _ fields) func(*actor) error {
	name := c.text(v)
	c.raised[name] = true
	return func(a *actor) error {
		a.roles.raise(name, a.Tick)
		return nil
	}
}

func (c *compiler) await(v *value, f fields) func(*actor) error {
	name, ticks := c.text(v), c.ticks(f.need("within", "30s"))
	c.awaited = append(c.awaited, v)
	return func(a *actor) error {
		raised, err := a.Within(ticks, func() bool { return a.roles.raisedBefore(name, a.Tick) })
		if err == nil && !raised {
			return fmt.Errorf("the signal %q did not come within %d ticks", name, ticks)
		}
		return err
	}
}
