package cause

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// hashing is a way to get one of the server's two hashes from a state. Its text is empty if that is the game's way.
type hashing struct {
	text, field string
	cost        float64
	of          func(sample) uint32
}

// side is one of the two hashes.
type side struct {
	ofTrains bool
	hash     func(*hashForm, sample) uint32
	other    func(*hashForm, sample) uint32
}

func (s *search) sides() (trains, rails side) {
	ofRails := func(f *hashForm, state sample) uint32 {
		if f == &s.game {
			return state.rails.Hash(s.scheme)
		}
		return s.hashRails(f, state.rails)
	}
	return side{true, s.hashTrains, ofRails},
		side{false, ofRails, s.hashTrains}
}

// sendings are things that may happen to a right hash on its way into a message.
var sendings = []struct {
	text string
	send func(uint32) uint32
}{
	{"is sent with its bytes reversed", bits.ReverseBytes32},
	{"is sent with its halves swapped", func(h uint32) uint32 { return bits.RotateLeft32(h, 16) }},
	{"is sent as the absolute value of a signed number; it is an unsigned 32-bit number", func(h uint32) uint32 { return uint32(max(int32(h), -int32(h))) }},
	{"is sent without its top bit; it is an unsigned 32-bit number", func(h uint32) uint32 { return h & math.MaxInt32 }},
	{"is limited to the largest signed number; it is an unsigned 32-bit number", func(h uint32) uint32 { return min(h, math.MaxInt32) }},
	{"is cut to its low 16 bits", func(h uint32) uint32 { return h & 0xFFFF }},
	{"is cut to its low 24 bits", func(h uint32) uint32 { return h & 0xFFFFFF }},
	{"is sent with every bit inverted", func(h uint32) uint32 { return ^h }},
	{"is rounded to a float32 on its way", func(h uint32) uint32 { return uint32(int64(float32(h))) }},
	{"is sent as 0; a tick that is not hashed has ffffffff for both hashes", func(uint32) uint32 { return 0 }},
	{"is ffffffff beside a real hash; only a pair of these means that a tick is not hashed", func(uint32) uint32 { return protocol.DummyHash }},
}

// hashings finds the ways in which a state gives a hash, cheapest first.
func (s *search) hashings(side side, state sample, want uint32, schemes []sim.Scheme) (all []hashing) {
	game := func(state sample) uint32 { return side.hash(&s.game, state) }
	ours := game(state)
	if ours == want {
		return []hashing{{of: game}}
	}
	try := func(h hashing) {
		if s.guesses++; !s.spent() && h.of(state) == want {
			all = append(all, h)
		}
	}
	try(hashing{"is sent in the other hash's place", "", 2, func(state sample) uint32 { return side.other(&s.game, state) }})
	for _, sending := range sendings {
		if sending.send(ours) == want {
			all = append(all, hashing{sending.text, "", 5, func(state sample) uint32 { return sending.send(game(state)) }})
		}
	}
	other := gameForm(sim.FNV - s.scheme)
	try(hashing{"follows the " + other.Scheme.String() + " scheme, where the rest follows the " + s.scheme.String() + " scheme", "", 4,
		func(state sample) uint32 { return side.hash(&other, state) }})
	variants := slices.Clone(formChanges())
	tryForm := func(text, field string, cost float64, changes ...func(*hashForm)) {
		for _, scheme := range schemes {
			f := gameForm(scheme)
			for _, change := range changes {
				change(&f)
			}
			try(hashing{text, field, cost, func(state sample) uint32 { return side.hash(&f, state) }})
		}
	}
	for _, v := range variants {
		tryForm(v.text, v.field.Name(), v.cost, v.apply)
	}
	if len(all) == 0 && side.ofTrains {
		for _, h := range s.withoutTrains(state) {
			try(h)
		}
	}
	likely := slices.DeleteFunc(variants, func(v formChange) bool { return v.cost > 6 })
	for i := 0; i < len(likely) && len(all) == 0 && !s.spent(); i++ {
		for _, b := range likely[:i] {
			tryForm(b.text+", and "+likely[i].text, "", likely[i].cost+b.cost, likely[i].apply, b.apply)
		}
	}
	if offset := want - ours; len(all) == 0 && side.ofTrains && s.offBy(offset) {
		all = append(all, hashing{"is greater than the game's by the constant " + names.Hash(offset) + ", as if one term of the sum had another seed", "", 34,
			func(state sample) uint32 { return game(state) + offset }})
	}
	slices.SortStableFunc(all, func(a, b hashing) int { return cmp.Compare(a.cost, b.cost) })
	return all
}

