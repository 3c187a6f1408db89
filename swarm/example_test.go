package swarm_test

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/swarm"
)

// Fifty bots walk about for two seconds, each on a line of its own, while every hash is checked.
func ExampleRun() {
	var walkers atomic.Int32
	result, err := swarm.Run(context.Background(), swarm.Config{
		Trains: 5, Bots: 50, Bot: client.Options{Ticks: 40},
		Behaviour: func(bot int, options *client.Options) {
			options.OnTick = func(tick client.Tick) {
				if tick.Bot.Move(protocol.Vec3{X: float32(bot), Z: float32(tick.Number)}) == nil && tick.Number == 39 {
					walkers.Add(1)
				}
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s; %d bots walked\n", result.Verdict, result.Reason, walkers.Load())
	// Output: pass: every hash matched; 50 bots walked
}
