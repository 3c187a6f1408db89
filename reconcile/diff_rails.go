package reconcile

import "example.com/trainbot/sim"

// DiffRails lists the first few hundred fields in which the nodes of two graphs differ.
func DiffRails(local, server *sim.Graph) []Difference {
	var d differ
	d.rails(local, server)
	return d.found
}
