package protocol

import (
	"errors"
	"fmt"
)

// Rejection is why a handshake was turned down. Zero means accepted.
type Rejection int32

// The values of Rejection.
const (
	ErrBadIdentity Rejection = iota + 1
	ErrIdentityInUse
	ErrHandshakeCutOff
	ErrAlreadyJoined
)

func (e Rejection) Error() string {
	return refused("handshake", e, reason(e, "the identity has the wrong form", "the identity is already connected",
		"the socket closed", "this connection has already joined"))
}

// RideError is why a Ride was refused. Zero means success.
type RideError int32

// The values of RideError.
const (
	ErrNoSeat RideError = iota + 1
	ErrCarNotFound
	ErrAlreadyRiding
	ErrNotRiding
	ErrInvalidPlayer
)

func (e RideError) Error() string { return refused("ride", e, e.Reason()) }

// Reason names the code, or is empty if it is not known.
func (e RideError) Reason() string {
	return reason(e, "no seat", "car not found", "already riding", "not riding", "invalid player")
}

// ScheduleError is why a timetable request was refused.
type ScheduleError int32

// The values of ScheduleError.
const (
	ErrScheduleNoTrain ScheduleError = iota + 1
	ErrScheduleNoBlock
	ErrScheduleNotStation
	ErrScheduleBadRequest
	ErrScheduleBadSide
)

func (e ScheduleError) Error() string { return refused("timetable", e, e.Reason()) }

// Reason names the code, or is empty if it is not known.
func (e ScheduleError) Reason() string {
	return reason(e, "no train", "no block", "not a station", "bad request", "bad side")
}

// PlaceError is why a PlaceCar was refused.
type PlaceError int32

// The values of PlaceError.
const (
	ErrPlaceBadRequest PlaceError = iota + 1
	ErrPlaceNoRail
	ErrPlaceUnknownCarType
	ErrPlaceBadPosition
	ErrPlaceLocked
	ErrPlaceItemsShort
)

func (e PlaceError) Error() string { return refused("place", e, e.Reason()) }

// Reason names the code, or is empty if it is not known.
func (e PlaceError) Reason() string {
	return reason(e,
		"bad request", "no such rail", "unknown car type", "bad position", "locked", "items short")
}

// AttachError is why an AttachCar was refused.
type AttachError int32

// The values of AttachError.
const (
	ErrAttachBadRequest AttachError = iota + 1
	ErrAttachNoRail
	ErrAttachUnknownCarType
	ErrAttachBadPosition
	ErrAttachNoTrain
	ErrAttachLocked
	ErrAttachItemsShort
)

func (e AttachError) Error() string { return refused("attach", e, e.Reason()) }

// Reason names the code, or is empty if it is not known.
func (e AttachError) Reason() string {
	return reason(e,
		"bad request", "no such rail", "unknown car type", "bad position", "no train", "locked", "items short")
}

// RemoveCarError is why a RemoveCar was refused.
type RemoveCarError int32

// The values of RemoveCarError.
const (
	ErrRemoveNoTrain RemoveCarError = iota + 1
	ErrRemoveNoCar
	ErrRemoveInventoryFull
)

func (e RemoveCarError) Error() string { return refused("remove", e, e.Reason()) }

// Reason names the code, or is empty if it is not known.
func (e RemoveCarError) Reason() string {
	return reason(e, "no train", "no car", "inventory full")
}

// RailEditError is why an EditRail was refused.
type RailEditError int32

// The values of RailEditError.
const (
	ErrRailBadNode RailEditError = iota + 1
	ErrRailTrainOnIt
	ErrRailInsideStation
	ErrRailBadMode
	ErrRailItemsShort
	ErrRailInventoryFull
	ErrRailTooLong
	ErrRailLocked
	ErrRailOther
)

func (e RailEditError) Error() string { return refused("rail edit", e, e.Reason()) }

// Reason names the code, or is empty if it is not known.
func (e RailEditError) Reason() string {
	return reason(e, "bad node", "train on it", "inside a station", "bad mode",
		"items short", "inventory full", "too long", "locked", "other")
}

// RemoveBlockError is why a RemoveBlock was refused.
type RemoveBlockError int32

// The values of RemoveBlockError.
const (
	ErrBlockTrainOnIt RemoveBlockError = iota + 1
	ErrBlockOther
)

func (e RemoveBlockError) Error() string { return refused("block removal", e, e.Reason()) }

// Reason names the code, or is empty if it is not known.
func (e RemoveBlockError) Reason() string {
	return reason(e, "train on it", "other")
}

// ErrRefused is a refusal for which the game gives no reason, as of a ConnectWithPier or a CompleteResearch.
var ErrRefused = errors.New("refused: no reason given")

func reason[Code ~int32](code Code, names ...string) string {
	if code < 1 || int(code) > len(names) {
		return ""
	}
	return names[code-1]
}

func refused[Code ~int32](request string, code Code, reason string) string {
	if reason == "" {
		return fmt.Sprintf("%s refused: code %d", request, int32(code))
	}
	return request + " refused: " + reason
}

// Refusal returns the reason code of a reply as an error, or nil if the reply reports success.
func Refusal(reply Message) error {
	switch r := reply.(type) {
	case *HandshakeReply:
		return unless(r.Rejection == 0, r.Rejection)
	case *RideReply:
		return unless(r.Result == 0, r.Result)
	case *ScheduleReply:
		return unless(r.OK, r.Reason)
	case *TimetableReply:
		return unless(r.Found && r.Timetable != nil, ErrScheduleNoTrain)
	case *PlaceReply:
		return unless(r.OK, r.Reason)
	case *AttachReply:
		return unless(r.OK, r.Reason)
	case *RemoveCarReply:
		return unless(r.OK, r.Reason)
	case *RemoveBlockReply:
		return unless(r.OK, r.Reason)
	case *PierReply:
		return unless(r.OK, ErrRefused)
	case *ResearchReply:
		return unless(r.OK, ErrRefused)
	case *RailEditReply:
		return unless(r.OK, r.Reason)
	}
	return nil
}

func unless(ok bool, err error) error {
	if ok {
		return nil
	}
	return err
}
