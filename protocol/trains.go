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
	// With defaults for the keys up to here, a cut-off bundle would read as a desync.
	Diffs []Diff `wire:"required"`
	// The last two hashes are nil from a server without belts or fluids.
	BeltTransportHash *uint32 `json:",omitempty"`
	FluidNetworkHash  *uint32 `json:",omitempty"`
}

// Tag implements Message.
func (*TickDiffBundle) Tag() string { return "va:event:trainUnitTickDiffBundle" }

// Order returns the id of the bundle's diffs.
func (b *TickDiffBundle) Order() (tick, seq uint32) { return b.ServerTick, b.DiffTickSequenceID }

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

// TrainFullSnapshot holds every train as of a watermark: the last id that the server had issued.
type TrainFullSnapshot struct {
	Snapshots               []Train
	ServerTick              uint32
	UnitsHash               uint32 `wire:"required"`
	WatermarkTickSequenceID uint32 `json:"WatermarkTickSequenceId"`
}

// Tag implements Message.
func (*TrainFullSnapshot) Tag() string { return "va:event:trainUnitFullSnapshot" }

// Train is the hashed state of one train.
type Train struct {
	Simulation   Simulation
	RailPosition *RailPosition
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

// Car is one car of a train. Weight includes its cargo.
type Car struct {
	ID              CarID `json:"TrainCarInstanceId"`
	IsFacingForward bool
	TypeID          GUID `json:"TrainCarMasterId"`
	Weight          int32
}

// RailPosition is where a train lies: its nodes head first, and the distance from its nose to the first of them.
// Lengths are in units of 1/1024 m.
type RailPosition struct {
	TrainLength        int32
	DistanceToNextNode int32
	RailNodes          []Dest
}
