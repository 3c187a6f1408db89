//go:build !unix

package check

import "net"

// shrinkBuffers leaves the system's sizes, which only take longer to fill.
func shrinkBuffers(*net.Dialer) {}
