package reconcile

import (
	"example.com/trainbot/internal/core/sharedworld"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// World returns the trains and rails, for reading, until the replica is next fed. It is nil when only order is checked.
func (r *Replica) World() *sim.World {
	if r.shared != nil {
		return r.shared.World()
	}
	return r.own
}

func (r *Replica) hasWorld() bool { return r.shared != nil || r.own != nil }

func (r *Replica) loadWorld(rails *sim.Graph, trains *protocol.TrainFullSnapshot) (err error) {
	if run := r.options.Shared; run.ShareWorlds {
		r.shared, err = run.worlds.Load(r.options.Data, rails, trains)
	} else {
		r.own, err = sim.NewWorld(r.options.Data, rails, trains.Snapshots)
	}
	return err
}

func (r *Replica) mutate(event protocol.Ordered) (moved bool, err error) {
	if r.shared != nil {
		r.shared, moved, err = r.shared.Apply(event)
	} else if r.own != nil {
		moved, err = sharedworld.Apply(r.own, event)
	}
	return moved, err
}

func (r *Replica) hashes() (trains, rails uint32) {
	if r.shared != nil {
		return r.shared.Hashes(r.scheme)
	}
	return r.own.TrainsHash(r.scheme), r.own.Rails().Hash(r.scheme)
}

// mergeWorld is for a world that has just passed the server's hashes.
func (r *Replica) mergeWorld() {
	if r.shared != nil {
		r.shared = r.shared.Merge(r.Applied().Tick(), r.scheme)
	}
}

// saveWorld gives a checkpoint a world that later events do not change. It reuses the memory of the one before.
func (r *Replica) saveWorld(c *Checkpoint) {
	if r.own == nil {
		c.world = r.World()
		return
	}
	if c.world == nil {
		c.world = new(sim.World)
	}
	r.own.CopyTo(c.world)
}
