package random_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/internal/bots/behaviour/random"
	"example.com/trainbot/scenarios/testserver"
	"example.com/trainbot/sim"
)

func count(world *sim.World) (cars, edges int) {
	for train := range world.Trains() {
		cars += train.NumCars()
	}
	for node := range world.Rails().Nodes() {
		edges += len(world.Rails().Edges(node.ID))
	}
	return cars, edges
}

func TestAPlayerTakesBackWhatItBuilds(t *testing.T) {
	var cars, edges []int
	rode := false
	play, options := new(random.Play), client.Options{Seed: 1}
	ended := play.Behaviour(0, &options)
	options.Observe(client.Observer{Tick: func(tick client.Tick) {
		c, e := count(tick.Replica.World())
		cars, edges = append(cars, c), append(edges, e)
		rode = rode || tick.Bot.Player().Riding != nil
	}})
	server := testserver.New(t, testserver.Options{World: "loop", Trains: 2, Parked: true})
	bot := server.Bot(options)
	server.Step(6000)
	bot.Close()
	ended()
	var r result.Result
	play.Observe(&r)

	assert.True(t, rode)
	for _, verb := range []action.Verb{action.Ride, action.Place, action.ConnectRails} {
		assert.Positive(t, r.Actions[string(verb)].Taken, verb)
	}
	assert.Equal(t, []int{cars[0], cars[0] + 4}, []int{slices.Min(cars), slices.Max(cars)})
	assert.Equal(t, []int{edges[0] - 2, edges[0] + 2}, []int{slices.Min(edges), slices.Max(edges)}, "one track")
}
