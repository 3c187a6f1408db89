package scenario

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trainbot/protocol"
)

// step is one thing that a bot does. It runs inside the actor's coroutine, and waits with actor.nextTick.
type step struct {
	at  place
	id  int // among the scenario's milestones
	run func(*actor) error
}

// verb is a kind of step: the keys that may stand beside it, and how to compile its argument.
type verb struct {
	beside  []string
	compile func(c *compiler, argument *value, beside fields) func(*actor) error
}

// verbs is filled in by init, since repeat and include lead back to it.
var verbs map[string]verb

func init() {
	timed, refusable, naming := []string{"at"}, []string{"refused", "at"}, []string{"refused", "as", "at"}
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
		"disconnect": {timed, (*compiler).disconnect},
		"rejoin":     {timed, (*compiler).rejoin},
		"snapshot":   {timed, action((*compiler).snapshot)},

		"ride":             {refusable, action((*compiler).ride)},
		"dismount":         {refusable, action((*compiler).dismount)},
		"drive":            {refusable, action((*compiler).drive)},
		"branch":           {refusable, action((*compiler).branch)},
		"timetable":        {refusable, action((*compiler).setTimetable)},
		"get_timetable":    {naming, action((*compiler).getTimetable)},
		"auto_run":         {refusable, action((*compiler).autoRun)},
		"place":            {naming, action((*compiler).placeCar)},
		"attach":           {refusable, action((*compiler).attach)},
		"remove":           {refusable, action((*compiler).remove)},
		"connect_rails":    {refusable, action((*compiler).connectRails)},
		"disconnect_rails": {refusable, action((*compiler).disconnectRails)},
		"place_block":      {naming, action((*compiler).placeBlock)},
		"remove_block":     {refusable, action((*compiler).removeBlock)},
		"pier":             {naming, action((*compiler).pier)},
		"give":             {timed, action((*compiler).give)},
		"research":         {refusable, action((*compiler).research)},
		"unlock":           {refusable, action((*compiler).unlock)},
		"move":             {timed, action((*compiler).move)},
		"command":          {timed, action((*compiler).command)},
	}
}

// Verbs lists the kinds of step.
func Verbs() []string { return slices.Sorted(maps.Keys(verbs)) }

func (c *compiler) steps(v *value) []step {
	if v.shape != sequence && v.shape != empty {
		v.fail(`expected a list of steps here, each on a line that starts with "- "`)
	}
	if c.depth++; c.depth > maxNesting {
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
	name := ""
	timed := slices.ContainsFunc(v.keys, func(key *value) bool { return slices.Contains(verbs[keyword(key.text)].beside, "at") })
	for _, key := range v.keys {
		if timed && keyword(key.text) == "at" {
			continue
		}
		if _, isVerb := verbs[keyword(key.text)]; isVerb && name != "" && name != keyword(key.text) {
			key.fail(fmt.Sprintf(`%q and %q are two steps; start each with "- "`, name, key.text))
		} else if isVerb {
			name = keyword(key.text)
		}
	}
	if first := v.keys[0]; name == "" {
		hint := suggest(keyword(first.text), Verbs())
		if word, _, joined := strings.Cut(strings.NewReplacer(":", " ", "：", " ").Replace(first.text), " "); joined && verbs[keyword(word)].compile != nil {
			hint = fmt.Sprintf(`put ": " after %q`, word)
		}
		first.fail(fmt.Sprintf("unknown step %q; %s", first.text, hint))
	}
	f := v.fields(append([]string{name}, verbs[name].beside...)...)
	id := c.milestone(v.place, name)
	run := verbs[name].compile(c, f.byKey[name], f)
	if timed && f.get("at") != nil {
		run = notBefore(c.tick(f.get("at")), run)
	}
	return step{v.place, id, run}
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
			began := a.clock
			err := a.perform(steps)
			if err == nil && forever && a.clock == began {
				err = a.nextTick()
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func noArgument(v *value) {
	if v.shape != empty && keyword(v.text) != "true" {
		v.fail("this step takes no value")
	}
}

func (c *compiler) disconnect(v *value, _ fields) func(*actor) error {
	noArgument(v)
	return func(a *actor) error {
		if a.replica == nil {
			return errOffline
		}
		a.away = true
		a.bot.Leave()
		return a.until(func() bool { return a.replica == nil })
	}
}

// snapshot makes the requests of a client that resyncs.
func (c *compiler) snapshot(v *value, _ fields) func(*actor) error {
	noArgument(v)
	return func(a *actor) error {
		a.bot.Send(new(protocol.GetRailSnapshot))
		return a.send(new(protocol.GetTrainSnapshots))
	}
}

func (c *compiler) rejoin(v *value, _ fields) func(*actor) error {
	noArgument(v)
	return func(a *actor) error {
		if !a.away {
			return errNotAway
		}
		a.away = false
		a.bot.Rejoin()
		return a.until(func() bool { return a.replica != nil })
	}
}
