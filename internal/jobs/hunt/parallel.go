package hunt

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// trial makes the attempt of an index.
type trial func(context.Context, int) (*attempt, error)

// each makes count attempts, Jobs at a time, and hands them to take until that returns false. A stepped hunt hands
// them over in order, so that its course does not depend on which is done first; a real-time one does not wait.
// An attempt that was cut short by the context is handed over too.
func (h *hunter) each(ctx context.Context, count int, try trial, take func(int, *attempt) (more bool)) error {
	wanted, enough := context.WithCancel(ctx)
	defer enough()
	var (
		group   errgroup.Group
		mu      sync.Mutex
		waiting = map[int]*attempt{}
		next    int
		done    bool
	)
	hand := func(i int, a *attempt) {
		if !done && a != nil && !take(i, a) {
			done = true
			enough()
		}
	}
	group.SetLimit(h.Jobs)
	for i := 0; i < count && wanted.Err() == nil; i++ {
		group.Go(func() error {
			a, err := persist(wanted, i, try)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				enough()
			}
			if h.realTime {
				hand(i, a)
				return err
			}
			for waiting[i] = a; waiting[next] != nil; next++ {
				hand(next, waiting[next])
				delete(waiting, next)
			}
			return err
		})
	}
	return group.Wait()
}

// startTries is how often in a row a server may fail to start again, as when it picks a port that is taken.
const startTries = 3

// persist returns neither an attempt nor an error if the context ends first.
func persist(ctx context.Context, i int, try trial) (a *attempt, err error) {
	for tries := 1; ctx.Err() == nil; tries++ {
		if made, failure := try(ctx, i); failure == nil || tries == startTries {
			a, err = made, failure
			break
		}
	}
	return a, err
}
