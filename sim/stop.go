package sim

import "example.com/trainbot/protocol"

// FindStop returns the node at which a train halts for a stop, or nil. That is the station's exit node on the stop's
// side. A station of one component, as in the reference server's presets, has only one node on each side.
func (g *Graph) FindStop(stop protocol.Stop) *Node {
	exit := stop.Exit()
	if node := g.Find(exit); node != nil {
		return node
	}
	exit.ComponentIndex = 0
	return g.Find(exit)
}
