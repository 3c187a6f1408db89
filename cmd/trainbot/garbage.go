package main

import (
	"runtime"
	"runtime/debug"
	runtimemetrics "runtime/metrics"

	"example.com/trainbot/internal/observe/metrics"
)

const worthReleasing = 32 << 20

// joinGarbage decides when to give back what a wave of joins has left. Steady ticks allocate nothing, so no
// collection would come by itself.
type joinGarbage struct {
	joined bool
	// releasedAt is how many bytes had been allocated at the last release.
	releasedAt uint64
}

// due takes the joins of one interval, and the bytes that the process has ever allocated.
func (g *joinGarbage) due(joins int64, allocated uint64) bool {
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

// release is told each second's metrics.
func (g *joinGarbage) release(interval *metrics.Window) {
	if g.due(interval.Trend(metrics.JoinTime).Count(), allocatedBytes()) {
		go releaseMemory()
	}
}

func allocatedBytes() uint64 {
	sample := []runtimemetrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	runtimemetrics.Read(sample)
	return sample[0].Value.Uint64()
}

func releaseMemory() {
	runtime.GC() // a pooled buffer outlives one collection
	debug.FreeOSMemory()
}
