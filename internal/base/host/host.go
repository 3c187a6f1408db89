// Package host tells whether trainbot itself was short of something, so that a server is not blamed for it.
package host

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	maxCPUShare     = 0.9
	maxMeanLateness = 20 * time.Millisecond
	maxLateness     = 250 * time.Millisecond
	// shortShare is the share of samples that must be short of CPU for a whole span to count as short.
	shortShare = 0.02
	// spareDescriptors covers files, listeners and the witness.
	spareDescriptors = 32
	// ianaEphemeralPorts is the default range of macOS and Windows.
	ianaEphemeralPorts = 16384
	// Samples shorter than this are too coarse to accuse anyone.
	minSample = 500 * time.Millisecond
)

// The things that trainbot can be short of.
const (
	CPU         = "CPU"
	Descriptors = "descriptors"
	Ports       = "ports"
)

// CPUTime is the processor time that this process has used. A test in virtual time replaces it.
var CPUTime = cpuTime

// Sample is trainbot's own state over about a second.
type Sample struct {
	// CPU is the share of the usable cores, from 0 to 1.
	CPU float64
	// Lateness is the longest that a timer was kept waiting.
	Lateness           time.Duration
	Descriptors, Ports int
	Short              []string
}

// Watcher takes samples. It is not safe for concurrent use.
type Watcher struct {
	since       time.Time
	cpu         time.Duration
	wakes       int
	total, most time.Duration
}

// Start begins the first sample.
func Start() *Watcher { return &Watcher{since: time.Now(), cpu: CPUTime()} }

// NoteTimerDelay notes how late a timer fired.
func (w *Watcher) NoteTimerDelay(late time.Duration) {
	w.wakes, w.total, w.most = w.wakes+1, w.total+late, max(w.most, late)
}

// Sample ends one sample and begins the next. connections is how many the bots hold.
func (w *Watcher) Sample(connections int) Sample {
	ended := *w
	*w = *Start()
	elapsed := w.since.Sub(ended.since)
	s := Sample{Lateness: ended.most, Descriptors: max(openDescriptors(), connections), Ports: connections}
	if elapsed >= minSample {
		s.CPU = float64(w.cpu-ended.cpu) / float64(elapsed) / float64(min(runtime.GOMAXPROCS(0), runtime.NumCPU()))
		if s.CPU > maxCPUShare || ended.most > maxLateness || ended.total > maxMeanLateness*time.Duration(ended.wakes) {
			s.Short = append(s.Short, CPU)
		}
	}
	return s
}

// Tally sums up samples. Its JSON form is part of the summary.
type Tally struct {
	MaxCPU          float64 `json:"max_cpu"`
	MaxLatenessMS   float64 `json:"max_scheduling_delay_ms"`
	MaxDescriptors  int     `json:"max_descriptors"`
	MaxPorts        int     `json:"max_ports"`
	Samples         int     `json:"samples"`
	ShortCPUSamples int     `json:"samples_short_of_cpu"`
	// ShortOf lists what trainbot lacked for long enough to matter.
	ShortOf []string `json:"short_of"`
}

// Add takes in a sample.
func (t *Tally) Add(s Sample) {
	one := Tally{s.CPU, float64(s.Lateness.Microseconds()) / 1000, s.Descriptors, s.Ports, 1, 0, s.Short}
	if slices.Contains(s.Short, CPU) {
		one.ShortCPUSamples = 1
	}
	t.Merge(one)
}

// Merge takes in another tally.
func (t *Tally) Merge(o Tally) {
	t.MaxCPU, t.MaxLatenessMS = max(t.MaxCPU, o.MaxCPU), max(t.MaxLatenessMS, o.MaxLatenessMS)
	t.MaxDescriptors, t.MaxPorts = max(t.MaxDescriptors, o.MaxDescriptors), max(t.MaxPorts, o.MaxPorts)
	t.Samples, t.ShortCPUSamples = t.Samples+o.Samples, t.ShortCPUSamples+o.ShortCPUSamples
	short := slices.DeleteFunc(slices.Concat(t.ShortOf, o.ShortOf), func(what string) bool { return what == CPU })
	if t.ShortCPUSamples > 0 && float64(t.ShortCPUSamples) >= shortShare*float64(t.Samples) {
		short = append(short, CPU)
	}
	slices.Sort(short)
	t.ShortOf = append([]string{}, slices.Compact(short)...)
}

// Overloaded reports whether trainbot was short of something for most of the time, and not just for a moment.
func (t Tally) Overloaded() bool {
	lackedSockets := slices.Contains(t.ShortOf, Ports) || slices.Contains(t.ShortOf, Descriptors)
	return t.Samples > 0 && (2*t.ShortCPUSamples >= t.Samples || lackedSockets)
}

// Short says what trainbot lacked. It is empty if nothing.
func (t Tally) Short() string { return strings.Join(t.ShortOf, " and ") }

// CheckLimits refuses a run that this process cannot carry. An embedded server needs a descriptor for each bot too.
func CheckLimits(bots, sourceAddresses int, embedded bool) error {
	return checkLimits(bots, sourceAddresses, embedded, descriptorLimit(), portRange())
}

func checkLimits(bots, sourceAddresses int, embedded bool, descriptors, ports int) error {
	needed := bots + spareDescriptors
	if embedded {
		needed += bots
	}
	if descriptors > 0 && needed > descriptors {
		return fmt.Errorf("%d bots need %d file descriptors, and the limit (RLIMIT_NOFILE) is %d; "+
			"raise it with `ulimit -n %d`, or use fewer bots", bots, needed, descriptors, needed)
	}
	if available := ports * max(sourceAddresses, 1); bots > available {
		return fmt.Errorf("%d bots need a local port each, and the ephemeral port range gives %d; "+
			"add source addresses with --local-ips, "+
			"or widen the range (on Linux: sysctl net.ipv4.ip_local_port_range)", bots, available)
	}
	return nil
}
