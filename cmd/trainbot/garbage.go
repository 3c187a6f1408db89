package main

import (
	"os"
	"runtime"
	"runtime/debug"
	runtimemetrics "runtime/metrics"

	"example.com/trainbot/internal/observe/metrics"
)

const (
	worthReleasing = 16 << 20
	// By default Go lets the heap double between collections. Steady ticks leave so little garbage that collecting
	// four times as often costs next to nothing.
	defaultGCPercent, steadyGCPercent = 100, 25
)

// joinGarbage keeps the process's memory near what the bots really hold.
type joinGarbage struct {
	joined, steady bool
	// allocated is how many bytes had ever been allocated at the last interval, and releasedAt at the last release.
	allocated, releasedAt uint64
}

// releaseIsDue reports whether to give back what a wave of joins has left, which would otherwise wait long for a
// collection. It takes the joins of one interval, and the bytes that the process has ever allocated.
func (g *joinGarbage) releaseIsDue(joins int64, allocated uint64) bool {
	if joins > 0 {
		g.joined = true
		return false
	}
	if !g.joined || allocated-g.releasedAt < worthReleasing {
		return false
	}
	g.joined, g.releasedAt = false, allocated
	return true
}

// gcPercent is the low one only while that leaves at least two intervals between collections.
func (g *joinGarbage) gcPercent(allocated, live uint64) (percent int, changed bool) {
	steady := 2*(allocated-g.allocated) <= live*steadyGCPercent/100
	changed, g.steady, g.allocated = steady != g.steady, steady, allocated
	if steady {
		return steadyGCPercent, changed
	}
	return defaultGCPercent, changed
}

// release is told each second's metrics.
func (g *joinGarbage) release(interval *metrics.Window) {
	heap := []runtimemetrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	runtimemetrics.Read(heap)
	allocated, live := heap[0].Value.Uint64(), heap[1].Value.Uint64()
	if percent, changed := g.gcPercent(allocated, live); changed && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
	if g.releaseIsDue(interval.Trend(metrics.JoinTime).Count(), allocated) {
		go releaseMemory()
	}
}

func releaseMemory() {
	runtime.GC() // a pooled buffer outlives one collection
	debug.FreeOSMemory()
}
