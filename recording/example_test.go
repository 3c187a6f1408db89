package recording_test

import (
	"fmt"
	"os"

	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

// This walks a recording tick by tick, up to its first incident.
func Example() {
	file, err := os.Open("../testdata/recordings/v1/whole-run.tbrec")
	if err != nil {
		panic(err)
	}
	defer func() { _ = file.Close() }()
	source, err := recording.Open(file, nil)
	if err != nil {
		panic(err)
	}
	result, err := recording.Replay(source,
		recording.Options{OnTick: func(tick reconcile.Tick, replica *reconcile.Replica) {
			if tick.Number%20 == 0 {
				fmt.Printf("tick %d: the first train runs at %.2f m/s\n", tick.Number, replica.World().TrainAt(0).Speed)
			}
		}})
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Incident.Kind, "at tick", result.Incident.FirstBadTick)
	// Output:
	// tick 0: the first train runs at 0.00 m/s
	// tick 20: the first train runs at 3.16 m/s
	// tick 40: the first train runs at 6.31 m/s
	// mismatch at tick 60
}
