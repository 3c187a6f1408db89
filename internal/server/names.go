package server

import (
	"example.com/trainbot/internal/server/faults"
	"example.com/trainbot/internal/server/world"
)

// A user of the server needs only this package. These are the types that it shares with packages world and faults.
type (
	// WorldConfig picks a world.
	WorldConfig = world.Config
	// Layout is a world in full.
	Layout = world.Layout
	// Point is a spot of track.
	Point = world.Point
	// Track leads from one node to another.
	Track = world.Track
	// TrainPlan is a train at rest.
	TrainPlan = world.TrainPlan
	// StopPlan is a stop at a station.
	StopPlan = world.StopPlan
	// Fault is a mistake that the server makes on purpose.
	Fault = faults.Fault
	// FaultReport says what a fault did.
	FaultReport = faults.Report
)

// The limits of a world, and the kinds of cause that a fault can be.
const (
	MaxTrains        = world.MaxTrains
	MaxPresetNodes   = world.MaxPresetNodes
	MaxFactoryBlocks = world.MaxFactoryBlocks

	KindHashTiming    = faults.KindHashTiming
	KindEncoding      = faults.KindEncoding
	KindIDs           = faults.KindIDs
	KindDiff          = faults.KindDiff
	KindPhysics       = faults.KindPhysics
	KindSilentChange  = faults.KindSilentChange
	KindStaleSnapshot = faults.KindStaleSnapshot
	KindLostEvent     = faults.KindLostEvent
)

// The worlds, their data and the faults that a server can be given.
var (
	Presets      = world.Presets
	TrainData    = world.TrainData
	Master       = world.Master
	MasterFolder = world.MasterFolder
	CarTypeNamed = world.CarTypeNamed
	ParseFault   = faults.Parse
	RandomFault  = faults.Random
	FaultNames   = faults.Names
	FaultHelp    = faults.Help
)
