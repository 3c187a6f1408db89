package cause

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// hashLead is something about some trains that gives one wrong hash. It is solved for, and comes from no list.
type hashLead struct {
	// kind and rule are empty if the state may as well have differed.
	kind Kind
	rule string
	// chance is how likely a hash that is wrong for another reason is to have such a lead.
	chance float64
	// name is what it has in common with the same mistake in another hash, and text follows the words "the hash".
	name, text string
	tick       uint32
	trains     []protocol.GUID
	field      sim.Fields
}

// solveHash tells a cause which trains and which value are behind some wrong train hashes, and reports whether it
// could. moments are those that the first of the hashes could have been taken at.
func (s *search) solveHash(c *Cause, cases []hashCase, moments []moment) bool {
	const guessable, sure = 0.005, 1e-4
	// While only trains at rest are hashed wrongly, each hash is off by the same, and says no more than the first.
	offs := map[uint32]bool{0: true}
	cases = filter(cases, func(one hashCase) bool {
		was := offs[one.theirs.trains-one.ours.trains]
		offs[one.theirs.trains-one.ours.trains] = true
		return !was && len(offs) <= maxHashCases
	})
	lead, hashes := s.bestLead(cases, moments)
	if lead == nil || lead.chance > guessable {
		return false
	}
	c.Evidence = "solved for from " + text.Plural(hashes, "wrong value") + " of the hash"
	if lead.chance >= sure {
		c.Guess = lead.text
		return true
	}
	c.Field, c.clarity = lead.field.Name(), max(c.clarity, located)
	c.setTrains(lead.trains...)
	c.setTicks(lead.tick, lead.tick)
	if lead.kind != "" {
		c.Kind, c.Rule, c.Next = lead.kind, lead.rule, ""
		c.related = append(c.related, ruleID(HashTiming)) // a hash of another moment can pass for any of these
	}
	c.state(lead.name, lead.text, hashes > 1, s.earlier)
	c.clarity = min(c.clarity, recurring) // a form that gives every hash says more
	return true
}

// bestLead returns the first lead of the sort that chance explains least, with the chance of all of that sort together,
// and their number.
func (s *search) bestLead(cases []hashCase, moments []moment) (best *hashLead, hashes int) {
	s.allow(workForHashes / 2)
	firsts, counts := map[string]*hashLead{}, map[string]int{}
	for _, one := range cases {
		lead := s.leadOf(&one, moments)
		if moments = nil; lead == nil {
			continue
		}
		lead.chance *= float64(len(cases))
		if first := firsts[lead.name]; first != nil {
			first.chance *= lead.chance
		} else {
			lead.text = fmt.Sprintf("the server's train hash of tick %d %s", one.tick, lead.text)
			lead.tick, firsts[lead.name] = one.tick, lead
		}
		counts[lead.name]++
		if best == nil || firsts[lead.name].chance <= best.chance {
			best, hashes = firsts[lead.name], counts[lead.name]
		}
	}
	return best, hashes
}

func (s *search) leadOf(one *hashCase, moments []moment) *hashLead {
	if s.spent() {
		return nil
	}
	if s.scheme == sim.Additive {
		if lead := s.wrongTerms(one, moments); lead != nil {
			return lead
		}
	}
	return cmp.Or(s.mixedFields(one, moments), s.wrongWord(one))
}

// wrongTerms is for a sum that has another count, lacks some trains, or has some as they were at another moment.
func (s *search) wrongTerms(one *hashCase, moments []moment) *hashLead {
	const mostExtra, chance = 16, 1e-5
	now, missing := s.termsOf(one.trains), one.theirs.trains-one.ours.trains
	lead := &hashLead{kind: Encoding, rule: hashFormRule, chance: chance}
	for n := range len(now) + mostExtra {
		if sim.CountTerm(n)-sim.CountTerm(len(now)) == missing {
			lead.name, lead.text = "count", fmt.Sprintf("has %d for the number of trains, and takes in %d", n, len(now))
			return lead
		}
	}
	if lead.trains = s.swappedTerms(now, nil, missing); lead.trains != nil {
		lead.name, lead.text = "left out", "leaves out "+trainNames(lead.trains)
		return lead
	}
	for _, m := range moments {
		if m.point < 0 || s.spent() {
			continue
		}
		then := s.termsOf(placed(s.trainsAt(m)))
		if lead.trains = s.swappedTerms(now, then, missing); lead.trains == nil {
			continue
		}
		if all(lead.trains, func(id protocol.GUID) bool { return now[id] == 0 }) {
			lead.name, lead.text = "taken in", "takes in "+trainNames(lead.trains)+", which clients do not have then"
			return lead
		}
		lead.kind, lead.rule, lead.name = HashTiming, ruleID(HashTiming), "another moment"
		lead.text = fmt.Sprintf("takes %s %s", trainNames(lead.trains), m.text)
		return lead
	}
	return nil
}

