package scenario

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/base/yamlfile"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
)

func (c *compiler) world(v *value) {
	s, f := c.scenario, v.fields("preset", "trains", "nodes", "blocks", "auto", "layout", "faults", "rules")
	s.HasWorld = len(v.keys) != 1 || f.get("rules") == nil
	s.World = world.Config{
		Trains:    c.whole(f.get("trains"), 0, world.MaxTrains, DefaultTrains),
		Nodes:     c.whole(f.get("nodes"), 0, world.MaxPresetNodes, 0),
		Blocks:    c.whole(f.get("blocks"), 0, world.MaxFactoryBlocks, 0),
		Manual:    !c.flag(f.get("auto"), true),
		GameRules: c.choice(f.get("rules"), "lenient", "game") == "game",
		Preset:    c.choice(f.get("preset"), world.Presets...),
	}
	if layout := f.get("layout"); layout != nil {
		for _, key := range []string{"preset", "trains", "nodes"} {
			if f.get(key) != nil {
				f.get(key).fail("a world with a layout cannot have %q too; list its trains inside the layout", key)
			}
		}
		s.World.Layout = c.layout(layout)
		if _, err := refserver.New(refserver.Config{World: s.World}); err != nil {
			layout.fail("%v", err)
		}
	}
	for _, item := range f.get("faults").list() {
		fault, err := faults.Parse(c.text(item))
		if err != nil {
			item.fail("%v", err)
		}
		if fault.Timed() {
			item.fail("delay and pause go by the wall clock, and a scenario by ticks; pass them to load with --fault")
		}
		s.Faults = append(s.Faults, fault)
	}
	s.WorldText = c.oneLine(v)
}

// oneLine writes a value as YAML, with its variables filled in.
func (c *compiler) oneLine(v *value) string {
	var items []string
	for i, item := range v.items {
		items = append(items, c.oneLine(item))
		if v.kind == yaml.MappingNode {
			items[i] = c.oneLine(v.keys[i]) + ": " + items[i]
		}
	}
	switch v.kind {
	case yaml.MappingNode:
		return "{" + strings.Join(items, ", ") + "}"
	case yaml.SequenceNode:
		return "[" + strings.Join(items, ", ") + "]"
	case empty:
		return "null"
	default:
		return strconv.Quote(c.text(v))
	}
}

// assume notes that a step names a part of the world by its place in the scenario's own.
func (c *compiler) assume(v *value, part string) {
	if s := c.scenario; s.HasWorld && s.firstAssumption == "" {
		s.firstAssumption = v.place() + ": " + part
	}
}

// TravelWarning says why the scenario may fail on a server with another world than its own, or is empty.
func (s *Scenario) TravelWarning() string {
	if s.firstAssumption == "" {
		return ""
	}
	return s.firstAssumption + " is a part of the scenario's own world, which this server skips. " +
		"Points, node ids and train indexes will mean whatever the server has there, so the steps may fail or " +
		"change something else; the bundled any-* scenarios find what they need"
}

func (c *compiler) layout(v *value) *world.Layout {
	layout, f := new(world.Layout), v.fields("points", "tracks", "trains")
	names, points := f.need("points", "{a: [0, 0], b: [200, 0]}").pairs("a: [0, 0]")
	for i, name := range names {
		at, point := points[i], world.Point{}
		if at.kind == yaml.MappingNode {
			details := at.fields("at", "station")
			at, point.Station = details.need("at", "[0, 0]"), c.flag(details.get("station"), false)
		}
		if len(at.list()) != 2 {
			at.fail("a point is [x, z], in metres")
		}
		point.X, point.Z = c.number(at.items[0]), c.number(at.items[1])
		c.points[name.text], layout.Points = 2*i, append(layout.Points, point)
	}
	for _, chain := range f.get("tracks").list() {
		if len(chain.list()) < 2 {
			chain.fail("a track is a list of two or more points, as in [a, b, c]")
		}
		c.spend(chain, len(chain.items))
		for i, to := range chain.items[1:] {
			layout.Tracks = append(layout.Tracks, world.Track{From: c.layoutNode(chain.items[i]), To: c.layoutNode(to)})
		}
	}
	for _, train := range f.get("trains").list() {
		layout.Trains = append(layout.Trains, c.trainPlan(train))
	}
	return layout
}

func (c *compiler) trainPlan(v *value) world.TrainPlan {
	c.spend(v, v.size)
	f := v.fields("from", "to", "offset", "cars", "stops", "auto")
	plan := world.TrainPlan{
		From: c.layoutNode(f.need("from", "a")), To: c.layoutNode(f.need("to", "b")),
		Auto: c.flag(f.get("auto"), !c.scenario.World.Manual), Offset: c.number(f.get("offset")),
		Cars: c.texts(f.get("cars")),
	}
	if plan.Cars == nil {
		plan.Cars = []string{"Loco"}
	}
	for _, item := range f.get("stops").list() {
		node, stop := c.stop(item, "b", "node", "wait")
		plan.Stops = append(plan.Stops, world.StopPlan{Node: c.layoutNode(node), WaitTicks: int32(stop.Wait)})
	}
	return plan
}

// point resolves NAME, NAME.front or NAME.back.
func (c *compiler) point(text string) (int, bool) {
	dot := strings.LastIndexByte(text, '.')
	if id, known := c.points[text]; known || dot < 0 {
		return id, known
	}
	id, known := c.points[text[:dot]]
	side := slices.Index([]string{"front", "back"}, keyword(text[dot+1:]))
	return id + side, known && side >= 0
}

func (c *compiler) layoutNode(v *value) int32 {
	id, known := c.point(c.text(v))
	if !known {
		v.fail("no point is called %q; %s", v.text, yamlfile.Suggest(v.text, slices.Sorted(maps.Keys(c.points))))
	}
	return int32(id)
}
