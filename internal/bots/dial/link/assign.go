package link

import "math/rand/v2"

// The seed feeds one stream of numbers for each of these purposes.
const (
	forAssignment = iota + 1
	forSchedule
	forJitter
)

func random(seed uint64, purpose, first, second uint64) *rand.Rand {
	return rand.New(rand.NewPCG(seed^purpose<<56^second<<24, first))
}

// Assign returns the group of the bot with that index, or nil if it is unimpaired. The answer does not depend on
// the number of bots, so it holds while a run grows, and the first N bots always have each share to within a bot
// or two.
//
// A share of 10% takes one bot, chosen by the seed, from every ten in a row. The next group does the same among the
// bots that are left.
func Assign(specs []Spec, seed uint64, index int) *Spec {
	rank, left := int64(index), int64(whole)
	for i := range specs {
		share := specs[i].Share
		run := rank * share / left
		from, to := ceilDiv(run*left, share), ceilDiv((run+1)*left, share)
		chosen := from + random(seed, forAssignment, uint64(run), uint64(i)).Int64N(to-from)
		if rank == chosen {
			return &specs[i]
		}
		if rank > chosen {
			rank--
		}
		rank, left = rank-run, left-share
	}
	return nil
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