func (s *search) termsOf(trains []protocol.Train) map[protocol.GUID]uint32 {
	s.work += workPerHash * len(trains)
	terms := map[protocol.GUID]uint32{}
	for i := range trains {
		terms[trains[i].Simulation.TrainID] = sim.HashRules{Uncounted: true}.Trains(trains[i : i+1])
	}
	return terms
}

// swappedTerms returns the trains whose terms make up for what is missing, if they are swapped for others. A train
// with no term adds nothing, and the count may or may not allow for that. Of many trains it tries only each by itself,
// since some set of them would fit by chance.
func (s *search) swappedTerms(now, other map[protocol.GUID]uint32, missing uint32) []protocol.GUID {
	const mostTogether = 12
	type swap struct {
		trains []protocol.GUID
		sum    uint32
		count  int
	}
	differing := filter(distinct(slices.Concat(sortedIDs(now), sortedIDs(other))), func(id protocol.GUID) bool {
		return now[id] != other[id]
	})
	swaps := []swap{{count: len(now)}}
	for _, id := range differing {
		bases := swaps
		if len(differing) > mostTogether {
			bases = swaps[:1]
		}
		s.work += len(bases)
		for _, with := range bases {
			with.trains, with.sum = append(slices.Clip(with.trains), id), with.sum+other[id]-now[id]
			with.count += int(min(other[id], 1)) - int(min(now[id], 1))
			if with.sum == missing || with.sum+sim.CountTerm(with.count)-sim.CountTerm(len(now)) == missing {
				return with.trains
			}
			swaps = append(swaps, with)
		}
	}
	return nil
}

// wrongWord runs the hash backwards to each value of each train. Any of them can make up for it, but chance seldom
// gives one that is small, or near the train's own or its negative.
func (s *search) wrongWord(one *hashCase) *hashLead {
	const ways, likely = 6, 0.05
	trains := placed(one.trains)
	terms := sim.HashTerms(s.scheme, trains, one.theirs.trains)
	var best sim.SolvedWord
	var of *protocol.Train
	nearest, words := int64(math.MaxInt64), 0
	for i := range trains {
		s.work += 4 * workPerHash
		for _, word := range terms[trains[i].Simulation.TrainID].Solve(&trains[i]) {
			has, takes := int64(int32(word.Has)), int64(int32(word.Takes))
			if off := min(abs(takes), abs(takes-has), abs(takes+has)); off < nearest {
				best, of, nearest = word, &trains[i], off
			}
			words++
		}
	}
	chance := float64(words) * ways * (float64(nearest) + 1) / math.MaxUint32
	if of == nil || chance > likely {
		return nil
	}
	name, id := slices.Concat(partNames...)[best.Part], of.Simulation.TrainID
	what := name
	if best.Part == sim.PartFacing || best.Part == sim.PartWeight {
		what += fmt.Sprintf(" (car %d)", of.Simulation.Cars[best.Item].ID)
	}
	has := fmt.Sprintf("has %d for %s on %s, where clients are given %d", int32(best.Takes), what, trainName(id),
		int32(best.Has))
	return &hashLead{chance: chance, name: name, text: has, trains: []protocol.GUID{id}, field: fieldOf(best.Part)}
}

func sortedIDs(terms map[protocol.GUID]uint32) []protocol.GUID {
	return slices.SortedFunc(maps.Keys(terms), func(a, b protocol.GUID) int { return bytes.Compare(a[:], b[:]) })
}

func abs(x int64) int64 { return max(x, -x) }
