package cause

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// hashing is a way to get one or both of the server's hashes from a state.
type hashing struct {
	text  string
	field sim.Fields
	of    func(*hashCase) uint32
	// values counts the different wrong hashes that it gives.
	values int
}

func (s *search) stateHashing(c *Cause, h *hashing) {
	c.Field = h.field.Name()
	c.Evidence = "hashing the state in that way gives the server's one wrong hash"
	if h.values > 1 {
		c.Evidence = fmt.Sprintf("hashing the states in that way gives all %d of the server's wrong hashes", h.values)
	}
	c.state(h.text, h.text, h.values > 1, s.earlier)
}

// hashing explains every wrong hash of some cases, or is nil.
func (s *search) hashing(cases []hashCase) *hashing {
	var found []*hashing
	wrong := wrongSides(cases)
	for _, side := range []side{trainSide, railSide} {
		if wrong&side != 0 {
			s.allow(workForHashes / 2)
			h := s.sideHashing(side, cases)
			if h == nil {
				return nil
			}
			found = append(found, h)
		}
	}
	all := &hashing{field: found[0].field, values: wrongValues(cases)}
	switch {
	case len(found) == 1:
		all.text = fmt.Sprintf("the server's %s %s", wrong.words(), found[0].text)
	case found[0].text == found[1].text:
		all.text = "each of the server's two hashes " + found[0].text
	default:
		all.text = fmt.Sprintf("the server's train hash %s; and its rail hash %s", found[0].text, found[1].text)
	}
	return all
}

// hashTransforms are things that may happen to a right hash on its way into a message.
var hashTransforms = []struct {
	text string
	send func(uint32) uint32
}{
	{"is sent with its bytes reversed", bits.ReverseBytes32},
	{"is sent without its top bit; it is an unsigned 32-bit number",
		func(h uint32) uint32 { return h & math.MaxInt32 }},
	{"is sent as the absolute value of a signed number; it is an unsigned 32-bit number", func(h uint32) uint32 {
		return uint32(max(int32(h), -int32(h)))
	}},
	{"is rounded to a float32 on its way", func(h uint32) uint32 { return uint32(int64(float32(h))) }},
	{"is sent as 0; a tick that is not hashed has ffffffff for both hashes", func(uint32) uint32 { return 0 }},
	{"is ffffffff beside a real hash; only a pair of these means that a tick is not hashed", func(uint32) uint32 {
		return protocol.DummyHash
	}},
}

// sideHashing returns the simplest way that gives all the wrong values of one hash, or nil.
func (s *search) sideHashing(one side, cases []hashCase) *hashing {
	cases = slices.DeleteFunc(slices.Clone(cases), func(c hashCase) bool { return c.ours.of(one) == c.theirs.of(one) })
	for _, h := range s.hashings(one) {
		if !slices.ContainsFunc(cases, func(c hashCase) bool { return h.of(&c) != c.theirs.of(one) }) {
			return &h
		}
		if s.spent() {
			break
		}
	}
	return nil
}

// hashings lists the ways to get one hash, the simplest first.
func (s *search) hashings(one side) []hashing {
	all := []hashing{{text: "is sent in the other hash's place", of: func(c *hashCase) uint32 {
		return c.ours.of(bothSides &^ one)
	}}}
	for _, t := range hashTransforms {
		all = append(all, hashing{text: t.text, of: func(c *hashCase) uint32 { return t.send(c.ours.of(one)) }})
	}
	other := sim.FNV - s.scheme
	unchanged := formChange{text: "follows the " + other.String() + " scheme", apply: edited(nil)}
	all = append(all, s.formHashing(one, other, unchanged))
	for _, change := range formChanges() {
		all = append(all, s.formHashing(one, s.scheme, change))
		if s.incident.UnknownHash {
			all = append(all, s.formHashing(one, other, change))
		}
	}
	return all
}

func (s *search) formHashing(one side, scheme sim.Scheme, change formChange) hashing {
	form := &hashForm{HashRules: sim.HashRules{Scheme: scheme}}
	change.apply(form)
	return hashing{text: change.text, field: change.field, of: func(c *hashCase) uint32 {
		if one == railSide {
			s.work += 2 * workPerHash * int(c.rails.Slots())
			return form.Rails(c.rails)
		}
		s.work += 2 * workPerHash * len(c.trains)
		return form.trains(c.trains)
	}}
}
