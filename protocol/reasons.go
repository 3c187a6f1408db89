package protocol

import (
	"cmp"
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

// A Rejection has no Reason, since it ends a join and not just a request.
func (e Rejection) Error() string { return Code[Handshake](e).Error() }

// RideError is why a Ride was refused.
type RideError = Code[Ride]

// The values of RideError.
const (
	ErrNoSeat RideError = iota + 1
	ErrCarNotFound
	ErrAlreadyRiding
	ErrNotRiding
	ErrInvalidPlayer
)

// ScheduleError is why a timetable request was refused.
type ScheduleError = Code[EditSchedule]

// The values of ScheduleError.
const (
	ErrScheduleNoTrain ScheduleError = iota + 1
	ErrScheduleNoBlock
	ErrScheduleNotStation
	ErrScheduleBadRequest
	ErrScheduleBadSide
)

// PlaceError is why a PlaceCar was refused.
type PlaceError = Code[PlaceCar]

// The values of PlaceError.
const (
	ErrPlaceBadRequest PlaceError = iota + 1
	ErrPlaceNoRail
	ErrPlaceUnknownCarType
	ErrPlaceBadPosition
	ErrPlaceLocked
	ErrPlaceItemsShort
)

// AttachError is why an AttachCar was refused.
type AttachError = Code[AttachCar]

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

// RemoveCarError is why a RemoveCar was refused.
type RemoveCarError = Code[RemoveCar]

// The values of RemoveCarError.
const (
	ErrRemoveNoTrain RemoveCarError = iota + 1
	ErrRemoveNoCar
	ErrRemoveInventoryFull
)

// RailEditError is why an EditRail was refused.
type RailEditError = Code[EditRail]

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

// RemoveBlockError is why a RemoveBlock was refused.
type RemoveBlockError = Code[RemoveBlock]

// The values of RemoveBlockError.
const (
	ErrBlockTrainOnIt RemoveBlockError = iota + 1
	ErrBlockOther
)

// ErrRefused is a refusal for which the game gives no reason, as of a ConnectWithPier or a CompleteResearch.
var ErrRefused = errors.New("refused: no reason given")

// Code is why a request of some type was refused. Zero means success.
type Code[R any] int32

// codeWords has, for each type of code, a word for its request and then the name of each code from 1.
var codeWords = map[error][]string{
	Code[Handshake](0): {
		"handshake", "the identity has the wrong form", "the identity is already connected", "the socket closed",
		"this connection has already joined",
	},
	RideError(0):     {"ride", "no seat", "car not found", "already riding", "not riding", "invalid player"},
	ScheduleError(0): {"timetable", "no train", "no block", "not a station", "bad request", "bad side"},
	PlaceError(0): {
		"place", "bad request", "no such rail", "unknown car type", "bad position", "locked", "items short",
	},
	AttachError(0): {
		"attach", "bad request", "no such rail", "unknown car type", "bad position", "no train", "locked",
		"items short",
	},
	RemoveCarError(0): {"remove", "no train", "no car", "inventory full"},
	RailEditError(0): {
		"rail edit", "bad node", "train on it", "inside a station", "bad mode", "items short", "inventory full",
		"too long", "locked", "other",
	},
	RemoveBlockError(0): {"block removal", "train on it", "other"},
}

// Reason names the code, or is empty if it is not known.
func (e Code[R]) Reason() string {
	if words := codeWords[Code[R](0)]; e > 0 && int(e) < len(words) {
		return words[e]
	}
	return ""
}

func (e Code[R]) Error() string {
	return codeWords[Code[R](0)][0] + " refused: " + cmp.Or(e.Reason(), fmt.Sprint("code ", int32(e)))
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
