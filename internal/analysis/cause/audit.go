package cause

import (
	"fmt"
	"slices"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/sim"
)

// auditCause explains a snapshot that differs from a replica whose hashes match. The replica is right, so what is
// left to find is how the snapshot is wrong.
func (s *search) auditCause() *Cause {
	if s.reference == nil || s.hashFailed() {
		return s.unknown()
	}
	snapshot, tick := s.reference.Snapshot, s.reference.Trains.ServerTick
	const evidence = "the bot's own state gives the server's hashes before and after the snapshot"
	s.try("the form of snapshots", workForEncodings, func() {
		if s.statesDiffer() {
			s.tryReadings()
			s.tryLostDigits()
		} else if !fitsItself(snapshot, s.reference.rails, s.scheme) {
			s.trySnapshotEncodings(snapshot, s.reference.rails)
			s.timeHashes([]check{{s.end, tick, sentHashes(snapshot), true}})
		}
	})
	for i := range s.fits {
		s.fits[i].claims[0] = s.fits[i].claims[0].at(tick)
	}
	s.others.Verified = false // that is about a snapshot which the bot started from
	if cause := s.choose(); cause != nil || !s.statesDiffer() {
		return s.orUnknown(cause)
	}
	var c claim
	var rules []string
	if differing := s.differingTrains(); len(differing) == 0 {
		c = new(patchBetween(s.reference.rails, s.rails[s.end])).staleClaim(tick)
	} else {
		c, rules = s.staleTrains(differing, tick)
	}
	cause := c.cause(s.timeline)
	cause.Evidence, cause.rules = evidence, rules
	return cause
}

// staleTrains also returns the rules that could be behind it.
func (s *search) staleTrains(differing []int, tick uint32) (c claim, rules []string) {
	i := differing[0]
	sent := absent(s.ids[i])
	if t := s.reference.trains[i]; t != nil {
		sent.restore(t, s.reference.rails, s.data)
	}
	changed := s.differing[i]
	c = claim{kind: StaleSnapshot, rule: staleRule(changed), field: changed.Name(), trains: differing}.at(tick)
	c.text = staleText(tick, changed, &sent, &s.atEnd[i], s.rails[s.end])
	switch then, found := s.lastMatch(i, sim.AllFields); {
	case found && then != tick && changed&sim.MotionFields != 0 && changed&sim.FieldExists == 0:
		aged := ageClaim(tick, c.field, names.Train(sent.ID), int(tick)-int(then))
		c.rule, c.text = aged.rule, aged.text
	case changed != sim.FieldMascon:
		if then, found := s.lastMatch(i, changed); found && then < tick {
			c.text += fmt.Sprintf("; that is as it was until tick %d", then)
		}
	}
	if len(differing) > 1 {
		c.text += fmt.Sprintf("; it is also wrong about %s", counted(len(differing)-1, "other train"))
	}
	for _, i := range differing {
		if rule := staleRule(s.differing[i]); !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return c, rules
}

// lastMatch finds the last tick in which some fields of a train were as the reference has them.
func (s *search) lastMatch(index int, changed sim.Fields) (tick uint32, found bool) {
	for r := s.newRun(new(hypothesis), s.initial()[index:index+1], index, 0); r.point < len(s.entries); r.advance() {
		if r.differences(0)&changed == 0 && s.entries[r.point].isHash {
			tick, found = s.tickAt(r.point), true
		}
	}
	return tick, found
}

// tryLostDigits compares the reference with the true state, as each way of losing a field or its digits would leave it.
func (s *search) tryLostDigits() {
	type loss struct {
		text   string
		fields sim.Fields
		lose   func(*train)
	}
	losses := []loss{
		{noFractions, sim.FieldAccumulated, func(t *train) { t.Accumulated = 0 }},
		{speedsInKmh, sim.FieldSpeed, func(t *train) { t.Speed *= 3.6 }},
	}
	for digits := 0; digits <= 16; digits++ {
		lose, how := narrow, narrowings[0].text
		if digits > 0 {
			lose, how = func(x float64) float64 { return rounded(x, digits) }, narrowings[1].text
		}
		losses = append(losses,
			loss{narrowedText(sim.FieldSpeed, how), sim.FieldSpeed, func(t *train) { t.Speed = lose(t.Speed) }},
			loss{narrowedText(sim.FieldAccumulated, how), sim.FieldAccumulated, func(t *train) { t.Accumulated = lose(t.Accumulated) }},
			loss{narrowedText(sim.FieldSpeed|sim.FieldAccumulated, how), sim.FieldSpeed, func(t *train) { t.Speed, t.Accumulated = lose(t.Speed), lose(t.Accumulated) }})
	}
	for _, l := range losses {
		var differs bool
		for i := 0; i < len(s.ids) && !differs; i++ {
			t := s.atEnd[i]
			l.lose(&t)
			differs = t.differences(s.reference.trains[i], s.rails[s.end]) != 0
		}
		if !differs && !s.railsDiffer {
			e := explanation{cost: 4, claims: rule(Encoding, "snapshots that "+l.text, "the server's snapshots "+l.text)}
			e.claims[0].field, e.evidence = l.fields.Name(), "reproduces the snapshot from the bot's own state, which gives the server's hashes"
			s.fits = append(s.fits, e)
			return
		}
	}
	s.tryNarrowed(s.reference.Trains.Snapshots, s.reference.Trains.ServerTick)
}
