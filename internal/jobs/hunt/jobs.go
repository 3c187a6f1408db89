package hunt

import (
	"runtime"
	"sync"
	"time"

	"example.com/trainbot/internal/base/host"
)

// A real-time run mostly waits for the next tick, so many fit on a core. This file works out how many.

const (
	// usualJobs is what a hunt begins with. No more than that many servers are ever starting at once.
	usualJobs, mostJobs = 8, 32
	// The shares of the machine that a hunt plans to use. The rest keeps the bots and the servers on time.
	cpuShare, memoryShare = 0.5, 0.25
)

// Machine says what the servers use and what is left. A figure that the system does not give is zero.
type Machine interface {
	// Usage adds up the processes of some groups, and those that they have waited for.
	Usage(groups []int) Usage
	// SpareMemory is how many bytes there are for more processes.
	SpareMemory() int64
	// IdleTime is how long the cores have had nothing to do, in sum.
	IdleTime() time.Duration
}

// Usage is the CPU time that a server has used, and the bytes that it holds.
type Usage struct {
	CPU    time.Duration
	Memory int64
}

// cost adds up what some runs have used.
type cost struct {
	mu sync.Mutex
	// elapsed is the sum of their lengths, and memory the most that one server held.
	cpu, elapsed time.Duration
	memory       int64
	// ownBefore is trainbot's CPU time before the first of them.
	ownBefore time.Duration
}

func newCost() *cost { return &cost{ownBefore: host.CPUTime()} }

func (c *cost) add(server Usage, elapsed time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cpu, c.elapsed, c.memory = c.cpu+server.CPU, c.elapsed+elapsed, max(c.memory, server.Memory)
}

// jobsFor returns how many runs fit at once, if each keeps that share of a core busy and holds that much memory.
func jobsFor(busy float64, memory int64, cores int, spareMemory int64) int {
	jobs := min(mostJobs, cpuShare*float64(cores)/busy)
	if jobs = max(jobs, float64(min(cores, mostJobs))); memory > 0 && spareMemory > 0 {
		jobs = min(jobs, memoryShare*float64(spareMemory)/float64(memory))
	}
	return max(1, int(jobs))
}

// firstJobs goes by memory alone, since the CPU time of a short visit is mostly that of starting the server.
func (c *cost) firstJobs(m Machine) int {
	return min(usualJobs, jobsFor(0, c.memory, runtime.GOMAXPROCS(0), m.SpareMemory()))
}

// jobs returns how many runs of this cost fit on the machine.
func (c *cost) jobs(m Machine) int {
	if c.elapsed == 0 {
		return usualJobs
	}
	busy := (c.cpu + host.CPUTime() - c.ownBefore).Seconds() / c.elapsed.Seconds()
	return jobsFor(busy, c.memory, runtime.GOMAXPROCS(0), m.SpareMemory())
}

// batch is how the machine coped with some runs that were made side by side.
type batch struct {
	began      time.Time
	idleBefore time.Duration
	// overloaded counts the runs that were short of CPU for most of their time.
	runs, overloaded int
}

func newBatch(m Machine) *batch { return &batch{began: time.Now(), idleBefore: m.IdleTime()} }

func (b *batch) add(a *attempt) {
	if b.runs++; a.result.Self.Overloaded() {
		b.overloaded++
	}
}

// hadRoom reports whether a third of the cores were idle.
func (b *batch) hadRoom(m Machine) bool {
	return b.overloaded == 0 && 3*(m.IdleTime()-b.idleBefore) > time.Since(b.began)*time.Duration(runtime.GOMAXPROCS(0))
}

// adjustJobs backs off while other programs crowd the machine, since bots that run late reproduce nothing.
func (h *hunter) adjustJobs(b *batch) {
	if h.cost != nil {
		h.fittingJobs, h.cost = h.cost.jobs(h.Machine), nil
		h.Jobs = min(h.Jobs, h.fittingJobs)
	}
	switch {
	case h.fittingJobs == 0 || b.runs == 0:
	case b.hadRoom(h.Machine):
		h.Jobs = h.fittingJobs
	case 2*b.overloaded > b.runs:
		h.Jobs = max(h.Jobs/2, min(h.fittingJobs, usualJobs))
	}
}
