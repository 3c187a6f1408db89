package protocol

// RailEditMode says whether an EditRail lays or lifts a track.
type RailEditMode int32

// The rail edit modes.
const (
	ModeConnect RailEditMode = iota
	ModeDisconnect
)

// PlaceCar puts a new train of one car on the track.
type PlaceCar struct {
	Position RailPosition
	CarType  GUID
}

// Tag implements Message.
func (*PlaceCar) Tag() string { return "va:placeTrainCar" }

// NewReply implements Request.
func (*PlaceCar) NewReply() Message { return new(PlaceReply) }

func (m *PlaceCar) fields(c *coder) {
	c.object("position", &m.Position)
	c.guid("carType", &m.CarType)
}

// PlaceReply answers a PlaceCar. The new train comes in the TrainSnapshot before it.
type PlaceReply struct {
	OK     bool
	Reason PlaceError
}

// Tag implements Message.
func (*PlaceReply) Tag() string { return new(PlaceCar).Tag() }

func (m *PlaceReply) fields(c *coder) {
	c.flag("ok", &m.OK)
	c.i32("reason", (*int32)(&m.Reason))
}

// AttachCar couples a new car to a train. The car's facing in the train is FacingForward XOR AtHead; where that
// is false, the server reverses Position before it checks that the car touches the train.
type AttachCar struct {
	TrainID       GUID
	Position      RailPosition
	CarType       GUID
	FacingForward bool
	AtHead        bool
}

// Tag implements Message.
func (*AttachCar) Tag() string { return "va:attachTrainCarToUnit" }

// NewReply implements Request.
func (*AttachCar) NewReply() Message { return new(AttachReply) }

func (m *AttachCar) fields(c *coder) {
	c.guid("trainID", &m.TrainID)
	c.object("position", &m.Position)
	c.guid("carType", &m.CarType)
	c.flag("facingForward", &m.FacingForward)
	c.flag("atHead", &m.AtHead)
}

// AttachReply answers an AttachCar.
type AttachReply struct {
	OK     bool
	Reason AttachError
}

// Tag implements Message.
func (*AttachReply) Tag() string { return new(AttachCar).Tag() }

func (m *AttachReply) fields(c *coder) {
	c.flag("ok", &m.OK)
	c.i32("reason", (*int32)(&m.Reason))
}

// RemoveCar takes a car off the track, which may split its train.
type RemoveCar struct {
	Car CarID
}

// Tag implements Message.
func (*RemoveCar) Tag() string { return "va:removeTrainCar" }

// NewReply implements Request. Only newer builds answer; see AlwaysAnswered.
func (*RemoveCar) NewReply() Message { return new(RemoveCarReply) }

func (m *RemoveCar) fields(c *coder) { c.i64("car", (*int64)(&m.Car)) }

// RemoveCarReply answers a RemoveCar, in builds from November 2026 on.
type RemoveCarReply struct {
	OK     bool
	Reason RemoveCarError
}

// Tag implements Message.
func (*RemoveCarReply) Tag() string { return new(RemoveCar).Tag() }

func (m *RemoveCarReply) fields(c *coder) {
	c.flag("ok", &m.OK)
	c.i32("reason", (*int32)(&m.Reason))
}

// EditRail lays or lifts the track between two nodes, in both directions. Tool is zero to disconnect.
type EditRail struct {
	RailEnds
	Mode RailEditMode
	Tool GUID
}

// Tag implements Message.
func (*EditRail) Tag() string { return "va:railConnectionEdit" }

// NewReply implements Request.
func (*EditRail) NewReply() Message { return new(RailEditReply) }

func (m *EditRail) fields(c *coder) {
	m.inline(c)
	c.i32("mode", (*int32)(&m.Mode))
	c.guid("tool", &m.Tool)
}

// RailEditReply answers an EditRail.
type RailEditReply struct {
	OK     bool
	Reason RailEditError
	Mode   RailEditMode
}

// Tag implements Message.
func (*RailEditReply) Tag() string { return new(EditRail).Tag() }

func (m *RailEditReply) fields(c *coder) {
	c.flag("ok", &m.OK)
	c.i32("reason", (*int32)(&m.Reason))
	c.i32("mode", (*int32)(&m.Mode))
}

// ConnectByDest lays a track between two nodes named by place. A refusal comes as a Notification.
type ConnectByDest struct {
	From Dest
	To   Dest
	Tool GUID
}

// Tag implements Message.
func (*ConnectByDest) Tag() string { return "va:railConnectByDestination" }

// NewReply implements Request.
func (*ConnectByDest) NewReply() Message { return nil }

func (m *ConnectByDest) fields(c *coder) {
	c.object("from", &m.From)
	c.object("to", &m.To)
	c.guid("tool", &m.Tool)
}
