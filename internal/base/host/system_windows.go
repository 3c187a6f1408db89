package host

import (
	"errors"
	"time"

	"golang.org/x/sys/windows"
)

func cpuTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	if windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user) != nil {
		return 0
	}
	span := func(t windows.Filetime) time.Duration {
		return 100 * time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime))
	}
	return span(kernel) + span(user)
}

// Windows has no limit on sockets that a run could reach before its ports run out.
func descriptorLimit() int { return 0 }
func openDescriptors() int { return 0 }
func portRange() int       { return ianaEphemeralPorts }

// Lack says what this machine lacked, if that is why a dial failed.
func Lack(err error) string {
	switch {
	case errors.Is(err, windows.WSAEMFILE):
		return Descriptors
	case errors.Is(err, windows.WSAENOBUFS), errors.Is(err, windows.WSAEADDRINUSE):
		return Ports
	}
	return ""
}

// Refused reports whether nothing listens where a dial went.
func Refused(err error) bool { return errors.Is(err, windows.WSAECONNREFUSED) }
