package main

import (
	"context"
	"fmt"
	"log"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/swarm"
)

func main() {
	result, err := swarm.Run(context.Background(), swarm.Config{
		Trains: 5, Bots: 50, Bot: client.Options{Ticks: 20},
		Behaviour: func(bot int, options *client.Options) {
			options.OnTick = func(tick client.Tick) {
				_ = tick.Bot.Move(protocol.Vec3{X: float32(bot), Z: float32(tick.Number)})
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("swarm:", result.Verdict, result.Reason)
}
