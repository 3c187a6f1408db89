package scenario

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trainbot/internal/bots/action"
)

// step is one thing that a bot does. It runs inside the player's script, and so may wait.
type step struct {
	at  place
	id  int // among the scenario's milestones
	run func(*actor) error
}

// verb is a kind of step: the keys that may stand beside it, and how to compile its argument if it is no action.
type verb struct {
	beside  []string
	compile func(c *compiler, argument *value, beside fields) func(*actor) error
}

// verbs is filled in by init, since repeat and include lead back to it.
var verbs map[string]verb

func init() {
	verbs = map[string]verb{
		"wait":       {nil, (*compiler).wait},
		"at":         {nil, (*compiler).at},
		"expect":     {nil, (*compiler).expect},
		"eventually": {[]string{"within"}, (*compiler).eventually},
		"always":     {[]string{"for"}, (*compiler).always},
		"capture":    {nil, (*compiler).capture},
		"signal":     {nil, (*compiler).signal},
		"await":      {[]string{"within"}, (*compiler).await},
		"repeat":     {[]string{"steps"}, (*compiler).repeat},
		"include":    {nil, (*compiler).include},
	}
	for name := range action.Forms {
		verbs[string(name)] = verb{beside: besideAction(name)}
	}
}

func isVerb(word string) bool {
	_, known := verbs[keyword(word)]
	return known
}

// Verbs lists the kinds of step.
func Verbs() []string { return slices.Sorted(maps.Keys(verbs)) }

func (c *compiler) steps(v *value) []step {
	if v.shape != sequence && v.shape != empty {
		v.fail(`expected a list of steps here, each on a line that starts with "- "`)
	}
	c.depth++
	if c.depth > maxNesting {
		v.fail(fmt.Sprintf("repeats and includes are nested deeper than the limit of %d", maxNesting))
	}
	steps := make([]step, len(v.items))
	for i, item := range v.items {
		c.spend(item.place, 1)
		steps[i] = c.step(item)
	}
	c.depth--
	return steps
}

func (c *compiler) step(v *value) step {
	if v.shape == scalar {
		v = &value{place: v.place, shape: mapping, keys: []*value{v}, items: []*value{{place: v.place}}}
	}
	if v.shape != mapping || len(v.keys) == 0 {
		v.fail("expected a step here, such as wait: 2s")
	}
	name := verbOf(v)
	f := v.fields(append([]string{name}, verbs[name].beside...)...)
	s, argument := step{at: v.place, id: c.milestone(v.place, name)}, f.byKey[name]
	switch {
	case verbs[name].compile != nil:
		s.run = verbs[name].compile(c, argument, f)
	default:
		s.run = c.actionStep(action.Verb(name), argument, f)
		if at := f.get("at"); at != nil {
			s.run = notBefore(c.tick(at), s.run)
		}
	}
	return s
}

// verbOf finds the one key of a step that is its verb. Beside an action, "at" is not one.
func verbOf(v *value) (name string) {
	timed := slices.ContainsFunc(v.keys, func(key *value) bool {
		return slices.Contains(verbs[keyword(key.text)].beside, "at")
	})
	for _, key := range v.keys {
		word := keyword(key.text)
		if !isVerb(word) || (timed && word == "at") {
			continue
		}
		if name != "" && name != word {
			key.fail(fmt.Sprintf(`%q and %q are two steps; start each with "- "`, name, key.text))
		}
		name = word
	}
	if first := v.keys[0]; name == "" {
		hint := suggest(keyword(first.text), Verbs())
		word, _, joined := strings.Cut(strings.NewReplacer(":", " ", "：", " ").Replace(first.text), " ")
		if joined && isVerb(word) {
			hint = fmt.Sprintf(`put ": " after %q`, word)
		}
		first.fail(fmt.Sprintf("unknown step %q; %s", first.text, hint))
	}
	return name
}

func (c *compiler) include(v *value, _ fields) func(*actor) error {
	name := strings.ReplaceAll(c.text(v), `\`, "/")
	if !filepath.IsAbs(name) {
		name = path.Join(path.Dir(v.source.path), name)
	}
	if slices.Contains(c.including, name) {
		v.fail("the includes form a cycle: " + strings.Join(append(c.including, name), " → "))
	}
	root, err := c.read(name)
	if err != nil {
		v.fail("cannot include it: " + err.Error())
	}
	c.including = append(c.including, name)
	steps := c.steps(root)
	c.including = c.including[:len(c.including)-1]
	return func(a *actor) error { return a.perform(steps) }
}

func (c *compiler) repeat(v *value, f fields) func(*actor) error {
	forever, times := keyword(c.text(v)) == "forever", 0
	if !forever {
		times = c.whole(v, 0, 1_000_000, 0)
	}
	first := len(c.scenario.milestones)
	steps := c.steps(f.need("steps", "[...]"))
	if !forever && times == 0 {
		c.forgetMilestones(first)
	}
	return func(a *actor) error {
		if forever {
			a.markFinished()
		}
		for round := 0; forever || round < times; round++ {
			began := a.Tick
			err := a.perform(steps)
			if err == nil && forever && a.Tick == began {
				err = a.NextTick()
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *compiler) wait(v *value, _ fields) func(*actor) error {
	ticks := c.ticks(v)
	return func(a *actor) error { return a.Sleep(ticks) }
}
