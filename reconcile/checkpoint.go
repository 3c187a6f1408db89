package reconcile

import (
	"errors"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
	"example.com/trainbot/sim/lane"
)

// Checkpoint is a replica's whole state at one moment: the world with its unhashed fields, the train data, the
// messages that were waiting, the bogie lanes, and the path owners that were in use.
type Checkpoint struct {
	applied buffer.TickUnifiedID
	at      progress
	scheme  sim.Scheme
	world   *sim.World // nil if only order was checked
	pending []protocol.Ordered
	// loaded is what a saved checkpoint held. Any other works its bogies out from its world.
	loaded *bogieTable
	routes []RouteState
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
	c.applied, c.at, c.scheme = r.Applied(), r.at, r.scheme
	c.pending, c.routes = r.Pending(), nil
	r.saveWorld(c)
	if r.options.Routes != nil {
		c.routes = r.options.Routes()
	}
}

func (c *Checkpoint) clone() *Checkpoint {
	clone := *c
	if c.world != nil {
		clone.world = new(sim.World)
		c.world.CopyTo(clone.world)
	}
	return &clone
}

// Applied returns the last id that the checkpoint includes.
func (c *Checkpoint) Applied() buffer.TickUnifiedID { return c.applied }

// Data returns the train data that the checkpoint ran on, or nil if only order was checked.
func (c *Checkpoint) Data() *sim.TrainData {
	if c.world == nil {
		return nil
	}
	return c.world.Data()
}

// Lanes returns the table that the entities of Bogies index.
func (c *Checkpoint) Lanes() []Lane { return c.bogieTable().lanes }

// Bogies returns the bogies of every car. A checkpoint that an earlier release saved has those of some trains only.
func (c *Checkpoint) Bogies() []CarBogies { return c.bogieTable().bogies }

// bogieTable is every car's bogies, with entities that index lanes.
type bogieTable struct {
	lanes  []Lane
	bogies []CarBogies
}

func (c *Checkpoint) bogieTable() (table bogieTable) {
	if c.loaded != nil {
		return *c.loaded
	}
	if c.world == nil {
		return table
	}
	entities := map[Lane]lane.Entity{noLane: lane.Null}
	renumber := func(b Bogie) lane.TrainBogieLane {
		if _, known := entities[b.Edge]; !known {
			entities[b.Edge], table.lanes = lane.Entity(len(table.lanes)), append(table.lanes, b.Edge)
		}
		b.Lane = entities[b.Edge]
		return b.TrainBogieLane
	}
	for train := range c.world.Trains() {
		for _, car := range carViews(c.world, train.ID) {
			table.bogies = append(table.bogies, CarBogies{train.ID, car.Car, renumber(car.Front), renumber(car.Rear)})
		}
	}
	return table
}

// Routes returns the owners of the routes that had been asked for.
func (c *Checkpoint) Routes() []RouteState { return c.routes }

// Resume starts a replica at a checkpoint. As with Load, options.Data decides whether there is a world; pass
// c.Data() for the same one, or other data to try other values.
func Resume(c *Checkpoint, options Options) (*Replica, error) {
	options.Shared = SharedWithScheme(c.scheme)
	r := newReplica(c.applied, options)
	r.at, r.scheme = c.at, c.scheme
	if options.Data != nil {
		if c.world == nil {
			return nil, errors.New("the checkpoint has no world: only order was checked")
		}
		var err error
		r.own, err = sim.RestoreWorld(options.Data, new(c.world.State()))
		if err != nil {
			return nil, err
		}
	}
	for _, event := range c.pending {
		if err := r.enqueue(event); err != nil {
			return nil, err
		}
	}
	r.rotateHistory()
	return r, nil
}
