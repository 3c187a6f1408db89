package process

import (
	"time"

	"github.com/prometheus/procfs"
)

// Usage adds up the processes of the command's group, and those that they have waited for.
func (s *Server) Usage() (u Usage) {
	const clockTick = 10 * time.Millisecond // USER_HZ, which is 100 wherever Go runs
	all, _ := procfs.AllProcs()             // without /proc, the usage stays unknown
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && (stat.PGRP == s.group.guard.Process.Pid || stat.PGRP == s.cmd.Process.Pid) {
			u.CPU += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
			u.Memory += int64(stat.ResidentMemory())
		}
	}
	return u
}

// SpareMemory is how many bytes the machine has for more processes, or zero if that is unknown.
func SpareMemory() int64 {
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

// IdleTime is how long the machine's cores have had nothing to do, in sum, or zero if that is unknown.
func IdleTime() time.Duration {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	stat, _ := fs.Stat() // which is zero after an error
	return time.Duration(stat.CPUTotal.Idle * float64(time.Second))
}
