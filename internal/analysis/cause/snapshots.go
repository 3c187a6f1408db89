package cause

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// reading is a way in which a server may garble a train that it sends. undo gives the true train back, and is its own
// inverse unless oneWay is set.
type reading struct {
	text, field string
	undo        garble
	oneWay      bool
}

var readings = []reading{
	{text: "list a train's nodes tail first; they belong head first", field: "nodes", undo: nodesTailFirst},
	{text: "list a train's cars tail first; they belong head first", field: "cars", undo: carsTailFirst},
	{text: "have each car's IsFacingForward inverted", field: "cars", undo: func(s *protocol.Simulation, _ *protocol.RailPosition) { s.Cars = reversed(turned(s.Cars)) }},
	{text: "have IsFrontSide inverted in a train's nodes", field: "nodes", undo: func(_ *protocol.Simulation, p *protocol.RailPosition) {
		for i := range p.RailNodes {
			p.RailNodes[i].IsFrontSide = !p.RailNodes[i].IsFrontSide
		}
	}},
	{text: "have the speed and the accumulated distance in each other's place", field: "speed", undo: func(s *protocol.Simulation, _ *protocol.RailPosition) {
		s.CurrentSpeed, s.AccumulatedDistance = s.AccumulatedDistance, s.CurrentSpeed
	}},
	{text: "have the mascon and the branch index in each other's place", field: "mascon", undo: func(s *protocol.Simulation, _ *protocol.RailPosition) {
		s.MasconLevel, s.ManualBranchSelectionIndex = s.ManualBranchSelectionIndex, s.MasconLevel
	}},
	{text: "have the train's length and the distance to the next node in each other's place", field: "length", undo: func(_ *protocol.Simulation, p *protocol.RailPosition) {
		p.TrainLength, p.DistanceToNextNode = p.DistanceToNextNode, p.TrainLength
	}},
	{text: "have the mascon's sign inverted", field: "mascon", undo: func(s *protocol.Simulation, _ *protocol.RailPosition) { s.MasconLevel = -s.MasconLevel }},
	{text: "write each car's type with its bytes in .NET's memory order", field: "cars", undo: func(s *protocol.Simulation, _ *protocol.RailPosition) {
		for i := range s.Cars {
			s.Cars[i].TypeID = dotNetBytes(s.Cars[i].TypeID)
		}
	}},
	{text: "give the train's length in metres; it belongs in units of 1/1024 m", field: "length", oneWay: true, undo: func(_ *protocol.Simulation, p *protocol.RailPosition) { p.TrainLength *= sim.UnitsPerMetre }},
	{text: speedsInKmh, field: "speed", oneWay: true, undo: func(s *protocol.Simulation, _ *protocol.RailPosition) {
		near := neighbours(s.CurrentSpeed/3.6, 1)
		s.CurrentSpeed = near[max(0, slices.IndexFunc(near, func(v float64) bool { return v*3.6 == s.CurrentSpeed }))]
	}},
	{text: "give each car's weight in tonnes; it belongs in kg", field: "cars", oneWay: true, undo: func(s *protocol.Simulation, _ *protocol.RailPosition) {
		for i := range s.Cars {
			s.Cars[i].Weight *= 1000
		}
	}},
}

func (r reading) read(sent *protocol.Train) *protocol.Train { return r.undo.of(sent) }

// tryReadings reads the trains that the server sent in other ways: those in full snapshots, in events, or in both. Its
// hashes may cover the true state, or the garbled one.
func (s *search) tryReadings() {
	for _, r := range readings {
		for _, scope := range []struct {
			name              string
			snapshots, events bool
		}{{"snapshots", true, true}, {"full snapshots", true, false}, {"trainUnitSnapshot events", false, true}} {
			var h hypothesis
			if scope.snapshots {
				if h.readSnapshot = r.read; s.fromSnapshot() || (s.sent != nil && s.good == 0) {
					h.edits = map[int][]edit{0: s.reread(r)}
				}
			}
			if scope.events {
				h.readEvent = r.read
			}
			e := explanation{hypothesis: h, cost: 4, claims: rule(Encoding, "snapshots that "+r.text, fmt.Sprintf("the server's %s %s", scope.name, r.text))}
			if e.claims[0].field = r.field; s.spent() {
				return
			}
			if s.guesses += 2; s.consider(e) {
				break
			}
			e.claims = rule(Encoding, e.claims[0].rule, e.claims[0].text+", and its hash takes them in that form")
			e.claims[0].field, e.cost = r.field, 5
			e.hash = func(state sample) hashes {
				return s.hashOf(sample{r.undo.all(state.trains), state.rails})
			}
			// A garbled form that is sent and hashed shows only if a client cannot use it.
			if !r.oneWay && (s.statesDiffer() || !s.hashFailed() || s.anyFailed()) && s.consider(e) {
				break
			}
		}
	}
}

