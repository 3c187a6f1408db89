package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"example.com/trainbot/client"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/scenarios"
)

func main() {
	ctx := context.Background()
	bot, err := client.Connect(ctx, os.Args[1], client.Options{Name: "ada"})
	if err != nil {
		log.Fatal(err)
	}
	defer bot.Close()
	bot.View(func(r *reconcile.Replica) {
		for train := range r.World().Trains() {
			fmt.Println(train.ID, train.Speed, r.Cars(train.ID)[0].Position)
		}
	})

	result, err := scenarios.Run(ctx, "driving.yaml", scenarios.Options{Files: scenarios.Bundled()})
	fmt.Println("scenario:", result.Verdict, err)
}
