// Package random makes a bot act at random, from a seed: it rides and drives, edits timetables, and builds. It
// takes back what it builds, so that a world neither grows nor falls apart over a long run.
package random

import (
	"math/rand/v2"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Player is one bot's actions. Call Tick from the bot's OnTick.
type Player struct {
	random *rand.Rand
	// tool connects rails. If it is zero, the type of a nearby rail is used, which only the reference server takes.
	tool protocol.GUID
	rest int

	bot   *client.Bot
	world *sim.World
	// One request is out at a time; then runs with its result.
	call *client.Call
	then func(*client.Call, error)

	driving driving
	placed  placedCars
	edit    railEdit
}

// New returns the player of one bot.
func New(seed uint64, bot int, railTool protocol.GUID) *Player {
	p := &Player{random: rand.New(rand.NewPCG(seed, uint64(bot))), tool: railTool}
	p.rest = p.random.IntN(maxRest)
	return p
}

const maxRest = 80

// Tick acts now and then.
func (p *Player) Tick(tick client.Tick) {
	if p.call == nil {
		p.rest--
	}
	// The world is asked for only when it is needed, since that may cost a copy of a shared one.
	if due := (p.call == nil && p.rest <= 0) || (p.call != nil && p.call.Finished()); !due {
		return
	}
	if p.bot, p.world = tick.Bot, tick.Replica.World(); p.world == nil {
		return
	}
	defer func() { p.world = nil }()
	if call := p.call; call != nil {
		_, err := call.Result()
		p.call = nil
		p.then(call, err)
		return
	}
	p.rest = 1 + p.random.IntN(maxRest)
	switch choice := p.random.IntN(20); {
	case choice < 9:
		p.drive()
	case choice < 11:
		p.editTimetable()
	case choice < 15:
		p.placeOrRemoveCar()
	case choice < 19:
		p.editRails()
	default:
		_ = p.bot.Move(protocol.Vec3{X: 100 * p.random.Float32(), Z: 100 * p.random.Float32()}) // a lost connection shows elsewhere
	}
}

func (p *Player) send(request protocol.Request, then func(*client.Call, error)) {
	if then == nil {
		then = func(*client.Call, error) {}
	}
	p.call, p.then = p.bot.Send(request), then
}

func (p *Player) anyTrain() *sim.Train {
	if p.world.NumTrains() == 0 {
		return nil
	}
	return p.world.TrainAt(p.random.IntN(p.world.NumTrains()))
}

// anyEdge returns false if it happens on a slot with none.
func (p *Player) anyEdge() (sim.Edge, bool) {
	rails := p.world.Rails()
	edges := rails.Edges(p.random.Int32N(max(rails.Slots(), 1)))
	if len(edges) == 0 {
		return sim.Edge{}, false
	}
	edge := edges[p.random.IntN(len(edges))]
	return edge, rails.Node(edge.FromNodeID) != nil && rails.Node(edge.ToNodeID) != nil
}
