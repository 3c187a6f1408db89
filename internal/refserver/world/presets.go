package world

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// defaultPreset is the world that a server has unless told otherwise.
const defaultPreset = "network"

// Presets lists the worlds that the server can generate.
var Presets = []string{defaultPreset, "line", "loop", "empty"}

// Config picks a world.
type Config struct {
	// Preset is one of Presets. Empty means the first.
	Preset string
	Trains int
	// Nodes is the least number of rail nodes. A preset grows with its trains anyway.
	Nodes int
	// Blocks is the size of a factory beside the tracks, whose block states are broadcast on every tick.
	Blocks int
	// Manual leaves the trains at rest, and the world unchanging, until players act.
	Manual bool
	// GameRules holds players and trains to the game's rules, where the server's own are more lenient.
	GameRules bool
	// Layout, if set, takes the place of the preset.
	Layout *Layout
}

func (c Config) preset() string { return strings.ToLower(cmp.Or(c.Preset, defaultPreset)) }

func (c Config) hasBackgroundEvents() bool {
	return c.Layout == nil && !c.Manual && c.preset() == defaultPreset
}

// MaxPresetNodes keeps a world's snapshot within the message limit on both wires.
const MaxPresetNodes = 250_000

func (c Config) layout(random *rand.Rand) (Layout, error) {
	if c.Layout != nil {
		return *c.Layout, nil
	}
	if c.Trains < 0 || c.Trains > MaxTrains || c.Nodes < 0 || c.Nodes > MaxPresetNodes {
		return Layout{}, fmt.Errorf("a generated world has 0 to %d trains and up to %d rail nodes",
			MaxTrains, MaxPresetNodes)
	}
	g := generator{Config: c, random: random}
	switch c.preset() {
	case "line":
		g.line()
	case "empty":
	case "loop":
		g.loop()
	case defaultPreset:
		g.network()
	default:
		return Layout{}, fmt.Errorf("no world is called %q; the presets are %s", c.Preset, strings.Join(Presets, ", "))
	}
	return g.out, nil
}

type generator struct {
	Config
	random *rand.Rand
	out    Layout
}

func front(point int) int32 { return int32(2 * point) }
func back(point int) int32  { return int32(2*point + 1) }

func (g *generator) track(from, to int, platform bool) {
	g.out.Tracks = append(g.out.Tracks, Track{front(from), front(to), platform})
}

func (g *generator) addTrainPlan(from, to int, offset float64, cars []string, stops ...int32) {
	plan := TrainPlan{From: front(from), To: front(to), Offset: offset, Cars: cars, Auto: !g.Manual}
	for _, node := range stops {
		plan.Stops = append(plan.Stops, StopPlan{node, 10 + g.random.Int32N(30)})
	}
	g.out.Trains = append(g.out.Trains, plan)
}

// line is points 200 m apart in rows of six, with a station at each end of a row. Trains shuttle between the two.
func (g *generator) line() {
	const pointsPerRow, spacing = 6, 200
	rows := max(1, (g.Trains+pointsPerRow-2)/(pointsPerRow-1), (g.Nodes+2*pointsPerRow-1)/(2*pointsPerRow))
	for i := range rows * pointsPerRow {
		along := i % pointsPerRow
		g.out.Points = append(g.out.Points, Point{
			X:       float64(along * spacing),
			Z:       float64(i / pointsPerRow * 40),
			Station: along == 0 || along == pointsPerRow-1,
		})
		if along > 0 {
			g.track(i-1, i, false)
		}
	}
	for i := range g.Trains {
		first := i / (pointsPerRow - 1) * pointsPerRow
		from := first + i%(pointsPerRow-1)
		g.addTrainPlan(from, from+1, 50, []string{"Loco", "Wagon"}, front(first+pointsPerRow-1), back(first))
	}
}

// loop is a ring of points with a station at every fourth.
func (g *generator) loop() {
	const spacing = 40
	stations := max(4, (g.Trains+1)/2, (g.Nodes+7)/8)
	points := 4 * stations
	for i := range points {
		g.out.Points = append(g.out.Points, onRing(float64(points*spacing), float64(i*spacing), 0, i%4 == 0))
		g.track(i, (i+1)%points, false)
	}
	for i := range g.Trains {
		from := 2 * i % points
		var stops []int32
		// Many stops ahead keep a large ring's searches short; the train comes round to the first in the end.
		for next := 1; next <= min(stations/2, 16); next++ {
			stops = append(stops, front((from/4+2*next)%stations*4))
		}
		g.addTrainPlan(from, from+1, 5, []string{"Loco", "Wagon"}, stops...)
	}
}

func onRing(circumference, along, outward float64, station bool) Point {
	radius, angle := circumference/(2*math.Pi)+outward, 2*math.Pi*along/circumference
	return Point{X: math.Round(radius * math.Cos(angle)), Z: math.Round(radius * math.Sin(angle)), Station: station}
}

// The points of one section of the network, in the direction of the ring.
const (
	atFork = iota
	atInner
	atOuter
	atMerge
	atEntry
	atStation
	atJoint // at the station's own spot, joined to it by a track of no length
	atTerminus
	pointsPerSection
)

// network is a ring of sections, each with a passing loop, a through station and a spur to a terminus. Each train
// calls at a station and a terminus, turns there, and comes back the other way.
func (g *generator) network() {
	const sectionMetres = 480
	sections := max(4, (g.Trains+1)/2, (g.Nodes+2*pointsPerSection-1)/(2*pointsPerSection))
	at := func(section, point int) int { return section%sections*pointsPerSection + point }
	for s := range sections {
		spread := 15 + float64(15*g.random.Float64())
		for point, place := range [pointsPerSection][2]float64{
			{0, 0}, {100, -spread}, {100, spread}, {200, 0}, {260, 0}, {320, 0}, {320, 0}, {430, 40 + 2*spread},
		} {
			station := point == atStation || point == atTerminus
			along := float64(s*sectionMetres) + place[0]
			g.out.Points = append(g.out.Points, onRing(float64(sections*sectionMetres), along, place[1], station))
		}
		for _, track := range [][2]int{
			{atFork, atInner}, {atFork, atOuter}, {atInner, atMerge}, {atOuter, atMerge}, {atMerge, atEntry},
			{atEntry, atStation}, {atStation, atJoint},
		} {
			g.track(at(s, track[0]), at(s, track[1]), track[0] >= atEntry)
		}
		g.track(at(s, atJoint), at(s+1, atFork), false)
		g.track(at(s, atJoint), at(s, atTerminus), false)
	}
	for i := range g.Trains {
		s := i % sections
		cars := []string{[]string{"Loco", "Loco", "Shunter"}[g.random.IntN(3)]}
		for range 1 + g.random.IntN(3) {
			cars = append(cars, "Wagon")
		}
		g.addTrainPlan(at(s, atFork), at(s, atInner+i/sections%2), 40*g.random.Float64(), cars,
			front(at(s+1, atStation)), front(at(s+2, atTerminus)), back(at(s, atStation)))
	}
}
