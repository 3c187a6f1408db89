package server

import (
	"cmp"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// hooks are the points at which a fault can change what the server does. All but tickEnded run only from the fault's
// tick on.
type hooks struct {
	// tickEnded sees the state that a tick's hash covers, on every tick.
	tickEnded func()
	// beforeMove runs at the start of a tick, once the riders' input is in.
	beforeMove func()
	// step takes the place of a train's motion step.
	step func(t *train) (int32, error)
	// keepsSpeed is asked when a train reaches a dead end.
	keepsSpeed func(t *train) bool
	// editHash gets each bundle, with the tick that its hash entry closes.
	editHash func(b *protocol.TickDiffBundle, tick uint32)
	// editBundle gets each bundle just before it goes out.
	editBundle  func(b *protocol.TickDiffBundle)
	afterBundle func()

	// hashTrain and hashRails change a copy of the state on its way into a hash; sendTrain, on its way to clients.
	hashTrain, sendTrain func(*protocol.Train)
	hashRails            func(*protocol.RailGraph)
	// editFrame changes a broadcast event's bytes.
	editFrame func(encoding protocol.Encoding, event protocol.Message, frame []byte) []byte
	// withholds is asked for each player and broadcast event.
	withholds func(p *peer, event protocol.Message) bool

	// beforeSnapshot runs before a full snapshot is taken for a join or a request.
	beforeSnapshot func(p *peer)
	editJoin       func(j *joinState)
	// beforeRequest sees a joined player's request. What it returns, unless nil, runs once that has been served.
	beforeRequest func(p *peer, request protocol.Request) (after func())
}

// fault is a Fault in one server.
type fault struct {
	Fault
	hooks
	faultType *faultType
	server    *Server
	world     *world
	// random is the fault's own, so that a seed gives the same world with the fault as without.
	random   *rand.Rand
	reported bool
	visibility
}

func (s *Server) installFaults() error {
	for i, wanted := range s.config.Faults {
		t := faultTypeNamed(wanted.Name)
		if t == nil {
			return unknownFault(wanted.Name)
		}
		if wanted.Size != 0 && !t.size.allows(wanted.Size) {
			return t.sizeError()
		}
		wanted.Size = cmp.Or(wanted.Size, t.size.standard)
		sequence := uint64(i)<<32 | uint64(crc32.ChecksumIEEE([]byte(wanted.String())))
		f := &fault{Fault: wanted, faultType: t, server: s, world: s.world, random: rand.New(rand.NewPCG(s.config.Seed, sequence))}
		t.install(f)
		s.stream.faults = append(s.stream.faults, f)
	}
	s.startFollowing()
	return nil
}

// dueFaults yields the faults whose tick has come.
func (s *stream) dueFaults() iter.Seq[*fault] {
	return func(yield func(*fault) bool) {
		for _, f := range s.faults {
			if f.Tick <= s.tick && !yield(f) {
				return
			}
		}
	}
}

func (s *Server) faultsAtTickEnd() {
	for _, f := range s.stream.faults {
		if f.tickEnded != nil {
			f.tickEnded()
		}
		if s.stream.tick%hashInterval == 0 {
			f.confirm()
		}
	}
}

func (s *Server) faultsBeforeMove() {
	s.startFollowing()
	for f := range s.stream.dueFaults() {
		if f.beforeMove != nil {
			f.beforeMove()
		}
	}
}

func (s *Server) faultsOnBundle(b *protocol.TickDiffBundle) {
	for f := range s.stream.dueFaults() {
		if f.editHash != nil && f.Tick < b.ServerTick {
			f.editHash(b, b.ServerTick-1)
		}
		if f.editBundle != nil {
			f.editBundle(b)
		}
	}
}

func (s *Server) faultsAfterBundle() {
	for f := range s.stream.dueFaults() {
		if f.afterBundle != nil {
			f.afterBundle()
		}
	}
}

func (s *Server) faultsBeforeSnapshot(p *peer) {
	for f := range s.stream.dueFaults() {
		if f.beforeSnapshot != nil {
			f.beforeSnapshot(p)
		}
	}
}

// actWithFaults is act, between the hooks that watch requests.
func (s *Server) actWithFaults(p *peer, request protocol.Request) protocol.Message {
	for f := range s.stream.dueFaults() {
		if f.beforeRequest != nil {
			if after := f.beforeRequest(p, request); after != nil {
				defer after()
			}
		}
	}
	return s.act(p, request)
}

func (w *world) step(t *train) (int32, error) {
	for f := range w.stream.dueFaults() {
		if f.step != nil {
			return f.step(t)
		}
	}
	return t.body.Step(&t.Motion, t.mascon)
}

func (w *world) stopAtDeadEnd(t *train) {
	for f := range w.stream.dueFaults() {
		if f.keepsSpeed != nil && f.keepsSpeed(t) {
			return
		}
	}
	t.Speed = 0
}

func (s *stream) withheld(p *peer, event protocol.Message) bool {
	for f := range s.dueFaults() {
		if f.withholds != nil && f.withholds(p, event) {
			return true
		}
	}
	return false
}

// edited returns copies of trains that edit has changed.
func edited(trains []protocol.Train, edit func(*protocol.Train)) []protocol.Train {
	trains = slices.Clone(trains)
	for i := range trains {
		trains[i].Simulation.Cars = slices.Clone(trains[i].Simulation.Cars)
		position := *trains[i].RailPosition
		position.RailNodes = slices.Clone(position.RailNodes)
		trains[i].RailPosition = &position
		edit(&trains[i])
	}
	return trains
}

// asSent returns trains in the form in which they go out.
func (s *stream) asSent(trains []protocol.Train) []protocol.Train {
	for f := range s.dueFaults() {
		if f.sendTrain != nil {
			trains = edited(trains, f.sendTrain)
		}
	}
	return trains
}

func (s *Server) hashTrains(trains []protocol.Train) uint32 {
	hash := sim.HashTrains(s.config.Scheme, trains)
	for f := range s.stream.dueFaults() {
		if f.hashTrain != nil {
			trains = edited(trains, f.hashTrain)
			hash = f.replaceHash(hash, sim.HashTrains(s.config.Scheme, trains), s.stream.tick)
		}
	}
	return hash
}

func (s *Server) hashRails(rails *sim.Graph) uint32 {
	hash := rails.Hash(s.config.Scheme)
	for f := range s.stream.dueFaults() {
		if f.hashRails != nil {
			graph := rails.Snapshot()
			f.hashRails(&graph)
			rails = sim.NewGraph(&graph)
			hash = f.replaceHash(hash, rails.Hash(s.config.Scheme), s.stream.tick)
		}
	}
	return hash
}

// replaceHash returns the wrong hash, and reports the fault unless that happens to be right.
func (f *fault) replaceHash(right, wrong, tick uint32) uint32 {
	if wrong != right {
		f.report(FaultReport{Tick: tick})
	}
	return wrong
}
