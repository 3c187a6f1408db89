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

func (m *Ridable) fields(c *coder) {
	c.text("kind", &m.Kind)
	c.i64("car", (*int64)(&m.Car))
}

// Ride takes the lowest free seat of Target, or dismounts.
type Ride struct {
	Action RideAction
	Target *Ridable
}

// Tag implements Message.
func (*Ride) Tag() string { return "va:rideAction" }

// NewReply implements Request.
func (*Ride) NewReply() Message { return new(RideReply) }

func (m *Ride) fields(c *coder) {
	c.i32("action", (*int32)(&m.Action))
	optional(c, "target", &m.Target)
}

// RideReply answers a Ride. Seat is -1 unless one was taken.
type RideReply struct {
	Result RideError
	Seat   int32
}

// Tag implements Message.
func (*RideReply) Tag() string { return new(Ride).Tag() }

func (m *RideReply) fields(c *coder) {
	c.i32("result", (*int32)(&m.Result))
	c.i32("seat", &m.Seat)
}

// RidingInput drives the ridden train. The direction is held for InputLifetime ticks and is relative to the
// ridden car; the branch flags act once.
type RidingInput struct {
	Forward        bool
	Backward       bool
	PreviousBranch bool
	NextBranch     bool
}

// Tag implements Message.
func (*RidingInput) Tag() string { return "va:trainCarRidingInput" }

// NewReply implements Request.
func (*RidingInput) NewReply() Message { return nil }

func (m *RidingInput) fields(c *coder) {
	c.flag("forward", &m.Forward)
	c.flag("backward", &m.Backward)
	c.flag("previousBranch", &m.PreviousBranch)
	c.flag("nextBranch", &m.NextBranch)
}
