package server

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/trainbot/protocol"
)

// Fault is a bug that the server acts out on purpose.
type Fault struct {
	Name string
	// Tick is the first tick at which it may act. A fault that needs a moving train waits for one.
	Tick uint32
	// For is the size of a delay or a pause.
	For time.Duration
}

// FaultReport says what a fault did.
type FaultReport struct {
	Fault string         `json:"fault"`
	Tick  uint32         `json:"tick"`
	Train *protocol.GUID `json:"train,omitempty"`
	Node  *int32         `json:"node,omitempty"`
}

// injector acts out one kind of fault, just before the trains of its tick move. It reports false if it has to wait.
type injector func(s *Server, f Fault, report *FaultReport) bool

var injectors = map[string]injector{
	"speed":          onMovingTrain(flipSpeedBit),
	"mascon":         onMovingTrain(misreportLever),
	"silent-car":     onMovingTrain(loadCarSilently),
	"silent-rail":    relayTrackSilently,
	"skip-id":        skipID,
	"stale-snapshot": rememberStaleTrain,
	"stall":          nil, // acts before a tick begins; see stalls
	"pause":          nil, // acts between ticks; see takePause
	"delay":          delayRequests,
}

// FaultNames lists the faults.
func FaultNames() []string { return slices.Sorted(maps.Keys(injectors)) }

// Timed reports whether the fault is measured by the wall clock.
func (f Fault) Timed() bool { return f.Name == "delay" || f.Name == "pause" }

// ParseFault reads NAME@TICK, or NAME@TICK:DURATION for a delay or a pause.
func ParseFault(text string) (Fault, error) {
	name, when, _ := strings.Cut(text, "@")
	when, size, sized := strings.Cut(when, ":")
	f := Fault{Name: strings.ToLower(strings.TrimSpace(name))}
	if _, known := injectors[f.Name]; !known {
		return f, fmt.Errorf("no fault is called %q; the faults are %s", name, strings.Join(FaultNames(), ", "))
	}
	tick, err := strconv.ParseUint(strings.TrimSpace(when), 10, 32)
	if err != nil {
		return f, fmt.Errorf("%q needs a tick, as in %s@100", text, f.Name)
	}
	if f.Tick = uint32(tick); !f.Timed() {
		if sized {
			return f, fmt.Errorf("the fault %s takes no duration", f.Name)
		}
		return f, nil
	}
	if f.For, err = time.ParseDuration(size); err != nil || f.For < 0 {
		return f, fmt.Errorf("%q needs a duration, as in %s@%d:500ms", text, f.Name, f.Tick)
	}
	return f, nil
}

// faults is what has yet to be injected, and what is in effect.
type faults struct {
	waiting    []Fault
	skipID     bool
	delay      time.Duration
	stale      *protocol.Train
	stalledFor []*peer
	postponed  []request
}

func (s *Server) injectFaults() {
	s.faults.waiting = slices.DeleteFunc(s.faults.waiting, func(f Fault) bool {
		report := FaultReport{Fault: f.Name, Tick: s.stream.tick}
		inject := injectors[f.Name]
		if f.Tick > s.stream.tick || inject == nil || !inject(s, f, &report) {
			return false
		}
		if f.Name != "stale-snapshot" {
			s.reportFault(report)
		}
		return true
	})
}

// takeBeforeTick removes a fault of that name which is due at the coming tick.
func (s *Server) takeBeforeTick(name string) (Fault, bool) {
	at := slices.IndexFunc(s.faults.waiting, func(f Fault) bool { return f.Name == name && f.Tick <= s.stream.tick+1 })
	if at < 0 {
		return Fault{}, false
	}
	f := s.faults.waiting[at]
	s.faults.waiting = slices.Delete(s.faults.waiting, at, at+1)
	s.reportFault(FaultReport{Fault: name, Tick: s.stream.tick + 1})
	return f, true
}

func (s *Server) reportFault(report FaultReport) {
	if s.config.OnFault != nil {
		s.config.OnFault(report)
	}
}

// UnfiredFaults names the faults that have not acted.
func (s *Server) UnfiredFaults() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.faults.waiting {
		names = append(names, fmt.Sprintf("%s@%d", f.Name, f.Tick))
	}
	if s.faults.stale != nil {
		names = append(names, "stale-snapshot")
	}
	return names
}
