package protocol

// DummyHash stands in a bundle for a tick that the server did not hash.
const DummyHash uint32 = 0xFFFFFFFF

// NoNode is the ApproachingNodeIdDiff of a train whose target did not change.
const NoNode int32 = -1

// TickDiffBundle is sent every tick. It holds two entries of the stream: the hash of tick ServerTick-1, and the
// diffs that start tick ServerTick.
type TickDiffBundle struct {
	ServerTick         uint32
	HashTickSequenceID uint32 `json:"HashTickSequenceId"`
	DiffTickSequenceID uint32 `json:"DiffTickSequenceId"`
	UnitsHash          uint32
	RailGraphHash      uint32
	Diffs              []Diff
	// The last two hashes are nil from a server without belts or fluids.
	BeltTransportHash *uint32 `json:",omitempty"`
	FluidNetworkHash  *uint32 `json:",omitempty"`
}

// Tag implements Message.
func (*TickDiffBundle) Tag() string { return "va:event:trainUnitTickDiffBundle" }

// Order returns the id of the bundle's diffs.
func (b *TickDiffBundle) Order() (tick, seq uint32) { return b.ServerTick, b.DiffTickSequenceID }

func (b *TickDiffBundle) fields(c *coder) {
	// With defaults for these keys, a cut-off bundle would read as a desync.
	c.require(6)
	c.u32("serverTick", &b.ServerTick)
	c.u32("hashTickSequenceId", &b.HashTickSequenceID)
	c.u32("diffTickSequenceId", &b.DiffTickSequenceID)
	c.u32("unitsHash", &b.UnitsHash)
	c.u32("railGraphHash", &b.RailGraphHash)
	list(c, "diffs", &b.Diffs)
	c.trailingU32("beltTransportHash", &b.BeltTransportHash)
	c.trailingU32("fluidNetworkHash", &b.FluidNetworkHash)
}

// Diff is what changed for one train before a tick's step.
type Diff struct {
	TrainID               GUID `json:"TrainUnitInstanceId"`
	MasconLevelDiff       int32
	IsNowDockingSpeedZero bool
	// ApproachingNodeID is the train's new target, or NoNode.
	ApproachingNodeID              int32 `json:"ApproachingNodeIdDiff"`
	IsReversedThisTick             bool
	ManualBranchSelectionIndexDiff int32
}

func (d *Diff) fields(c *coder) {
	c.guid("trainUnitInstanceId", &d.TrainID)
	c.i32("masconLevelDiff", &d.MasconLevelDiff)
	c.flag("isNowDockingSpeedZero", &d.IsNowDockingSpeedZero)
	c.i32("approachingNodeIdDiff", &d.ApproachingNodeID)
	c.flag("isReversedThisTick", &d.IsReversedThisTick)
	c.i32("manualBranchSelectionIndexDiff", &d.ManualBranchSelectionIndexDiff)
}

// TrainSnapshot creates, replaces or deletes one train.
type TrainSnapshot struct {
	TrainID        GUID `json:"TrainUnitInstanceId"`
	IsDeleted      bool
	Snapshot       *Train
	ServerTick     uint32
	TickSequenceID uint32 `json:"TickSequenceId"`
}

// Tag implements Message.
func (*TrainSnapshot) Tag() string { return "va:event:trainUnitSnapshot" }

// Order implements Ordered.
func (s *TrainSnapshot) Order() (tick, seq uint32) { return s.ServerTick, s.TickSequenceID }

// Subject returns the train that the event acts on. For an upsert the game goes by the id inside the snapshot.
func (s *TrainSnapshot) Subject() GUID {
	if !s.IsDeleted && s.Snapshot != nil {
		return s.Snapshot.Simulation.TrainID
	}
	return s.TrainID
}

func (s *TrainSnapshot) fields(c *coder) {
	c.guid("trainUnitInstanceId", &s.TrainID)
	c.flag("isDeleted", &s.IsDeleted)
	optional(c, "snapshot", &s.Snapshot)
	c.u32("serverTick", &s.ServerTick)
	c.u32("tickSequenceId", &s.TickSequenceID)
}

// TrainFullSnapshot holds every train as of a watermark: the last id that the server had issued.
type TrainFullSnapshot struct {
	Snapshots               []Train
	ServerTick              uint32
	UnitsHash               uint32
	WatermarkTickSequenceID uint32 `json:"WatermarkTickSequenceId"`
}

// Tag implements Message.
func (*TrainFullSnapshot) Tag() string { return "va:event:trainUnitFullSnapshot" }

func (s *TrainFullSnapshot) fields(c *coder) {
	c.require(3)
	list(c, "snapshots", &s.Snapshots)
	c.u32("serverTick", &s.ServerTick)
	c.u32("unitsHash", &s.UnitsHash)
	c.u32("watermarkTickSequenceId", &s.WatermarkTickSequenceID)
}

// Train is the hashed state of one train.
type Train struct {
	Simulation   Simulation
	RailPosition *RailPosition
}

func (t *Train) fields(c *coder) {
	c.object("simulation", &t.Simulation)
	optional(c, "railPosition", &t.RailPosition)
}

// Simulation is a train's motion and composition.
type Simulation struct {
	TrainID                    GUID `json:"TrainUnitInstanceId"`
	CurrentSpeed               float64
	AccumulatedDistance        float64
	MasconLevel                int32
	Cars                       []Car
	ManualBranchSelectionIndex int32
}

func (s *Simulation) fields(c *coder) {
	c.guid("trainUnitInstanceId", &s.TrainID)
	c.f64("currentSpeed", &s.CurrentSpeed)
	c.f64("accumulatedDistance", &s.AccumulatedDistance)
	c.i32("masconLevel", &s.MasconLevel)
	list(c, "cars", &s.Cars)
	c.i32("manualBranchSelectionIndex", &s.ManualBranchSelectionIndex)
}

// Car is one car of a train. Weight includes its cargo.
type Car struct {
	ID              CarID `json:"TrainCarInstanceId"`
	IsFacingForward bool
	TypeID          GUID `json:"TrainCarMasterId"`
	Weight          int32
}

func (car *Car) fields(c *coder) {
	c.i64("trainCarInstanceId", (*int64)(&car.ID))
	c.flag("isFacingForward", &car.IsFacingForward)
	c.guid("trainCarMasterId", &car.TypeID)
	c.i32("weight", &car.Weight)
}

// RailPosition is where a train lies: its nodes head first, and the distance from its nose to the first of them.
// Lengths are in units of 1/1024 m.
type RailPosition struct {
	TrainLength        int32
	DistanceToNextNode int32
	RailNodes          []Dest
}

func (p *RailPosition) fields(c *coder) {
	c.i32("trainLength", &p.TrainLength)
	c.i32("distanceToNextNode", &p.DistanceToNextNode)
	list(c, "railNodes", &p.RailNodes)
}
