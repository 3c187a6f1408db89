package action

import (
	"errors"
	"fmt"
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
)

// Outcome is what became of an action.
type Outcome int

// The outcomes.
const (
	// Impossible is an action of which nothing was sent, as when its car is not there.
	Impossible Outcome = iota
	// Unanswered is one that the server may have got, but gave no proper answer to.
	Unanswered
	Taken
	Refused
)

// Result is an action's outcome, and what it made or fetched if it was taken.
type Result struct {
	Outcome Outcome
	// Train is the one that got the car of a Place or an Attach, and Node the back node of a Pier.
	Train     protocol.GUID
	Node      int
	Timetable protocol.Timetable
}

func outcomeOf(err error, sent bool) Outcome {
	_, refused := AsRefusal(err)
	switch {
	case err == nil:
		return Taken
	case errors.Is(err, protocol.ErrNotRiding) && !sent:
		return Impossible
	case refused:
		return Refused
	case sent, errors.Is(err, client.ErrNotJoined):
		return Unanswered
	}
	return Impossible
}

// Refusal is the server's no, by the words that a scenario uses for it.
type Refusal string

func (r Refusal) Error() string { return "refused: " + string(r) }

// The refusals that have no reason code.
const (
	ErrStayedOff  Refusal = "stayed off"
	ErrNotRemoved Refusal = "not removed"
	ErrNotPlaced  Refusal = "not placed"
	ErrLocked     Refusal = "locked"
	ErrItemsShort Refusal = "items short"
	ErrNoReason   Refusal = "no reason given"
)

// reasonCode is any of protocol's. Its Reason is empty if the code is not known.
type reasonCode interface {
	error
	Reason() string
}

// AsRefusal reports whether an error is a refusal, and which.
func AsRefusal(err error) (Refusal, bool) {
	if refusal, is := errors.AsType[Refusal](err); is {
		return refusal, true
	}
	code, is := errors.AsType[reasonCode](err)
	switch {
	case !is:
		return ErrNoReason, errors.Is(err, protocol.ErrRefused)
	case code.Reason() == "":
		return Refusal(fmt.Sprintf("code %d", code)), true
	}
	return Refusal(code.Reason()), true
}

// Refusals lists the names of all refusals.
func Refusals() []string {
	names := []string{string(ErrStayedOff), string(ErrNotRemoved), string(ErrNotPlaced), string(ErrNoReason)}
	for n := range int32(protocol.ErrRailOther) + 1 {
		for _, code := range []reasonCode{
			protocol.RideError(n), protocol.ScheduleError(n), protocol.PlaceError(n), protocol.AttachError(n),
			protocol.RailEditError(n), protocol.RemoveCarError(n), protocol.RemoveBlockError(n),
		} {
			if code.Reason() != "" {
				names = append(names, code.Reason())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
