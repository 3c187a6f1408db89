package reconcile

import (
	"cmp"
	"errors"
	"slices"

	"example.com/trainbot/internal/core/sharedworld"
	"example.com/trainbot/protocol"
)

const (
	checkpointTicks = 100
	// A message weighs this much plus one for each diff, car and node in it, which tracks its memory.
	messageWeight    = 16
	checkpointWeight = 1 << 20
	maxHeldWeight    = 4 * checkpointWeight
	maxSeatChanges   = 8
)

var errHistoryFull = errors.New("more is held back than the buffer's limit allows")

// history is the recorder: two checkpoints and the messages since the older. It points at shared messages, and
// reuses its memory, so in steady running it allocates nothing.
type history struct {
	// The messages since newer, and those between the two checkpoints.
	recent, earlier messageList
	// carried weighs the messages that were pending at newer, and added those since.
	carried, added int
	newerGood      uint32 // the last good tick at newer

	// join stands in for a checkpoint when the snapshot itself was at fault.
	join         *Snapshot
	older, newer *Checkpoint

	// seats are the latest few. They stay out of the lists, which replicas share. last is the newest of those.
	seats []seatChange
	last  protocol.Message
}

// seatChange has no id, so its place in the stream is the message that came before it.
type seatChange struct{ event, after protocol.Message }

func (h *history) addSeat(event *protocol.RidingState) {
	if len(h.seats) == maxSeatChanges {
		h.seats = slices.Delete(h.seats, 0, 1)
	}
	h.seats = append(h.seats, seatChange{event, h.last})
}

// messageList is the replica's own slice, or under Shared.ShareWorlds a log that it has in common with others.
type messageList struct {
	log *sharedworld.Log
	own []protocol.Message
}

func (l *messageList) add(message protocol.Message) {
	if l.log != nil {
		l.log = l.log.Append(message)
	} else {
		l.own = append(l.own, message)
	}
}

// emptyList reuses the memory of a list that has served its time.
func (r *Replica) emptyList(old messageList) messageList {
	if run := r.options.Shared; run != nil && run.ShareWorlds {
		return messageList{log: run.worlds.EmptyLog(r.Applied().Tick())}
	}
	clear(old.own)
	return messageList{own: slices.Grow(old.own[:0], checkpointTicks+16)}
}

func weigh(message protocol.Message) int {
	switch m := message.(type) {
	case *protocol.TickDiffBundle:
		return messageWeight + len(m.Diffs)
	case *protocol.TrainSnapshot:
		if m.Snapshot != nil && m.Snapshot.RailPosition != nil {
			return messageWeight + len(m.Snapshot.Simulation.Cars) + len(m.Snapshot.RailPosition.RailNodes)
		} else if m.Snapshot != nil {
			return messageWeight + len(m.Snapshot.Simulation.Cars)
		}
	}
	return messageWeight
}

func (h *history) full() bool { return h.carried+h.added > maxHeldWeight }

func (h *history) add(message protocol.Message) error {
	if !h.full() {
		h.recent.add(message)
		h.last = message
		h.added += weigh(message)
	}
	if h.full() {
		return errHistoryFull
	}
	return nil
}

// due picks the same ticks for every replica, whenever it joined, so that their checkpoints can hold one shared world.
func (h *history) due(lastGood uint32) bool {
	return lastGood/checkpointTicks != h.newerGood/checkpointTicks || h.added > checkpointWeight
}

func (r *Replica) rotateHistory() {
	h := &r.history
	if h.older == nil {
		h.older = new(Checkpoint)
	}
	r.capture(h.older)
	h.join, h.older, h.newer = nil, h.newer, h.older
	h.earlier, h.recent = h.recent, r.emptyList(h.earlier)
	h.newerGood, h.carried, h.added = r.at.LastGood, 0, 0
	for _, event := range h.newer.pending {
		h.carried += weigh(event)
	}
}

// evidence returns a copy that later messages do not change.
func (r *Replica) evidence(reference *Snapshot) *Evidence {
	h := &r.history
	messages := slices.Concat(h.earlier.log.Messages(), h.earlier.own, h.recent.log.Messages(), h.recent.own)
	for _, seat := range slices.Backward(h.seats) {
		if at := slices.Index(messages, seat.after); at >= 0 {
			messages = slices.Insert(messages, at+1, seat.event)
		}
	}
	e := &Evidence{Join: h.join, Messages: messages, Reference: reference, Data: r.options.Data}
	if oldest := cmp.Or(h.older, h.newer); oldest != nil {
		e.Checkpoint = oldest.clone()
	}
	return e
}
