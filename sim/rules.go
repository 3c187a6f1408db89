package sim

// Rules changes parts of a train's step, to simulate a server that does not follow the game. Any hook may be nil. A
// World steps without rules.
type Rules struct {
	// Motion takes the place of the motion step. It sets the train's Motion, and returns the units to move.
	Motion func(t *Train) (int32, error)
	// Arrive runs when the nose is on the train's Target, after the game has stopped the train if it does so there. It
	// may set the train's Motion.
	Arrive func(t *Train, arrival Arrival)
	// Cross runs when the nose is on a node with some units left to go. next is the node that the game heads for, or
	// nil if it finds no path. Cross returns the node to head for, or nil to halt, and the units to go on with.
	Cross func(t *Train, next *Node, left int32) (*Node, int32)
}

// Arrival is how a train came to its Target.
type Arrival struct {
	// Motion is the train's before any stop, and Left the units that it could not move.
	Motion
	Left    int32
	Docked  bool
	DeadEnd bool
}
