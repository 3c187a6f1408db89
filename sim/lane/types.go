// Package lane says where a bogie is on the track (TrainBogieLane) and what state a route is in (PathOwner), and
// gives both a binary form: little-endian, with no padding. The types follow those of Cities: Skylines II; the
// layouts were not checked against a real save.
package lane

import (
	"fmt"
	"strings"
)

// Entity is an index into a table of lanes.
type Entity int32

// Null is the Entity that refers to nothing. Zero is a valid index.
const Null Entity = -1

// Float2 is a stretch of a lane, from X to Y. Both run from 0 to 1.
type Float2 struct{ X, Y float32 }

// Float4 is a curve position, each part from 0 to 1 along a lane: X where the stretch was entered, Y where the
// bogie is, Z a look-ahead, W where the stretch ends.
type Float4 struct{ X, Y, Z, W float32 }

// TrainBogieCache is a bogie's lane and stretch, without its place on it.
type TrainBogieCache struct {
	Lane          Entity
	CurvePosition Float2
	LaneFlags     TrainLaneFlags
}

// TrainNavigationLane is a stretch that a train is about to run over.
type TrainNavigationLane struct {
	Lane          Entity
	CurvePosition Float2
	Flags         TrainLaneFlags
}

// PathElement is one stretch of a path.
type PathElement struct {
	Target      Entity
	TargetDelta Float2
}

// TrainLaneFlags describes a lane. Unknown bits are kept.
type TrainLaneFlags uint32

// The lane flags.
const (
	LaneEndOfPath TrainLaneFlags = 1 << iota
	LaneEndReached
	LaneReturn
	LanePushBlockers
	LaneResetSpeed
	LaneHighBeams
	LaneObsolete
	LaneReserved
	LaneTurnLeft
	LaneTurnRight
	LaneBlockReserve
	LaneParkingSpace
	_
	_
	LaneKeepClear
	LaneTryReserve
	LaneConnection
	LaneExclusive
	LaneFullReserve
)

// PathFlags is the state of a path. Unknown bits are kept.
type PathFlags uint16

// None is a path that is in use and up to date.
const None PathFlags = 0

// The path flags.
const (
	Pending PathFlags = 1 << iota
	Failed
	Obsolete
	Scheduled
	Append
	Updated
	Stuck
	WantsEvent
	AddDestination
	Debug
	Divert
	DivertObsolete
	CachedObsolete
)

var pathFlagNames = strings.Fields(`Pending Failed Obsolete Scheduled Append Updated Stuck WantsEvent AddDestination
	Debug Divert DivertObsolete CachedObsolete`)

// Has reports whether any of the given flags is set.
func (f PathFlags) Has(flags PathFlags) bool { return f&flags != 0 }

func (f PathFlags) String() string {
	if f == None {
		return "None"
	}
	var names []string
	for bit, name := range pathFlagNames {
		if f.Has(1 << bit) {
			names = append(names, name)
		}
	}
	if unknown := f &^ (CachedObsolete<<1 - 1); unknown != 0 {
		names = append(names, fmt.Sprintf("%#x", uint16(unknown)))
	}
	return strings.Join(names, "|")
}
