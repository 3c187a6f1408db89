package world

import (
	"strings"

	"example.com/trainbot/protocol"
)

// Serve carries out a joined player's request, and returns its reply if it has one.
func (w *World) Serve(p *Client, request protocol.Request) protocol.Message {
	for h := range w.Stream.dueHooks() {
		if h.BeforeRequest == nil {
			continue
		}
		if after := h.BeforeRequest(p, request); after != nil {
			defer after()
		}
	}
	if reply := w.serveTrainRequest(p, request); reply != nil {
		return reply
	}
	return w.serveOtherRequest(p, request)
}

// serveTrainRequest returns nil for any other request.
func (w *World) serveTrainRequest(p *Client, request protocol.Request) protocol.Message {
	switch m := request.(type) {
	case *protocol.Ride:
		return w.ride(p.Player, m)
	case *protocol.EditSchedule:
		return w.editSchedule(m)
	case *protocol.GetTimetable:
		return w.timetable(m.TrainID)
	case *protocol.PlaceCar:
		reason := w.placeCar(m)
		return &protocol.PlaceReply{OK: reason == 0, Reason: reason}
	case *protocol.AttachCar:
		reason := w.attachCar(m)
		return &protocol.AttachReply{OK: reason == 0, Reason: reason}
	case *protocol.RemoveCar:
		if w.ByCar[m.Car] == nil {
			return &protocol.RemoveCarReply{Reason: protocol.ErrRemoveNoCar}
		}
		w.Evict(m.Car)
		w.RemoveCar(m.Car)
		return &protocol.RemoveCarReply{OK: true}
	}
	return nil
}

func (w *World) serveOtherRequest(p *Client, message protocol.Request) protocol.Message {
	switch m := message.(type) {
	case *protocol.RidingInput:
		w.input(p.Player, m)
	case *protocol.EditRail:
		reason := w.editRail(p.Player, m)
		p.denyRailEdit(reason)
		return &protocol.RailEditReply{OK: reason == 0, Reason: reason, Mode: m.Mode}
	case *protocol.ConnectByDest:
		p.denyRailEdit(w.connectRails(p.Player, w.Rails.Find(m.From), w.Rails.Find(m.To), m.Tool))
	case *protocol.MovePlayer:
		p.Player.Position = m.Position
	case *protocol.SendCommand:
		w.command(m.Text)
		w.economy.command(m.Text, len(w.byIdentity))
	case *protocol.PlaceBlocks:
		w.placeBlocks(p, m.Placements)
	case *protocol.ConnectWithPier:
		return w.connectWithPier(p, m)
	case *protocol.RemoveBlock:
		reason := w.removeBlock(m.Position)
		return &protocol.RemoveBlockReply{OK: reason == 0, Reason: reason}
	case *protocol.CompleteResearch:
		return w.economy.research(p.Player.ID, m.Research)
	default:
		return w.answerQuery(p.Player.ID, message)
	}
	return nil
}

func (p *Client) denyRailEdit(reason protocol.RailEditError) {
	if reason == 0 {
		return
	}
	id := "denied.railEdit."
	for word := range strings.FieldsSeq(reason.Reason()) {
		id += strings.ToUpper(word[:1]) + word[1:]
	}
	p.deny(id)
}

func (p *Client) deny(id string) {
	const denied = 1
	if p.Link != nil { // a fault that acts as a player has none
		p.Send(p.Encoding().EncodeEvent(&protocol.Notification{Category: denied, MessageID: id}))
	}
}

// editsHeldTicks is how long a train's edits are held back.
const editsHeldTicks = 60

// HoldEdits keeps a train from being replaced for a while, since its snapshot would erase a difference.
func (w *World) HoldEdits(t *Train) { t.editsHeldUntil = w.Stream.Tick + editsHeldTicks }

// EditsHeld reports whether that hold still lasts.
func (w *World) EditsHeld(t *Train) bool { return t != nil && w.Stream.Tick < t.editsHeldUntil }

// MustWait reports whether a request would edit a train whose edits are held.
func (w *World) MustWait(request protocol.Request) bool {
	switch r := request.(type) {
	case *protocol.EditSchedule:
		return w.EditsHeld(w.ByID[r.TrainID])
	case *protocol.AttachCar:
		return w.EditsHeld(w.ByID[r.TrainID])
	case *protocol.RemoveCar:
		return w.EditsHeld(w.ByCar[r.Car])
	}
	return false
}
