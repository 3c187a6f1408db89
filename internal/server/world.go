package server

import (
	_ "embed"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

//go:embed master/train.json
var trainJSON []byte

// TrainData returns the train data that the reference server runs on.
var TrainData = sync.OnceValue(func() *sim.TrainData {
	data, err := sim.ParseTrainData(trainJSON)
	if err != nil {
		panic(err) // the file is embedded
	}
	return data
})

// world is the authoritative state. Every change to it goes out on the stream, unless a fault says otherwise.
type world struct {
	data   *sim.TrainData
	random *rand.Rand
	stream *stream

	rails     *sim.Graph
	freePairs []int32 // even node ids, ascending
	railType  protocol.GUID
	// blockList has every block, oldest first. A block takes one cell, which is in blocks, and in stations if it is one.
	blockList        []protocol.Block
	blocks, stations map[protocol.BlockPosition]bool
	lastInstance     int32
	factory          factory
	economy          economy
	// platforms are the tracks inside a station, by trackKey.
	platforms map[[2]int32]bool

	trains     []*train
	byID       map[protocol.GUID]*train
	byCar      map[protocol.CarID]*train
	background *backgroundEvents
}

func newWorld(config WorldConfig, seed uint64) (*world, error) {
	w := &world{
		data: TrainData(), random: rand.New(rand.NewPCG(seed, 0x7261696C73)), stream: new(stream),
		rails:  sim.NewGraph(&protocol.RailGraph{}),
		blocks: map[protocol.BlockPosition]bool{}, stations: map[protocol.BlockPosition]bool{}, platforms: map[[2]int32]bool{},
		byID: map[protocol.GUID]*train{}, byCar: map[protocol.CarID]*train{},
	}
	w.railType = newGUID(w.random)
	layout, err := config.layout(w.random)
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
	return w, nil
}

func newGUID(random *rand.Rand) (id protocol.GUID) {
	binary.BigEndian.PutUint64(id[:], random.Uint64())
	binary.BigEndian.PutUint64(id[8:], random.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id
}

func (w *world) newCar(carType sim.CarType, forward bool) protocol.Car {
	return protocol.Car{ID: protocol.CarID(w.random.Uint64()), IsFacingForward: forward, TypeID: carType.ID, Weight: carType.Weight}
}

func (w *world) trainSnapshots() []protocol.Train {
	all := make([]protocol.Train, len(w.trains))
	for i, t := range w.trains {
		all[i] = t.snapshot()
	}
	return all
}

func (w *world) addTrain(t *train) {
	w.trains, w.byID[t.id] = append(w.trains, t), t
	w.setCars(t, t.cars)
	w.announce(t)
}

// setCars takes a new slice, since snapshots that have gone out share the old one.
func (w *world) setCars(t *train, cars []protocol.Car) {
	t.cars = cars
	t.body, _ = w.data.Body(cars) // cars are made only from known types
	for _, car := range cars {
		w.byCar[car.ID] = t
	}
}

func (w *world) announce(t *train) {
	event := &protocol.TrainSnapshot{TrainID: t.id, Snapshot: &w.stream.asSent([]protocol.Train{t.snapshot()})[0]}
	event.ServerTick, event.TickSequenceID = w.stream.nextID()
	w.stream.broadcast(event)
}

func (w *world) deleteTrain(t *train) {
	w.trains = slices.DeleteFunc(w.trains, func(other *train) bool { return other == t })
	delete(w.byID, t.id)
	for _, car := range t.cars {
		delete(w.byCar, car.ID)
	}
	event := &protocol.TrainSnapshot{TrainID: t.id, IsDeleted: true}
	event.ServerTick, event.TickSequenceID = w.stream.nextID()
	w.stream.broadcast(event)
}
