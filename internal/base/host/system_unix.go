//go:build unix

package host

import (
	"errors"
	"fmt"
	"math"
	"os"
	"syscall"
	"time"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func descriptorLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// openDescriptors is 0 where the system does not say cheaply. Linux gives the count as the folder's size.
func openDescriptors() int {
	if info, err := os.Stat("/proc/self/fd"); err == nil {
		return int(info.Size())
	}
	return 0
}

func portRange() int {
	var low, high int
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if _, err := fmt.Sscan(string(text), &low, &high); err != nil {
		return ianaEphemeralPorts
	}
	return high - low + 1
}

// Lack says what this machine lacked, if that is why a dial failed.
func Lack(err error) string {
	switch {
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return Descriptors
	case errors.Is(err, syscall.EADDRNOTAVAIL), errors.Is(err, syscall.EADDRINUSE):
		return Ports
	}
	return ""
}

// Refused reports whether nothing listens where a dial went.
func Refused(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }
