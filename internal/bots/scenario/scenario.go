package scenario

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/base/yamlfile"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/internal/core/moddata"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/reconcile"
)

// DefaultTrains is the number of trains in a world that does not say.
const DefaultTrains = 10

// ErrNeedsWorld is why a scenario cannot run with order checked alone.
var ErrNeedsWorld = errors.New("the scenario reads trains or rails, which --verify order does not simulate")

// Scenario is a checked scenario, ready to run any number of times.
type Scenario struct {
	Name, Description, Path string
	Seed                    uint64
	// HasWorld is set if the file has a world that is more than its rules, which World and Faults hold.
	HasWorld bool
	World    world.Config
	Faults   []faults.Fault
	// WorldText is the file's world as one line of YAML, or "".
	WorldText string
	// NeedsWorld is set if a step reads the trains or rails, which --verify order does not have.
	NeedsWorld bool
	// Files lists the scenario's own file and all that it includes.
	Files []string
	// StartTick is the server's tick after which a play's steps begin, or zero.
	StartTick uint32
	// Log, if set, gets what the bots do.
	Log *action.Log
	// Outline is empty for a scenario that has no text.
	Outline Outline

	roles          []*role
	milestones     int
	expected       []expectation
	constants      variables
	mod            action.Mod
	needsMod       bool
	allowsRefusals bool
	// firstAssumption is the place and the words of the first step that relies on the scenario's world.
	firstAssumption string
}

type role struct {
	name          string
	count, weight int
	steps         []step
	// required are the steps, at any depth, that some bot should get through. end is the milestone after them.
	required []step
	end      int
}

type expectation struct {
	at    *value
	kind  reconcile.Kind
	tick  int // -1 for any
	field string
}

func (e expectation) matches(incident *result.Incident) bool {
	differs := slices.ContainsFunc(incident.Diff, func(d reconcile.Difference) bool { return d.Field == e.field })
	onTime := e.tick < 0 || int(incident.FirstBadTick) == e.tick || slices.Contains(incident.Ticks, uint32(e.tick))
	return incident.Kind == e.kind && onTime && (e.field == "" || differs)
}

// compiler holds what is known while one scenario is read.
type compiler struct {
	scenario *Scenario
	files    fs.FS
	parsed   map[string]*value
	// including is the chain of files that leads to the one in hand.
	including    []string
	bytes, spent int
	depth        int

	vars   map[string]string
	points map[string]int
	// role is the one in hand, and names what its next step can see. Expressions are checked against their types.
	role     *role
	names    variables
	raised   map[string]bool
	awaited  []*value
	compiled map[string]*expression
}

func newScenario(name string) *Scenario {
	return &Scenario{Path: name, Seed: 1, World: world.Config{Trains: DefaultTrains}}
}

func newCompiler(name string, files fs.FS) *compiler {
	return &compiler{
		scenario: newScenario(name), files: files, including: []string{path.Clean(filepath.ToSlash(name))},
		parsed: map[string]*value{}, vars: map[string]string{}, points: map[string]int{}, raised: map[string]bool{},
	}
}

// catch is deferred, and turns the fault at which a value fails into an error.
func catch(err *error) {
	failure := recover()
	if fault, ours := failure.(*Error); ours {
		*err = fault
	} else if failure != nil {
		panic(failure)
	}
}

// Public is files that anybody can read, so that the values of their vars are no secrets.
type Public struct{ fs.FS }

// Load reads and checks a scenario. vars take the place of the file's own. A fault in the file is an *Error.
func Load(files fs.FS, name string, vars map[string]string) (_ *Scenario, err error) {
	defer catch(&err)
	c := newCompiler(name, files)
	root, err := c.read(filepath.ToSlash(name))
	if err != nil {
		return nil, err
	}
	c.top(root, vars)
	c.scenario.Files = slices.Sorted(maps.Keys(c.parsed))
	return c.scenario, nil
}

// Parse is Load for a scenario that is not in a file, and includes none.
func Parse(name, text string) (_ *Scenario, err error) {
	defer catch(&err)
	c := newCompiler(name, embed.FS{})
	c.top(parseYAML(name, []byte(text)), nil)
	return c.scenario, nil
}

// IsStepList reports whether a file is a list of steps for others to include, and so no scenario itself.
func IsStepList(files fs.FS, name string) bool {
	defer catch(new(error)) // Load gives it
	root, err := newCompiler(name, files).read(name)
	return err == nil && root.kind == yaml.SequenceNode
}

// UseMod names the server's master folder, which is read only if a step needs it. Call it before the scenario runs.
// It is no error for the folder to hold nothing but a train.json, since the reference server needs no more.
func (s *Scenario) UseMod(files fs.FS, dir string) (err error) {
	if !s.needsMod {
		return nil
	}
	s.mod.Data, err = moddata.Read(files, dir)
	if errors.Is(err, moddata.ErrIncomplete) {
		s.mod.Missing, err = err, nil
	}
	return err
}

func (c *compiler) read(name string) (*value, error) {
	if c.parsed[name] == nil {
		content, err := userfile.ReadFile(c.files, name, MaxBytes)
		if err != nil {
			return nil, err
		}
		c.bytes += len(content)
		if c.bytes > MaxBytes {
			return nil, fmt.Errorf("the scenario and its includes are larger than the limit of %d bytes", MaxBytes)
		}
		c.parsed[name] = parseYAML(name, content)
	}
	return c.parsed[name], nil
}

