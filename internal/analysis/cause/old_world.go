package cause

import (
	"slices"

	"example.com/trainbot/sim"
)

// tryOldWorld is for a snapshot that holds every train as it was some ticks earlier. The lever changes of those ticks
// are lost, so they are solved for from the reference. That may be just as old, as on the game's wire, where it comes
// from a second join. So the hashes alone decide.
func (s *search) tryOldWorld() {
	const oldest = 8
	// In a world at rest, any age would fit a wrong lever.
	if !s.mayBeStale() || s.reference == nil || !s.hashFailed() || !slices.ContainsFunc(s.trains, func(t train) bool { return t.Speed != 0 }) {
		return
	}
	then := s.end
	for age := 1; age <= oldest && !s.spent(); age++ {
		if then > 0 {
			then = max(0, s.stepNear(then, -1))
		}
		for _, takenAt := range []int{s.end, then} {
			e := explanation{hypothesis: withEdits(s.catchUp(age, takenAt)...), cost: 3, claims: []claim{ageClaim(s.id.Tick(), "", "the trains", age)}}
			if s.guesses++; takenAt != s.end {
				e.unseen = sim.AllFields
			}
			if s.consider(e) {
				return
			}
		}
	}
}

// catchUp steps each train of the snapshot on, with the lever that leads to the reference's at a point.
func (s *search) catchUp(ticks, takenAt int) (edits []edit) {
	r := s.runAll(new(hypothesis), true)
	r.advanceTo(takenAt)
	for i, sent := range s.reference.trains {
		var lever int32
		if sent != nil && s.replacedAt(i, 0) < 0 {
			lever = sent.Simulation.MasconLevel - r.world[i].Mascon
		}
		edits = append(edits, edit{train: i, change: func(t *train) {
			t.SetMascon(t.Mascon + lever)
			for n := 0; n < ticks && t.exists; n++ {
				s.work++
				s.stepper.step(t, nil, s.rails[0])
			}
		}})
	}
	return edits
}
