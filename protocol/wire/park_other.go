//go:build !linux

package wire

func (*socketConn) allowParking() {}