func (s *search) reread(r reading) (edits []edit) {
	for i := range s.sent {
		if sent := &s.sent[i]; !sent.Simulation.TrainID.IsZero() {
			edits = append(edits, edit{train: s.index[sent.Simulation.TrainID], change: func(t *train) { t.restore(r.read(sent), s.rails[0], s.data) }})
		}
	}
	return edits
}

// fitsItself reports whether a snapshot's content gives its own hashes.
func fitsItself(snapshot reconcile.Snapshot, rails *sim.Graph, scheme sim.Scheme) bool {
	return hashes{sim.HashTrains(scheme, snapshot.Trains.Snapshots), rails.Hash(scheme)} == sentHashes(snapshot)
}

// trySnapshotEncodings explains a snapshot that does not fit its own hashes, from that snapshot alone.
func (s *search) trySnapshotEncodings(snapshot reconcile.Snapshot, rails *sim.Graph) {
	trains, want, tick := snapshot.Trains.Snapshots, sentHashes(snapshot), snapshot.Trains.ServerTick
	keep := func(e explanation, state sample) {
		// Whether it is the list or the hash that has the wrong order shows in whether the trains fit the track.
		if slices.ContainsFunc(state.trains, func(t protocol.Train) bool { return !liesOnTrack(&t, rails) }) {
			e.cost += margin
		}
		e.claims[0], e.evidence = e.claims[0].at(tick), "reproduces both hashes of the snapshot of tick "+fmt.Sprint(tick)
		s.fits = append(s.fits, e)
	}
	for _, r := range readings {
		if state := sampleOf(trains, rails, r.read); s.hashOf(state) == want {
			e := explanation{cost: 4, claims: rule(Encoding, "snapshots that "+r.text, "the server's snapshots "+r.text)}
			e.claims[0].field = r.field
			keep(e, state)
		}
	}
	if state := sampleOf(trains, rails, fromNodeBehind(rails)); s.hashOf(state) == want {
		const text = "give the distance from the node behind the nose; it belongs to the node ahead"
		e := explanation{cost: 4, claims: rule(Encoding, "snapshots that "+text, "the server's snapshots "+text)}
		e.claims[0].field = "distance_to_next"
		keep(e, state)
	}
	schemes, state := []sim.Scheme{s.scheme}, sampleOf(trains, rails, nil)
	if ours := s.hashOf(state); ours.trains != want.trains && ours.rails != want.rails {
		schemes = []sim.Scheme{sim.Additive, sim.FNV}
		if (hashes{rails.Hash(sim.FNV), sim.HashTrains(sim.FNV, trains)}) == want {
			s.scheme, s.game = sim.FNV, gameForm(sim.FNV)
		}
	}
	for _, e := range s.hashEncodings(state, want, schemes) {
		keep(e, state)
	}
	if len(s.fits) == 0 && rails.Hash(s.scheme) == want.rails {
		s.tryNarrowed(trains, tick)
		s.tryNoFractions(trains, tick)
	}
}

// fromNodeBehind is a reading that needs the rails.
func fromNodeBehind(rails *sim.Graph) func(*protocol.Train) *protocol.Train {
	return reading{undo: func(_ *protocol.Simulation, p *protocol.RailPosition) {
		if len(p.RailNodes) < 2 {
			return
		}
		if behind, ahead := rails.Find(p.RailNodes[1]), rails.Find(p.RailNodes[0]); behind != nil && ahead != nil {
			p.DistanceToNextNode = rails.Distance(behind, ahead) - p.DistanceToNextNode
		}
	}}.read
}

// untrimmedCause is for a server that hashes more nodes of a train than a client keeps.
func (s *search) untrimmedCause() *Cause {
	if s.reference == nil || s.statesDiffer() || s.railHashFailed() || !fitsItself(s.reference.Snapshot, s.reference.rails, s.scheme) {
		return nil
	}
	for i, sent := range s.reference.trains {
		if kept := len(s.atEnd[i].Position.Nodes); sent != nil && sent.RailPosition != nil && len(sent.RailPosition.RailNodes) > kept {
			return &Cause{
				Kind: Encoding, Rule: "untrimmed nodes", Field: "nodes", Tick: new(s.tickAt(s.bad)),
				Text: fmt.Sprintf("the server keeps and hashes nodes that clients trim: it lists %d for %s, where %d cover the train",
					len(sent.RailPosition.RailNodes), names.Train(s.ids[i]), kept),
				Evidence: "reproduces the snapshot's own hash with the longer list, and the snapshot agrees with the bot's state in all else",
			}
		}
	}
	return nil
}

