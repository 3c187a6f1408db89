// Package network opens the sockets of bots and servers. A test may put a network in memory in its place, before
// anything runs, so that whole commands run in virtual time.
package network

import "net"

var (
	// Listen is net.Listen.
	Listen = net.Listen
	// Dial connects as a dialer is set up to.
	Dial = (*net.Dialer).DialContext
)
