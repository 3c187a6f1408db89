package protocol

// RideAction says whether a player takes a seat or leaves it.
type RideAction int32

// The ride actions.
const (
	ActionRide RideAction = iota
	ActionDismount
)

// InputLifetime is how many ticks the server holds a RidingInput's direction.
const InputLifetime = 80

// RidableCar returns the Ridable for a train car.
func RidableCar(id CarID) *Ridable { return &Ridable{Kind: "TrainCar", Car: id} }

// Ridable is something with seats.
type Ridable struct {
	Kind string
	Car  CarID
}

// Ride takes the lowest free seat of Target, or dismounts.
type Ride struct {
	asRequest[Ride]
	Action RideAction
	Target *Ridable
}

// RideReply answers a Ride. Seat is -1 unless one was taken.
type RideReply struct {
	asReply[RideReply]
	Result RideError
	Seat   int32
}

// RidingInput drives the ridden train. The direction is held for InputLifetime ticks and is relative to the
// ridden car; the branch flags act once.
type RidingInput struct {
	asRequest[RidingInput]
	Forward        bool
	Backward       bool
	PreviousBranch bool
	NextBranch     bool
}
