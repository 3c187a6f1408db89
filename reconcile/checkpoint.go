package reconcile

import (
	"errors"
	"slices"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
	"example.com/trainbot/sim/lane"
)

// Checkpoint is a replica's whole state at one moment: the world with its unhashed fields, the train data, the
// messages that were waiting, and the bogie lanes and path owners that were in use.
type Checkpoint struct {
	applied  buffer.TickUnifiedID
	at       progress
	scheme   sim.Scheme
	hasWorld bool
	world    sim.World
	pending  []protocol.Ordered
	lanes    []Lane
	bogies   []CarBogies
	routes   []RouteState
}

// RouteState is the owner of one train's route.
type RouteState struct {
	Train protocol.GUID
	Owner lane.PathOwner
}

// CarBogies is one car's two bogies. Their entities index Checkpoint.Lanes.
type CarBogies struct {
	Train       protocol.GUID
	Car         protocol.CarID
	Front, Rear lane.TrainBogieLane
}

// Checkpoint returns a copy of the replica's state. It fails once the replica has halted.
func (r *Replica) Checkpoint() (*Checkpoint, error) {
	if r.fault != nil {
		return nil, errors.New("a halted replica has no state worth saving")
	}
	c := new(Checkpoint)
	r.capture(c)
	return c, nil
}

func (r *Replica) capture(c *Checkpoint) {
	c.applied, c.at, c.scheme, c.hasWorld = r.Applied(), r.at, r.scheme, r.world != nil
	c.pending, c.bogies, c.routes = c.pending[:0], nil, nil
	if r.buffer.Len() > 0 {
		c.pending = r.Pending()
	}
	if c.hasWorld {
		r.world.CopyTo(&c.world)
		c.bogies = r.views.bogiesInUse(r.world)
		c.lanes = slices.Clip(r.views.lanes)
	}
	if r.options.Routes != nil {
		c.routes = r.options.Routes()
	}
}

func (c *Checkpoint) clone() *Checkpoint {
	clone := *c
	if clone.world = (sim.World{}); c.hasWorld {
		c.world.CopyTo(&clone.world)
	}
	return &clone
}

// Applied returns the last id that the checkpoint includes.
func (c *Checkpoint) Applied() buffer.TickUnifiedID { return c.applied }

// Data returns the train data that the checkpoint ran on, or nil if only order was checked.
func (c *Checkpoint) Data() *sim.TrainData { return c.world.Data() }

// Lanes returns the table that the entities of Bogies index.
func (c *Checkpoint) Lanes() []Lane { return c.lanes }

// Bogies returns the bogies of the trains whose car views had been asked for.
func (c *Checkpoint) Bogies() []CarBogies { return c.bogies }

// Routes returns the owners of the routes that had been asked for.
func (c *Checkpoint) Routes() []RouteState { return c.routes }

// Resume starts a replica at a checkpoint. As with Load, options.Data decides whether there is a world; pass
// c.Data() for the same one, or other data to try other values.
func Resume(c *Checkpoint, options Options) (*Replica, error) {
	options.Shared = SharedWithScheme(c.scheme)
	r := newReplica(c.applied, options)
	r.at, r.scheme = c.at, c.scheme
	if options.Data != nil {
		if !c.hasWorld {
			return nil, errors.New("the checkpoint has no world: only order was checked")
		}
		var err error
		if r.world, err = sim.RestoreWorld(options.Data, new(c.world.State())); err != nil {
			return nil, err
		}
		r.views.restore(c.lanes, c.bogies)
	}
	for _, event := range c.pending {
		if err := r.enqueue(event); err != nil {
			return nil, err
		}
	}
	r.rotateHistory()
	return r, nil
}
