package protocol

// Handshake is the first request on a connection. Identity is "device:" and 64 lowercase hex digits, or
// "steam:" and up to 20 digits.
type Handshake struct {
	asRequest[Handshake]
	Identity string
}

// HandshakeReply accepts or rejects a Handshake.
type HandshakeReply struct {
	asReply[HandshakeReply]
	Rejection Rejection `wire:"required"`
	Accepted  *Player
}

// Player is what the server knows of an accepted player. Riding is a seat restored from an earlier connection.
type Player struct {
	ID       int32
	Position Vec3
	Riding   *Ridable
	Seat     int32
}

// ProbeID is the id of the first request after the handshake, if trainbot asks for snapshots only as evidence. By that
// a tap knows that the client has lost no world.
const ProbeID = 0x74620001

// GetRailSnapshot asks for the rail graph. Only the native wire has it.
type GetRailSnapshot struct{ asRequest[GetRailSnapshot] }

// GetTrainSnapshots asks for all trains. Only the native wire has it.
type GetTrainSnapshots struct{ asRequest[GetTrainSnapshots] }

// ErrorReply answers an unknown or malformed request on the native wire. The game stays silent instead.
type ErrorReply struct {
	Text string
}

// Tag implements Message.
func (*ErrorReply) Tag() string { return errorTag }

func (m *ErrorReply) Error() string { return "the server refused the request: " + m.Text }

// MovePlayer sets the player's position.
type MovePlayer struct {
	asRequest[MovePlayer]
	Position Vec3
}

// FuelCommand is the game's console command that gives every locomotive fuel.
const FuelCommand = "addFuelToAllTrainCarsCommand"

// SendCommand runs a console command, such as "trainAutoRun on".
type SendCommand struct {
	asRequest[SendCommand]
	Text string
}
