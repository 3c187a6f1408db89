package main

import (
	"fmt"
	"log"
	"os"

	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

func main() {
	source, err := recording.Open(os.Stdin, nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := recording.Replay(source, recording.Options{OnTick: func(tick reconcile.Tick, r *reconcile.Replica) {
		for train := range r.World().Trains() {
			fmt.Println("tick", tick.Number, "train", train.ID, "speed", train.Speed)
		}
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("incident:", result.Incident)
}