// offBy reports whether the train hashes of different states are all off by one amount. A parked train that differs
// would do that too, so one of them has to be that of a snapshot, whose state is known.
func (s *search) offBy(offset uint32) bool {
	for i, c := range s.checks {
		if c.trains-s.ours[i].trains != offset {
			return false
		}
	}
	return s.wrongValues() > 1 && s.checks[0].own
}

// withoutTrains are the hashes that leave some trains out.
func (s *search) withoutTrains(state sample) (all []hashing) {
	add := func(text string, cost float64, leftOut func(protocol.Train) bool) {
		all = append(all, hashing{text, "", cost, func(state sample) uint32 {
			return s.hashTrains(&s.game, sample{slices.DeleteFunc(slices.Clone(state.trains), leftOut), state.rails})
		}})
	}
	add("leaves out the trains that stand still", 6, func(t protocol.Train) bool { return t.Simulation.CurrentSpeed == 0 })
	for _, t := range state.trains {
		id := t.Simulation.TrainID
		add("leaves out "+names.Train(id), 12, func(t protocol.Train) bool { return t.Simulation.TrainID == id })
	}
	return all
}

// withSameSending adds to a hash that is right the ways of sending the other hash that happen to leave its value alone.
func withSameSending(own, other []hashing, value uint32) []hashing {
	if len(own) != 1 || own[0].text != "" {
		return own
	}
	game := own[0].of
	for _, sending := range sendings {
		if sending.send(value) == value && slices.ContainsFunc(other, func(h hashing) bool { return h.text == sending.text }) {
			own = append(own, hashing{sending.text, "", 5, func(state sample) uint32 { return sending.send(game(state)) }})
		}
	}
	return own
}

// hashEncodings explains both hashes of a state.
func (s *search) hashEncodings(state sample, want hashes, schemes []sim.Scheme) (all []explanation) {
	const most = 6
	trainSide, railSide := s.sides()
	limit := s.limit
	s.limit = (s.work + limit) / 2
	rails := s.hashings(railSide, state, want.rails, schemes)
	if s.limit = limit; len(rails) == 0 {
		return nil
	}
	trains := s.hashings(trainSide, state, want.trains, schemes)
	trains, rails = withSameSending(trains, rails, want.trains), withSameSending(rails, trains, want.rails)
	for _, t := range trains[:min(len(trains), most)] {
		for _, r := range rails[:min(len(rails), most)] {
			cost, name, text := t.cost+r.cost, cmp.Or(t.text, r.text), fmt.Sprintf("the server's train hash %s; and its rail hash %s", t.text, r.text)
			switch {
			case t.text == r.text && r.cost == 2:
				cost, text = t.cost, "the server sends the train hash and the rail hash in each other's place"
			case t.text == r.text:
				cost, text = t.cost, "each of the server's two hashes "+t.text
			case r.text == "":
				text = "the server's train hash " + t.text
			case t.text == "":
				text = "the server's rail hash " + r.text
			}
			e := explanation{cost: cost, claims: rule(Encoding, "a hash that "+name, text)}
			e.claims[0].field = cmp.Or(t.field, r.field)
			e.hash = func(state sample) hashes { return hashes{t.of(state), r.of(state)} }
			all = append(all, e)
		}
	}
	return all
}

// tryHashEncodings is for a server whose state is right.
func (s *search) tryHashEncodings() {
	bad := s.checks[s.firstBad]
	for _, e := range s.hashEncodings(s.badState, bad.hashes, []sim.Scheme{s.scheme}) {
		e.claims[0] = e.claims[0].at(bad.tick)
		s.consider(e)
	}
}

func sentHashes(snapshot reconcile.Snapshot) hashes {
	return hashes{snapshot.Trains.UnitsHash, snapshot.Rails.Snapshot.GraphHash}
}

// sampleOf is the state that a list of trains gives, each read in some way, or as it is if read is nil.
func sampleOf(trains []protocol.Train, rails *sim.Graph, read func(*protocol.Train) *protocol.Train) sample {
	state := sample{rails: rails}
	for i := range trains {
		if t := &trains[i]; t.RailPosition != nil && read != nil {
			state.trains = append(state.trains, *read(t))
		} else if t.RailPosition != nil {
			state.trains = append(state.trains, *t)
		}
	}
	return state
}
