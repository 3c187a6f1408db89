// Package world is the reference server's authoritative state, and the stream of events that tells clients of it. It
// has no socket and no clock.
package world

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"

	"example.com/trainbot/internal/core/moddata"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// TrainData returns the train data that the reference server runs on.
var TrainData = sync.OnceValue(func() *sim.TrainData {
	text, _ := masterFiles.ReadFile("master/train.json") // a missing file fails to parse
	data, err := sim.ParseTrainData(text)
	if err != nil {
		panic(err) // the file is embedded
	}
	return data
})

// World is the authoritative state. Every change to it goes out on the stream, unless a hook says otherwise. Only
// RequestBlockState is safe for concurrent use.
type World struct {
	Data   *sim.TrainData
	Scheme sim.Scheme
	Random *rand.Rand
	Stream Stream
	// gameRules is Config.GameRules, and generated is set for a preset.
	gameRules, generated bool

	players
	snapshots *snapshots

	Rails     *sim.Graph
	freePairs []int32 // even node ids, ascending
	railType  protocol.GUID
	// blockList has every block, oldest first. Each takes one cell, which is in blocks.
	blockList    []protocol.Block
	blocks       map[protocol.BlockPosition]*block
	lastInstance int32
	factory      factory
	economy      economy
	// Platforms are the tracks inside a station, by TrackKey.
	Platforms map[[2]int32]bool
	// unfuelled has the cars that were placed after the last fuel was handed out.
	unfuelled map[protocol.CarID]bool

	Trains     []*Train
	ByID       map[protocol.GUID]*Train
	ByCar      map[protocol.CarID]*Train
	background *backgroundEvents
}

// New builds a world at tick 0.
func New(config Config, seed uint64, scheme sim.Scheme) (*World, error) {
	w := &World{
		Data:      TrainData(),
		Scheme:    scheme,
		Random:    rand.New(rand.NewPCG(seed, 0x7261696C73)),
		players:   players{byIdentity: map[string]*Player{}, seats: map[seat]*Player{}},
		Rails:     sim.NewGraph(&protocol.RailGraph{}),
		blocks:    map[protocol.BlockPosition]*block{},
		Platforms: map[[2]int32]bool{},
		ByID:      map[protocol.GUID]*Train{},
		ByCar:     map[protocol.CarID]*Train{},

		gameRules: config.GameRules,
		generated: config.Layout == nil,
		economy:   economy{items: map[holding]int32{}, limited: config.GameRules},
		unfuelled: map[protocol.CarID]bool{},
	}
	w.railType = NewGUID(w.Random)
	if w.gameRules {
		w.railType = Master().All(moddata.Tool)[0].GUID
	}
	layout, err := config.layout(w.Random)
	if err != nil {
		return nil, err
	}
	if err := w.build(layout); err != nil {
		return nil, err
	}
	if err := w.buildFactory(config.Blocks); err != nil {
		return nil, err
	}
	if config.hasBackgroundEvents() {
		w.background = &backgroundEvents{plans: layout.Trains, points: int32(len(layout.Points))}
	}
	w.Stream.Seq = 0 // building the world takes no ids
	return w, nil
}

// NewGUID draws a version 4 guid.
func NewGUID(random *rand.Rand) (id protocol.GUID) {
	binary.BigEndian.PutUint64(id[:], random.Uint64())
	binary.BigEndian.PutUint64(id[8:], random.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id
}

func (w *World) newCar(carType sim.CarType, forward bool) protocol.Car {
	return protocol.Car{
		ID: protocol.CarID(w.Random.Uint64()), IsFacingForward: forward, TypeID: carType.ID, Weight: carType.Weight,
	}
}

// TrainSnapshots returns every train as clients get it.
func (w *World) TrainSnapshots() []protocol.Train {
	all := make([]protocol.Train, len(w.Trains))
	for i, t := range w.Trains {
		all[i] = t.Snapshot()
	}
	return all
}

// AddTrain adds a train, and tells the clients.
func (w *World) AddTrain(t *Train) {
	w.Trains, w.ByID[t.ID] = append(w.Trains, t), t
	w.SetCars(t, t.Cars)
	w.Announce(t)
}

// SetCars takes a new slice, since snapshots that have gone out share the old one.
func (w *World) SetCars(t *Train, cars []protocol.Car) {
	t.Cars = cars
	t.Body, _ = w.Data.Body(cars) // cars are made only from known types
	for _, car := range cars {
		w.ByCar[car.ID] = t
	}
}

// Announce sends a train's snapshot to the clients.
func (w *World) Announce(t *Train) {
	t.untold = untold{}
	event := &protocol.TrainSnapshot{TrainID: t.ID, Snapshot: &w.Stream.asSent([]protocol.Train{t.Snapshot()})[0]}
	event.ServerTick, event.TickSequenceID = w.Stream.NextID()
	w.Stream.broadcast(event)
}

// DeleteTrain removes a train, and tells the clients.
func (w *World) DeleteTrain(t *Train) {
	w.Trains = slices.DeleteFunc(w.Trains, func(other *Train) bool { return other == t })
	delete(w.ByID, t.ID)
	for _, car := range t.Cars {
		delete(w.ByCar, car.ID)
	}
	event := &protocol.TrainSnapshot{TrainID: t.ID, IsDeleted: true}
	event.ServerTick, event.TickSequenceID = w.Stream.NextID()
	w.Stream.broadcast(event)
}
