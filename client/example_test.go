package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// A bot joins, reads the world, takes a seat, and hears of it. Start a server with `trainbot serve`, and set
// TRAINBOT_URL to the URL that it prints.
func Example() {
	ctx := context.Background()
	bot, err := client.Connect(ctx, os.Getenv("TRAINBOT_URL"), client.Options{Name: "ada"})
	if err != nil {
		log.Fatal(err)
	}
	defer bot.Close()

	var car protocol.CarID
	bot.View(func(r *reconcile.Replica) { car = r.World().TrainAt(0).Car(0).ID })
	fmt.Println(bot.Ride(ctx, car))
	for event := range bot.Events() {
		if riding, ok := event.(client.RidingChanged); ok {
			fmt.Println("player", riding.PlayerID, "sits in seat", riding.Seat)
			break
		}
	}
	// Output:
	// 0 <nil>
	// player 1 sits in seat 0
}
