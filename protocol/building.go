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
	asRequest[PlaceCar]
	Position RailPosition
	CarType  GUID
}

// PlaceReply answers a PlaceCar. The new train comes in the TrainSnapshot before it.
type PlaceReply struct {
	asReply[PlaceReply]
	OK     bool
	Reason PlaceError
}

// AttachCar couples a new car to a train. The car's facing in the train is FacingForward XOR AtHead; where that
// is false, the server reverses Position before it checks that the car touches the train.
type AttachCar struct {
	asRequest[AttachCar]
	TrainID       GUID
	Position      RailPosition
	CarType       GUID
	FacingForward bool
	AtHead        bool
}

// AttachReply answers an AttachCar.
type AttachReply struct {
	asReply[AttachReply]
	OK     bool
	Reason AttachError
}

// RemoveCar takes a car off the track, which may split its train.
type RemoveCar struct {
	asRequest[RemoveCar]
	Car CarID
}

// RemoveCarReply answers a RemoveCar, in builds from November 2026 on.
type RemoveCarReply struct {
	asReply[RemoveCarReply]
	OK     bool
	Reason RemoveCarError
}

// EditRail lays or lifts the track between two nodes, in both directions. Tool is zero to disconnect.
type EditRail struct {
	asRequest[EditRail]
	RailEnds
	Mode RailEditMode
	Tool GUID
}

// RailEditReply answers an EditRail.
type RailEditReply struct {
	asReply[RailEditReply]
	OK     bool
	Reason RailEditError
	Mode   RailEditMode
}

// ConnectByDest lays a track between two nodes named by place. A refusal comes as a Notification.
type ConnectByDest struct {
	asRequest[ConnectByDest]
	From Dest
	To   Dest
	Tool GUID
}
