package main

import (
	"os"
	"runtime"
	"runtime/debug"
	runtimemetrics "runtime/metrics"

	"example.com/trainbot/internal/observe/metrics"
)

const (
	worthReleasing = 8 << 20
	// By default Go lets the heap double between collections. Steady ticks leave so little garbage that collecting
	// four times as often costs next to nothing.
	defaultGCPercent, steadyGCPercent = 100, 25
)

// joinGarbage keeps the process's memory near what the bots really hold.
type joinGarbage struct {
	steady bool
	// allocated is how many bytes had ever been allocated at the last interval, and inBursts how many were allocated
	// since the last release in intervals with joins, or with far more garbage than steady ticks leave.
	allocated, inBursts uint64
}

// next takes the joins of one interval, the bytes that the process has ever allocated, and those that are live.
//
// A release is due after a wave of joins or a backlog of ticks, whose garbage would otherwise wait long for a
// collection. The run counts as steady while the low percentage leaves at least two intervals between collections.
func (g *joinGarbage) next(joins int64, allocated, live uint64) (releaseIsDue bool) {
	fresh := allocated - g.allocated
	g.allocated, g.steady = allocated, 2*fresh <= live*steadyGCPercent/100
	if joins > 0 || (!g.steady && fresh > worthReleasing/2) {
		g.inBursts += fresh
		return false
	}
	if releaseIsDue = g.inBursts >= worthReleasing; releaseIsDue {
		g.inBursts = 0
	}
	return releaseIsDue
}

// release is told each second's metrics.
func (g *joinGarbage) release(interval *metrics.Window) {
	heap := []runtimemetrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	runtimemetrics.Read(heap)
	wasSteady := g.steady
	if g.next(interval.Trend(metrics.JoinTime).Count(), heap[0].Value.Uint64(), heap[1].Value.Uint64()) {
		go releaseMemory()
	}
	switch {
	case g.steady == wasSteady || os.Getenv("GOGC") != "":
	case g.steady:
		debug.SetGCPercent(steadyGCPercent)
	default:
		debug.SetGCPercent(defaultGCPercent)
	}
}

func releaseMemory() {
	runtime.GC() // a pooled buffer outlives one collection
	debug.FreeOSMemory()
}
