package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/sim"
)

// term is one of the four formulas of a step.
type term struct {
	name, formula string
	// during is when it acts, and nudge moves its result by about some ulps.
	during circumstances
	nudge  func(p *physics, by int64)
}

var terms = []term{
	{"power", "v + traction/weight * (mascon/masconLevelMaximum) * 0.05", underPower, func(p *physics, by int64) {
		p.load = func(l *load) { l.traction = nudged(l.traction, by) }
	}},
	{"brake", "v - brake * min(-mascon/masconLevelMaximum, 1) * 0.05", braking, func(p *physics, by int64) {
		p.Brake = nudged(p.Brake, by)
	}},
	{"resistance", "v - (friction*weight*9.80665 + air*v*v) / weight * 0.05", moving, func(p *physics, by int64) {
		p.Friction = nudged(p.Friction, by)
	}},
	{"distance", "accumulated + v * 0.05 * 1024", moving, func(p *physics, by int64) {
		p.UnitsPerMetre = nudged(p.UnitsPerMetre, by)
	}},
}

func (t *term) nudged(data *sim.TrainData, by int64) *physics {
	p := &physics{Constants: data.Constants()}
	t.nudge(p, by)
	return p
}

// isRounding reports whether the trains differ only as they would if a term of the step were off in its last bits.
func (s *search) isRounding(wrong []trial) bool {
	rounded := func(c *Cause) bool { return c.cases != nil && c.cases.inLastBits() }
	if len(wrong) == 0 || !all(wrong, func(t trial) bool { return t.lastBits }) || s.others.Verified {
		return false
	}
	return len(wrong) > 1 || len(s.later) > 0 || slices.ContainsFunc(s.earlier, rounded) || s.fitsNudge(&wrong[0])
}

// fitsNudge is for a single trial. A term is far smaller than the speed, so a few of its ulps show only in the rare
// step whose exact result lies next to a rounding. More of them would have shown in the steps that were right.
func (s *search) fitsNudge(t *trial) bool {
	const few, most = 4, 256
	s.allow(workForRules)
	for _, term := range terms {
		for by := int64(-most); by <= most; by++ {
			always := hypothesis{physics: term.nudged(s.data, by)}
			once := max(by, -by) <= few && t.differs&sim.FieldSpeed != 0 && s.fitsInOneStep(always.physics, t.index)
			if once || (s.fitsTrain(&always, t.index) && !s.spent() && s.fitsHistory(always)) {
				return true
			}
		}
	}
	return false
}

// fitsInOneStep reports whether some physics gives a train as the reference has it, if it holds for just one step.
func (s *stretch) fitsInOneStep(p *physics, index int) bool {
	return slices.ContainsFunc(s.stepPoints(s.good, s.end), func(point int) bool {
		step := func(t *train) { s.step(t, s.graphs[point], p, s.diffs(point, index)...) }
		return s.fitsTrain(&hypothesis{edits: []edit{{train: index, point: point, step: step}}}, index)
	})
}

// stepAdvice allows for a right step that is fed a wrong lever or weight, or is skipped.
const stepAdvice = "make the example a unit test of the step; if it passes, see what the step is given and how often " +
	"it runs; if it fails, compare the code"

// termAdvice points to the terms that act in every wrong step. It is empty if the step fails only at some event.
func (t *tally) termAdvice(root sim.Fields) string {
	if t.needs()&^leverMoved != 0 || root&sim.PlaceFields != 0 {
		return ""
	}
	var suspects []string
	for _, term := range terms {
		acts := t.allHave(func(s step) bool { return s.did&term.during != 0 })
		if acts && (term.name == "distance") == (root == sim.FieldAccumulated) {
			suspects = append(suspects, fmt.Sprintf("the %s term, %s", term.name, term.formula))
		}
	}
	if len(suspects) == 0 {
		return ""
	}
	return stepAdvice + ", operation by operation from the left, with " + listed(suspects, "; then ")
}
