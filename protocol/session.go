package protocol

// Handshake is the first request on a connection. Identity is "device:" and 64 lowercase hex digits, or
// "steam:" and up to 20 digits.
type Handshake struct {
	Identity string
}

// Tag implements Message.
func (*Handshake) Tag() string { return "va:initialHandshake" }

// NewReply implements Request.
func (*Handshake) NewReply() Message { return new(HandshakeReply) }

func (m *Handshake) fields(c *coder) { c.text("identity", &m.Identity) }

// HandshakeReply accepts or rejects a Handshake.
type HandshakeReply struct {
	Rejection Rejection
	Accepted  *Player
}

// Tag implements Message.
func (*HandshakeReply) Tag() string { return new(Handshake).Tag() }

func (m *HandshakeReply) fields(c *coder) {
	c.require(1)
	c.i32("rejection", (*int32)(&m.Rejection))
	optional(c, "accepted", &m.Accepted)
}

// Player is what the server knows of an accepted player. Riding is a seat restored from an earlier connection.
type Player struct {
	ID       int32
	Position Vec3
	Riding   *Ridable
	Seat     int32
}

func (m *Player) fields(c *coder) {
	c.i32("id", &m.ID)
	c.object("position", &m.Position)
	optional(c, "riding", &m.Riding)
	c.i32("seat", &m.Seat)
}

// ProbeID is the id of the first request after the handshake, if trainbot asks for snapshots only as evidence. By that
// a tap knows that the client has lost no world.
const ProbeID = 0x74620001

// GetRailSnapshot asks for the rail graph. Only the native wire has it.
type GetRailSnapshot struct{}

// Tag implements Message.
func (*GetRailSnapshot) Tag() string { return "va:getRailGraphSnapshot" }

// NewReply implements Request.
func (*GetRailSnapshot) NewReply() Message { return new(RailFullSnapshot) }

func (*GetRailSnapshot) fields(*coder) {}

// GetTrainSnapshots asks for all trains. Only the native wire has it.
type GetTrainSnapshots struct{}

// Tag implements Message.
func (*GetTrainSnapshots) Tag() string { return "va:getTrainUnitSnapshots" }

// NewReply implements Request.
func (*GetTrainSnapshots) NewReply() Message { return new(TrainFullSnapshot) }

func (*GetTrainSnapshots) fields(*coder) {}

// ErrorReply answers an unknown or malformed request on the native wire. The game stays silent instead.
type ErrorReply struct {
	Text string
}

// Tag implements Message.
func (*ErrorReply) Tag() string { return errorTag }

func (m *ErrorReply) fields(c *coder) { c.text("text", &m.Text) }

func (m *ErrorReply) Error() string { return "the server refused the request: " + m.Text }

// MovePlayer sets the player's position.
type MovePlayer struct {
	Position Vec3
}

// Tag implements Message.
func (*MovePlayer) Tag() string { return "va:playerCoordinate" }

// NewReply implements Request.
func (*MovePlayer) NewReply() Message { return nil }

func (m *MovePlayer) fields(c *coder) { c.object("position", &m.Position) }

// FuelCommand is the game's console command that gives every locomotive fuel.
const FuelCommand = "addFuelToAllTrainCarsCommand"

// SendCommand runs a console command, such as "trainAutoRun on".
type SendCommand struct {
	Text string
}

// Tag implements Message.
func (*SendCommand) Tag() string { return "va:sendCommand" }

// NewReply implements Request.
func (*SendCommand) NewReply() Message { return nil }

func (m *SendCommand) fields(c *coder) { c.text("text", &m.Text) }

var newRequest = byTag(
	func() Request { return new(Handshake) },
	func() Request { return new(Step) },
	func() Request { return new(GetRailSnapshot) },
	func() Request { return new(GetTrainSnapshots) },
	func() Request { return new(MovePlayer) },
	func() Request { return new(SendCommand) },
	func() Request { return new(Ride) },
	func() Request { return new(RidingInput) },
	func() Request { return new(EditSchedule) },
	func() Request { return new(GetTimetable) },
	func() Request { return new(PlaceCar) },
	func() Request { return new(AttachCar) },
	func() Request { return new(RemoveCar) },
	func() Request { return new(EditRail) },
	func() Request { return new(ConnectByDest) },
	func() Request { return new(PlaceBlocks) },
	func() Request { return new(ConnectWithPier) },
	func() Request { return new(RemoveBlock) },
	func() Request { return new(CompleteResearch) },
	func() Request { return new(RequestBlockState) },
)

func init() {
	for i, query := range JoinQueries() {
		newRequest[query.Tag()] = func() Request { return JoinQueries()[i] }
	}
}
