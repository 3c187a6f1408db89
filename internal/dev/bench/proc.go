//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// cpuTime sums the scheduler's nanoseconds over a process's threads, which is finer than /proc/PID/stat.
func cpuTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		var nanoseconds int64
		if text, err := os.ReadFile(path); err == nil {
			_, _ = fmt.Sscan(string(text), &nanoseconds)
		}
		total += time.Duration(nanoseconds)
	}
	return total
}

func procValue(path, key string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// procNumber reads a figure of a process. Those of memory are in KiB, and count its code and the runtime too.
func procNumber(pid int, file, key string) float64 {
	value := procValue(fmt.Sprintf("/proc/%d/%s", pid, file), key)
	number, _ := strconv.ParseFloat(strings.TrimSuffix(value, " kB"), 64)
	return number
}

func descriptors(pid int) int {
	open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return len(open)
}
