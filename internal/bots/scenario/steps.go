package scenario

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/base/yamlfile"
	"example.com/trainbot/internal/bots/action"
)

// step is one thing that a bot does. It runs inside the player's script, and so may wait.
type step struct {
	at  *value
	id  int // among the scenario's milestones
	run func(*actor)
	// isCheck is set for a step that tests something.
	isCheck bool
}

// verb is a kind of step: the keys that may stand beside it, and how to compile its argument if it is no action.
type verb struct {
	beside  []string
	compile func(c *compiler, argument *value, beside fields) func(*actor)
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
	if v.kind != yaml.SequenceNode && v.kind != empty {
		v.fail(`expected a list of steps here, each on a line that starts with "- "`)
	}
	c.depth++
	if c.depth > yamlfile.MaxNesting {
		v.fail("repeats and includes are nested deeper than the limit of %d", yamlfile.MaxNesting)
	}
	steps := make([]step, len(v.items))
	for i, item := range v.items {
		c.spend(item, 1)
		steps[i] = c.step(item)
	}
	c.depth--
	return steps
}

func (c *compiler) step(v *value) step {
	if word := v; word.kind == yaml.ScalarNode {
		v = v.null()
		v.kind, v.keys, v.items = yaml.MappingNode, []*value{word}, []*value{v.null()}
	}
	if v.kind != yaml.MappingNode || len(v.keys) == 0 {
		v.fail("expected a step here, such as wait: 2s")
	}
	name := verbOf(v)
	f := v.fields(append([]string{name}, verbs[name].beside...)...)
	s := step{at: v, id: c.milestone(), isCheck: name == "expect" || name == "eventually" || name == "always"}
	if name != "repeat" && name != "include" {
		c.role.required = append(c.role.required, s)
	}
	c.addPart(Part{At: v.place(), IsAction: verbs[name].compile == nil, Depth: c.depth})
	if compile := verbs[name].compile; compile != nil {
		s.run = compile(c, f.byKey[name], f)
	} else {
		s.run = c.actionStep(action.Verb(name), f.byKey[name], f)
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
			key.fail(`%q and %q are two steps; start each with "- "`, name, key.text)
		}
		name = word
	}
	if first := v.keys[0]; name == "" {
		hint := yamlfile.Suggest(keyword(first.text), Verbs())
		word, _, joined := strings.Cut(strings.NewReplacer(":", " ", "：", " ").Replace(first.text), " ")
		if joined && isVerb(word) {
			hint = fmt.Sprintf(`put ": " after %q`, word)
		}
		first.fail("unknown step %q; %s", first.text, hint)
	}
	return name
}

func (c *compiler) include(v *value, _ fields) func(*actor) {
	name := strings.ReplaceAll(c.text(v), `\`, "/")
	if !filepath.IsAbs(name) {
		name = path.Join(path.Dir(v.file.Path), name)
	}
	if slices.Contains(c.including, name) {
		v.fail("the includes form a cycle: %s", strings.Join(append(c.including, name), " → "))
	}
	root, err := c.read(name)
	if err != nil {
		v.fail("cannot include it: %v", err)
	}
	parts := c.scenario.Outline.Parts // of which this step is the last so far
	c.scenario.Outline.included[parts[len(parts)-1].At] = root
	c.including = append(c.including, name)
	steps := c.steps(root)
	c.including = c.including[:len(c.including)-1]
	return func(a *actor) { a.perform(steps) }
}

func (c *compiler) repeat(v *value, f fields) func(*actor) {
	forever, times := keyword(c.text(v)) == "forever", 0
	if !forever {
		times = c.whole(v, 0, 1_000_000, 0)
	}
	before := c.role.required
	steps := c.steps(f.need("steps", "[...]"))
	if !forever && times == 0 {
		c.role.required = before
	}
	return func(a *actor) {
		if forever {
			a.markFinished()
		}
		for round := 0; forever || round < times; round++ {
			began := a.Tick
			a.perform(steps)
			if forever && a.Tick == began {
				a.NextTick()
			}
		}
	}
}
