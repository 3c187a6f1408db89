package faults

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"example.com/trainbot/internal/refserver/world"
)

// Set is the faults of one server. It shares its world's lock.
type Set struct {
	faults   []*fault
	onReport func(Report)
	// staleSpeed is the stale-snapshot fault that has the next joiner.
	staleSpeed *fault
	// stalledBefore is the tick that the last stall held back, and stalledFor the clients that it still waits for.
	stalledBefore uint32
	stalledFor    []*world.Client
	// RequestDelay is how long a request is to wait before it is served.
	RequestDelay time.Duration
}

// fault is a Fault in one server.
type fault struct {
	Fault
	world.Hooks
	faultType *faultType
	set       *Set
	world     *world.World
	// random is the fault's own, so that a seed gives the same world with the fault as without.
	random   *rand.Rand
	reported bool
	// optional is set for a part of the whole game, which need not act.
	optional bool
	visibility
}

// Install hooks faults into a world. onReport, unless nil, is told what each one did.
func Install(w *world.World, list []Fault, seed uint64, onReport func(Report)) (*Set, error) {
	set := &Set{onReport: onReport}
	for i, wanted := range list {
		t, err := faultTypeNamed(wanted.Name)
		if err != nil {
			return nil, err
		}
		if wanted.Size != 0 && !t.size.allows(wanted.Size) {
			return nil, t.sizeError()
		}
		wanted.Size = cmp.Or(wanted.Size, t.size.standard)
		random := rand.New(rand.NewPCG(seed, uint64(i)<<32|uint64(crc32.ChecksumIEEE([]byte(wanted.String())))))
		parts := []*faultType{t}
		if t.name == wholeGame {
			parts = typesIn(gameGroup)[1:]
		}
		for _, part := range parts {
			f := &fault{Fault: wanted, faultType: part, set: set, world: w, random: random, optional: part != t}
			f.Name, f.From = part.name, f.Tick
			if part.basic {
				f.random = w.Random
			}
			if part.install != nil {
				part.install(f)
			}
			f.watchForEffect()
			w.AddHooks(&f.Hooks)
			set.faults = append(set.faults, f)
		}
	}
	return set, nil
}

// Unfired names the faults that have made no difference yet.
func (s *Set) Unfired() (names []string) {
	for _, f := range s.faults {
		if !f.reported && !f.optional {
			names = append(names, fmt.Sprintf("%s@%d", f.Name, f.Tick))
		}
	}
	return names
}
