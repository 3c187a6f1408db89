package hunt

import (
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// usageOf adds up the processes of some groups, and those that they have waited for.
func usageOf(groups []int) (u usage) {
	const clockTick = 10 * time.Millisecond // USER_HZ, which is 100 wherever Go runs
	all, _ := procfs.AllProcs()             // without /proc, the usage stays unknown
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && slices.Contains(groups, stat.PGRP) {
			u.cpu += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
			u.memory += int64(stat.ResidentMemory())
		}
	}
	return u
}

// spareMemory is how many bytes the machine has for more processes, or zero if that is unknown.
func spareMemory() int64 {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	info, err := fs.Meminfo()
	if err != nil || info.MemAvailableBytes == nil {
		return 0
	}
	return int64(*info.MemAvailableBytes)
}

// idleTime is how long the machine's cores have had nothing to do, in sum, or zero if that is unknown.
func idleTime() time.Duration {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	stat, _ := fs.Stat() // which is zero after an error
	return time.Duration(stat.CPUTotal.Idle * float64(time.Second))
}
