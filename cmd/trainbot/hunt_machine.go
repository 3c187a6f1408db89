package main

import (
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"example.com/trainbot/internal/jobs/hunt"
)

// procMachine is the hunt.Machine that /proc describes. Without /proc, every figure is zero.
type procMachine struct{}

func (procMachine) Usage(groups []int) (u hunt.Usage) {
	const clockTick = 10 * time.Millisecond // USER_HZ, which is 100 wherever Go runs
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && slices.Contains(groups, stat.PGRP) {
			u.CPU += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
			u.Memory += int64(stat.ResidentMemory())
		}
	}
	return u
}

func (procMachine) SpareMemory() int64 {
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

func (procMachine) IdleTime() time.Duration {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	stat, _ := fs.Stat() // which is zero after an error
	return time.Duration(stat.CPUTotal.Idle * float64(time.Second))
}
