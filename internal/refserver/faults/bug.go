package faults

import (
	"fmt"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
)

// actionBugs are the faults that only a combination of player actions sets off. They are there to test an explorer,
// so their names and help give nothing away. Each acts every time that its combination comes up.
func actionBugs() []*faultType {
	bugs := []*faultType{
		{kind: KindDiff, install: cancelTwoReversals},
		{kind: KindPhysics, install: keepSpeedWhenDrivenIntoDeadEnd},
		{kind: KindStaleSnapshot, install: joinFromCacheAfterRemoval},
		{kind: KindSilentChange, install: relayTrackUnderMovingTrain},
		{kind: KindSilentChange, install: keepRiddenPartRolling},
		{kind: KindSilentChange, install: stopAfterCommandSnapshot},
		{kind: KindIDs, install: dropOppositeAutoRun},
		{kind: KindSilentChange, install: removeSecondCarSilently},
		{kind: KindDiff, install: clampTwoBranchChoices},
		{kind: KindSilentChange, install: loadCargoOnAttach},
	}
	for i, bug := range bugs {
		bug.name, bug.group, bug.help = fmt.Sprint("bug-", i+1), actionsGroup, "a hidden bug for an explorer to find"
	}
	return bugs
}

// isMoving leaves out a train that has barely started.
func isMoving(t *world.Train) bool { return t != nil && t.Speed > 1 }

// thisTick returns a function that gives a map which is empty again in each tick.
func thisTick[K comparable, V any](f *fault) func() map[K]V {
	values, tick := map[K]V{}, f.tick()
	return func() map[K]V {
		if tick != f.tick() {
			clear(values)
			tick = f.tick()
		}
		return values
	}
}

// onRequest watches one type of request.
func onRequest[R protocol.Request](f *fault, before func(p *world.Client, request R) (after func())) {
	f.BeforeRequest = func(p *world.Client, request protocol.Request) func() {
		if r, fits := request.(R); fits {
			return before(p, r)
		}
		return nil
	}
}
