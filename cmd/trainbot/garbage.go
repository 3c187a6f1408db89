package main

import (
	"os"
	"runtime"
	"runtime/debug"
	runtimemetrics "runtime/metrics"

	"example.com/trainbot/internal/analysis/metrics"
)

const (
	worthReleasing = 8 << 20
	// intervalsPerCollection is the fewest that a lower percentage must leave between collections.
	intervalsPerCollection = 3
	defaultGCPercent       = 100
)

// By default Go lets the heap double between collections. Steady ticks leave so little garbage that collecting far
// more often costs next to nothing. A change stops the world, so there are only a few steps.
var lowerGCPercents = []int{10, 25, 50}

// joinGarbage keeps the process's memory near what the bots really hold.
type joinGarbage struct {
	gcPercent int
	// allocated is how many bytes had ever been allocated at the last interval, and inBursts how many were allocated
	// since the last release in intervals with joins, or with far more garbage than steady ticks leave.
	allocated, inBursts uint64
}

// next takes the joins of one interval, the bytes that the process has ever allocated, and those that are live.
//
// A release is due after a wave of joins or a backlog of ticks, whose garbage would otherwise wait long for a
// collection.
func (g *joinGarbage) next(joins int64, allocated, live uint64) (releaseIsDue bool) {
	fresh := allocated - g.allocated
	g.allocated, g.gcPercent = allocated, gcPercentFor(fresh, live)
	if joins > 0 || (g.gcPercent > lowerGCPercents[0] && fresh > worthReleasing/2) {
		g.inBursts += fresh
		return false
	}
	releaseIsDue = g.inBursts >= worthReleasing
	if releaseIsDue {
		g.inBursts = 0
	}
	return releaseIsDue
}

func gcPercentFor(garbagePerInterval, live uint64) int {
	for _, percent := range lowerGCPercents {
		if intervalsPerCollection*garbagePerInterval <= live*uint64(percent)/100 {
			return percent
		}
	}
	return defaultGCPercent
}

// release is told each second's metrics.
func (g *joinGarbage) release(interval *metrics.Window) {
	heap := []runtimemetrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	runtimemetrics.Read(heap)
	before := g.gcPercent
	if g.next(interval.Trend(metrics.JoinTime).Count(), heap[0].Value.Uint64(), heap[1].Value.Uint64()) {
		go releaseMemory()
	}
	if g.gcPercent != before && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(g.gcPercent)
	}
}

func releaseMemory() {
	runtime.GC() // a pooled buffer outlives one collection
	debug.FreeOSMemory()
}
