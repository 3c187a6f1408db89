//go:build !linux

package wire

func (*socketConn) allowParking() {}

// UnparkAll does nothing here, since only Linux parks.
func UnparkAll() {}