func liesOnTrack(t *protocol.Train, rails *sim.Graph) bool {
	p, err := sim.NewPosition(rails, t.RailPosition)
	for i := 0; err == nil && i < len(p.Nodes)-1; i++ {
		if rails.Distance(p.Nodes[i+1], p.Nodes[i]) < 0 {
			return false
		}
	}
	return err == nil && len(p.Nodes) > 0
}

// narrowing is a way to lose digits of a double. bits is the evidence that one value gives for it, or -1 if the value has
// not been through it.
type narrowing struct {
	text string
	bits func(float64) float64
}

var narrowings = []narrowing{
	{"as a float32", func(x float64) float64 {
		switch {
		case narrow(x) != x:
			return -1
		case bits.TrailingZeros32(math.Float32bits(float32(x))) > 12: // a round value is a float32 anyway
			return 0
		}
		return 29
	}},
	{"rounded to a few decimal digits", func(x float64) float64 {
		if decimalBits(x) > 40 {
			return -1
		} else if decimalBits(x) < 7 {
			return 0
		}
		return 52 - decimalBits(x) - 4
	}},
}

// tryNarrowed finds doubles that have lost digits on the wire. The digits are gone, so no hash can be reproduced; the
// evidence is that a simulated double is almost never that short.
func (s *search) tryNarrowed(trains []protocol.Train, tick uint32) {
	const enoughBits = 24
	for _, n := range narrowings {
		var narrowed sim.Fields
		var short int
		for field, of := range map[sim.Fields]func(*protocol.Simulation) float64{
			sim.FieldSpeed:       func(s *protocol.Simulation) float64 { return s.CurrentSpeed },
			sim.FieldAccumulated: func(s *protocol.Simulation) float64 { return s.AccumulatedDistance },
		} {
			sum, values := 0.0, 0
			for i := range trains {
				if bits := n.bits(of(&trains[i].Simulation)); bits < 0 {
					sum = math.Inf(-1)
				} else if bits > 0 {
					sum, values = sum+bits, values+1
				}
			}
			// A fraction is what is left of a larger number, so it has some 10 bits fewer by nature.
			if sum >= enoughBits && (field == sim.FieldSpeed || sum-12*float64(values) >= enoughBits/2) {
				narrowed, short = narrowed|field, short+values
			}
		}
		if narrowed != 0 {
			text := narrowedText(narrowed, n.text)
			e := explanation{cost: 10, claims: rule(Encoding, "snapshots that "+text, "the server's snapshots "+text)}
			e.claims[0] = e.claims[0].at(tick)
			e.claims[0].field = narrowed.Name()
			e.evidence = fmt.Sprintf("%s of the snapshot %s that short, which a simulated double almost never is; the lost digits keep the hash from being reproduced", counted(short, "value"), plural(short, "is", "are"))
			s.fits = append(s.fits, e)
			return
		}
	}
}

func narrowedText(narrowed sim.Fields, how string) string {
	what := map[sim.Fields]string{sim.FieldSpeed: "speed", sim.FieldAccumulated: "accumulated distance", sim.FieldSpeed | sim.FieldAccumulated: "speed and accumulated distance"}
	return fmt.Sprintf("give each train's %s %s; clients need all 64 bits", what[narrowed], how)
}

// tryNoFractions is for a snapshot that does not fit its own hash, and has lost a field that cannot be worked out again.
func (s *search) tryNoFractions(trains []protocol.Train, tick uint32) {
	moving := 0
	for i := range trains {
		if trains[i].Simulation.AccumulatedDistance != 0 {
			return
		}
		moving += unless(decimalBits(trains[i].Simulation.CurrentSpeed) < 40)
	}
	if moving > 1 {
		e := explanation{cost: 10, claims: rule(Encoding, "snapshots that "+noFractions, "the server's snapshots "+noFractions)}
		e.claims[0] = e.claims[0].at(tick)
		e.claims[0].field = sim.FieldAccumulated.Name()
		e.evidence = fmt.Sprintf("all %d moving trains have exactly 0, which a simulated step almost never leaves, and the snapshot does not fit its own hash", moving)
		s.fits = append(s.fits, e)
	}
}

// An audit finds these two in another way, and has to give them the same words.
const (
	noFractions = "give 0 for each train's accumulated distance"
	speedsInKmh = "give each train's speed in km/h; it belongs in m/s"
)