// spend bounds what includes, aliases and variables can expand to.
func (c *compiler) spend(at *value, values int) {
	c.spent += values
	if c.spent > maxValues {
		at.fail("written out in full, the scenario is more than the limit of %d values", maxValues)
	}
}

func (c *compiler) top(root *value, vars map[string]string) {
	switch root.kind {
	case empty:
		root.fail("the file is empty; a scenario needs at least bots")
	case yaml.SequenceNode:
		root.fail("this is a list of steps, which a scenario can include; a scenario itself has name, world and bots")
	}
	s := c.scenario
	f := root.fields("name", "description", "seed", "vars", "world", "bots",
		"expect_incident", "allow_refusals", "start_tick")
	s.Outline = Outline{root: root, included: map[string]*value{}, vars: map[string]*yaml.Node{}}
	c.readVars(f.get("vars"), vars, root)
	fileName := strings.TrimSuffix(path.Base(c.including[0]), path.Ext(c.including[0]))
	s.Name, s.Description = cmp.Or(c.text(f.get("name")), fileName), c.text(f.get("description"))
	s.Seed = uint64(c.whole(f.get("seed"), 0, maxTicks, 1))
	s.StartTick = uint32(c.whole(f.get("start_tick"), 0, maxTicks, 0))
	s.allowsRefusals = c.flag(f.get("allow_refusals"), false)
	if v := f.get("world"); v != nil {
		c.world(v)
	}
	s.constants["points"] = c.points
	c.roles(f.need("bots", "{driver: [...]}"))
	for _, v := range f.get("expect_incident").list() {
		s.expected = append(s.expected, c.expectation(v))
	}
	for _, v := range c.awaited {
		if name := c.text(v); !c.raised[name] {
			v.fail("no bot raises the signal %q; %s", name,
				yamlfile.Suggest(name, slices.Sorted(maps.Keys(c.raised))))
		}
	}
}

func (c *compiler) readVars(declared *value, given map[string]string, top *value) {
	c.scenario.constants = variables{}
	_, public := c.files.(Public)
	set := func(at *value, name, text string, quoted bool) {
		if _, isGiven := given[name]; isGiven || !public {
			secret.Add(secret.OfValue(text)...)
		}
		checkName(at, name)
		c.vars[name], c.scenario.constants[name] = text, typed(text, quoted)
		c.scenario.Outline.vars[name] = scalar(text, quoted || text == "")
	}
	if declared != nil {
		keys, items := declared.pairs("speed: 2")
		for i, key := range keys {
			text, overridden := given[key.text]
			if !overridden {
				text = c.text(items[i])
			}
			set(key, key.text, text, items[i].quoted)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, done := c.vars[name]; !done {
			set(top, name, given[name], false)
		}
	}
}

func (c *compiler) roles(v *value) {
	keys, items := v.pairs("driver: [...]")
	bots := 0
	for i, key := range keys {
		r, steps := &role{name: key.text, count: 1, weight: 1}, items[i]
		if steps.kind == yaml.MappingNode {
			f := steps.fields("count", "weight", "steps")
			r.count = c.whole(f.get("count"), 1, maxBots, 1)
			r.weight = c.whole(f.get("weight"), 1, maxBots, r.count)
			steps = f.need("steps", "[...]")
		}
		bots += r.count
		if bots > maxBots {
			key.fail("a scenario may have at most %d bots", maxBots)
		}
		c.role, c.names, c.compiled = r, maps.Clone(builtIn), map[string]*expression{}
		maps.Copy(c.names, c.scenario.constants)
		c.addPart(Part{At: key.place()})
		r.steps = c.steps(steps)
		r.end = c.milestone()
		c.scenario.roles = append(c.scenario.roles, r)
	}
	if bots == 0 {
		v.fail("a scenario needs at least one bot")
	}
}

func (c *compiler) addPart(part Part) {
	c.scenario.Outline.Parts = append(c.scenario.Outline.Parts, part)
}

func (c *compiler) expectation(v *value) expectation {
	e, kind := expectation{at: v, tick: -1}, v
	if v.kind == yaml.MappingNode {
		f := v.fields("kind", "tick", "field")
		kind, e.tick = f.need("kind", "mismatch"), c.whole(f.get("tick"), 0, maxTicks, -1)
		e.field = c.choice(f.get("field"), strings.Fields(`exists speed accumulated_distance mascon branch_index cars
			length distance_to_next nodes guid dest origin front_control back_control edges`)...)
	}
	e.kind = reconcile.Kind(c.choice(kind, "mismatch", "gap", "simulation", "unverified", "protocol", "stall",
		"outage"))
	return e
}

// Bots is how many bots the scenario plays with.
func (s *Scenario) Bots() (total int) {
	for _, r := range s.roles {
		total += r.count
	}
	return total
}

// Expects reports whether the scenario expects an incident.
func (s *Scenario) Expects(incident *result.Incident) bool {
	return slices.ContainsFunc(s.expected, func(e expectation) bool { return e.matches(incident) })
}
