//go:build !linux

package hunt

import "time"

// usageOf is known only on Linux.
func usageOf([]int) usage { return usage{} }

// spareMemory is known only on Linux.
func spareMemory() int64 { return 0 }

// idleTime is known only on Linux.
func idleTime() time.Duration { return 0 }
