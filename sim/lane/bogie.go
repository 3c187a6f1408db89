package lane

import (
	"encoding/binary"
	"fmt"
)

// Version is the version of the data that a reader is given.
type Version int64

// TramNavigationImprovement is the first version whose bogies have four floats.
const TramNavigationImprovement Version = 40533500693137151

// TrainBogieLane is where one bogie is: a lane, and a position along it.
type TrainBogieLane struct {
	Lane          Entity
	CurvePosition Float4
	LaneFlags     TrainLaneFlags
}

// NewTrainBogieLane makes a bogie from all its parts.
func NewTrainBogieLane(lane Entity, curvePosition Float4, flags TrainLaneFlags) TrainBogieLane {
	return TrainBogieLane{lane, curvePosition, flags}
}

// BogieAt makes a bogie whose whole curve position is one point, with no flags.
func BogieAt(lane Entity, position float32) TrainBogieLane {
	return NewTrainBogieLane(lane, Float4{position, position, position, position}, 0)
}

// BogieFromCache makes a bogie at the start of a cached stretch (swizzle xxxy).
func BogieFromCache(cache TrainBogieCache) TrainBogieLane {
	p := cache.CurvePosition
	return NewTrainBogieLane(cache.Lane, Float4{p.X, p.X, p.X, p.Y}, cache.LaneFlags)
}

// BogieFromNavigationLane makes a bogie at the start of a navigation lane (swizzle xxxy).
func BogieFromNavigationLane(nav TrainNavigationLane) TrainBogieLane {
	return BogieFromCache(TrainBogieCache{nav.Lane, nav.CurvePosition, nav.Flags})
}

// BogieFromPathElement makes a bogie at the start of a path element (swizzle xxxx), with no flags.
func BogieFromPathElement(element PathElement) TrainBogieLane {
	return BogieAt(element.Target, element.TargetDelta.X)
}

// Cache returns the bogie's lane, flags and stretch (swizzle xw).
func (b TrainBogieLane) Cache() TrainBogieCache {
	return TrainBogieCache{b.Lane, Float2{b.CurvePosition.X, b.CurvePosition.W}, b.LaneFlags}
}

// MarshalBinary writes the newest layout, 24 bytes.
func (b TrainBogieLane) MarshalBinary() ([]byte, error) {
	return binary.Append(nil, binary.LittleEndian, b)
}

// UnmarshalBinary reads the newest layout.
func (b *TrainBogieLane) UnmarshalBinary(data []byte) error {
	return b.UnmarshalVersion(data, TramNavigationImprovement)
}

// UnmarshalVersion reads the layout of a version. Before TramNavigationImprovement it is 20 bytes, with three
// floats that are read as xyyz.
func (b *TrainBogieLane) UnmarshalVersion(data []byte, version Version) error {
	if version >= TramNavigationImprovement {
		return decodeExactly("TrainBogieLane", data, b)
	}
	var old struct {
		Lane    Entity
		X, Y, Z float32
		Flags   TrainLaneFlags
	}
	if err := decodeExactly("three-float TrainBogieLane", data, &old); err != nil {
		return err
	}
	*b = NewTrainBogieLane(old.Lane, Float4{old.X, old.Y, old.Y, old.Z}, old.Flags)
	return nil
}

func decodeExactly[T any](name string, data []byte, into *T) error {
	if want := binary.Size(into); len(data) != want {
		return fmt.Errorf("a %s is %d bytes, not %d", name, want, len(data))
	}
	_, err := binary.Decode(data, binary.LittleEndian, into)
	return err
}
