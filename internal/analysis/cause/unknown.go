package cause

import (
	"fmt"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/sim"
)

func (s *search) orUnknown(cause *Cause) *Cause {
	if cause != nil {
		return cause
	}
	return s.unknown()
}

// unknown says what was ruled out, and how large the differences are.
func (s *search) unknown() *Cause {
	text := "no explanation reproduces what the server sent"
	if len(s.ruledOut) > 0 {
		text += "; ruled out, in the forms that trainbot tries: " + strings.Join(s.ruledOut, ", ")
	}
	if len(s.unfinished) > 0 {
		text += "; tried only in part: " + strings.Join(s.unfinished, ", ")
	}
	return &Cause{Kind: Unknown, Text: text, Evidence: s.observations(), rules: append(s.open, s.openPatterns()...)}
}

func (s *search) observations() string {
	var parts []string
	if s.hashFailed() {
		ours, c := s.ours[s.firstBad], s.checks[s.firstBad]
		state := map[bool]string{true: "right", false: "wrong"}
		parts = append(parts, fmt.Sprintf("at tick %d the train hash is %s and the rail hash is %s", c.tick, state[ours.trains == c.trains], state[ours.rails == c.rails]))
	}
	var sizes []string
	for _, i := range s.differingTrains() {
		sizes = append(sizes, s.sizeOf(i))
	}
	switch {
	case s.reference == nil:
		parts = append(parts, "there is no later snapshot to compare with")
	case !s.statesDiffer():
		parts = append(parts, "the later snapshot agrees with the bot's state")
	case s.railsDiffer:
		parts = append(parts, "the rails differ")
	}
	return strings.Join(append(parts, firstFew(sizes)...), "; ")
}

func (s *search) sizeOf(index int) string {
	t, sent, f := &s.atEnd[index], s.reference.trains[index], s.differing[index]
	if f&sim.FieldExists != 0 {
		return names.Train(t.ID) + " exists on one side only"
	}
	parts := (f &^ sim.MotionFields).Names()
	float := func(field sim.Fields, ours, theirs float64) {
		if f&field != 0 {
			parts = append(parts, fmt.Sprintf("%s by %d %s (%+.3g)", field.Name(), ulps(ours, theirs), plural(int(min(ulps(ours, theirs), 2)), "ulp", "ulps"), theirs-ours))
		}
	}
	float(sim.FieldSpeed, t.Speed, sent.Simulation.CurrentSpeed)
	float(sim.FieldAccumulated, t.Accumulated, sent.Simulation.AccumulatedDistance)
	if lead, found := t.lead(sent.RailPosition, s.rails[s.end]); found && lead != 0 {
		parts = append(parts, fmt.Sprintf("place by %+d units", lead))
	} else if f&sim.PlaceFields != 0 {
		parts = append(parts, "nodes")
	}
	while := ""
	for i, name := range []string{" under power", " while braking", " while coasting"} {
		if t.did&(powering<<i) != 0 {
			while = name
		}
	}
	return names.Train(t.ID) + " differs" + while + " in " + strings.Join(parts, ", ")
}
