// Package sim is the game's train simulation, bit for bit: the rail graph, rail positions, the path finder, the
// motion step and the state hashes. It keeps the game's quirks on purpose, since repairing one is a desync.
//
// The package has no I/O, clock or goroutine. An error from it is a point at which the game would throw.
package sim

const (
	// UnitsPerMetre is the scale of all integer distances.
	UnitsPerMetre = 1024
	// TickSeconds is the game time of one tick.
	TickSeconds = 0.05
	// MaxWorkPerTick bounds the edges searched and nodes moved in one tick, so that no input can hang a bot.
	MaxWorkPerTick = 1 << 24
)
