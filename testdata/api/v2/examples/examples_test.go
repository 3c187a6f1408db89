// Package examples holds the Examples of release c5b33dc, each named after its package.
package examples

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync/atomic"
	"testing"

	"example.com/trainbot/buffer"
	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/scenarios"
	"example.com/trainbot/scenarios/testserver"
	"example.com/trainbot/sim"
	"example.com/trainbot/sim/lane"
	"example.com/trainbot/swarm"
)

func Example_buffer() {
	var b buffer.TrainUnitFutureMessageBuffer[string]
	_ = b.EnqueueEvent(buffer.NewTickUnifiedID(0, 2), "second")
	_ = b.EnqueueEvent(buffer.NewTickUnifiedID(0, 1), "first")
	for event, found := b.Flush(b.Applied() + 1); found; event, found = b.Flush(b.Applied() + 1) {
		fmt.Println(b.Applied(), event)
	}
	// Output:
	// (0,1) first
	// (0,2) second
}

func Example_client() {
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

func Example_protocol() {
	frame := protocol.CBOR.EncodeEvent(&protocol.TickDiffBundle{ServerTick: 101, HashTickSequenceID: 2, DiffTickSequenceID: 1})
	envelope, _ := protocol.CBOR.Decode(frame, nil)
	fmt.Println(envelope.Event.Tag(), envelope.Event.(*protocol.TickDiffBundle).ServerTick)
	// Output: va:event:trainUnitTickDiffBundle 101
}

func Example_wire() {
	at, _ := wire.ParseAddress("tcp://127.0.0.1:0")
	listener, _ := wire.Listen(at, func(conn wire.Conn) {
		_ = conn.WriteFrame(conn.Encoding().EncodeEvent(&protocol.Notification{MessageID: "welcome"}))
		_ = conn.Close()
	})
	defer func() { _ = listener.Close() }()

	conn, _ := wire.Dialer{}.Dial(context.Background(), listener.Address())
	defer func() { _ = conn.Close() }()
	frame, _ := conn.ReadFrame()
	envelope, _ := conn.Encoding().Decode(frame, nil)
	fmt.Println(envelope.Event.Tag())
	// Output: va:event:notification
}

func Example_reconcile() {
	// With no train data, a replica checks order alone.
	replica, _ := reconcile.Load(reconcile.Snapshot{Rails: new(protocol.RailFullSnapshot), Trains: &protocol.TrainFullSnapshot{ServerTick: 7}},
		reconcile.Options{OnTick: func(tick reconcile.Tick) { fmt.Println("closed", tick.Number) }})
	replica.Receive(&protocol.TickDiffBundle{ServerTick: 9, HashTickSequenceID: 2, DiffTickSequenceID: 1})
	replica.Receive(&protocol.TickDiffBundle{ServerTick: 8, HashTickSequenceID: 1, DiffTickSequenceID: 1})
	// Output:
	// closed 7
	// closed 8
}

func Example_recording() {
	file, err := os.Open("../testdata/recordings/v1/whole-run.tbrec")
	if err != nil {
		panic(err)
	}
	defer func() { _ = file.Close() }()
	source, err := recording.Open(file, nil)
	if err != nil {
		panic(err)
	}
	result, err := recording.Replay(source, recording.Options{OnTick: func(tick reconcile.Tick, replica *reconcile.Replica) {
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

func Example_scenarios() {
	result, err := scenarios.Run(context.Background(), "driving.yaml", scenarios.Options{Files: scenarios.Bundled(), Vars: map[string]string{"target": "5"}})
	fmt.Println(result.Verdict, err)
	// Output: pass <nil>
}

func Example_testserver() {
	_ = func(t *testing.T) { // as in func TestBotKeepsUp(t *testing.T)
		server := testserver.New(t, testserver.Options{World: "loop", Trains: 2})
		bot := server.Bot(client.Options{})
		server.Step(100)
		if bot.Stats().Verified != 25 {
			t.Error("every fourth tick has a real hash")
		}
	}
}

func Example_lane() {
	saved, _ := lane.NewPathOwner(lane.Pending).MarshalBinary()
	var loaded lane.PathOwner
	_ = loaded.UnmarshalBinary(saved)
	fmt.Println(loaded.State)
	// Output: Obsolete
}

func Example_sim() {
	data, _ := sim.ParseTrainData([]byte(trainJSON))
	body, _ := data.Body([]protocol.Car{{TypeID: data.CarTypes()[0].ID, Weight: 10000}})
	var motion sim.Motion
	units, _ := body.Step(&motion, data.MasconMax())
	fmt.Println(motion.Speed, "m/s,", units, "units")
	// Output: 0.5 m/s, 25 units
}

func Example_swarm() {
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

const trainJSON = `{"trainCars": [{"trainCarGuid": "00000000-0000-0000-0000-000000000001", "tractionForce": 100000}],
"motionParameters": {"friction": 0, "airResistance": 0, "maxBrakeDecelerationKmhPerSecond": 11, "masconLevelMaximum": 100}}`
