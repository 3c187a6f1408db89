package reconcile

import (
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// CarChange says that a car has joined or left a train. A split removes cars from one train and adds them to others.
type CarChange struct {
	Car   protocol.CarID
	Train protocol.GUID
	Added bool
}

func carsOf(train *sim.Train) (cars []CarChange) {
	for i := 0; train != nil && i < train.NumCars(); i++ {
		cars = append(cars, CarChange{train.Car(i).ID, train.ID, true})
	}
	return cars
}

// AnnounceCars tells Options.OnCar how this replica's cars differ from those of the one that it takes over from,
// which may be nil.
func (r *Replica) AnnounceCars(previous *Replica) {
	if r.options.OnCar != nil {
		reportCarChanges(previous.allCars(), r.allCars(), r.options.OnCar)
	}
}

func (r *Replica) allCars() []CarChange {
	var cars []CarChange
	if r != nil && r.hasWorld() {
		for train := range r.World().Trains() {
			cars = append(cars, carsOf(train)...)
		}
	}
	return cars
}

func (r *Replica) carsTouchedBy(event protocol.Ordered) []CarChange {
	if snapshot, ok := event.(*protocol.TrainSnapshot); ok {
		return carsOf(r.World().Train(snapshot.Subject()))
	}
	return nil
}

// reportCarChanges gives the removals first, then the additions.
func reportCarChanges(before, after []CarChange, report func(CarChange)) {
	only := func(these, others []CarChange) []CarChange {
		shared := make(map[CarChange]bool, len(others))
		for _, car := range others {
			shared[car] = true
		}
		return slices.DeleteFunc(slices.Clone(these), func(car CarChange) bool { return shared[car] })
	}
	if len(before)+len(after) == 0 {
		return
	}
	for _, car := range only(before, after) {
		car.Added = false
		report(car)
	}
	for _, car := range only(after, before) {
		report(car)
	}
}
