package world

import "example.com/trainbot/protocol"

func (w *World) editSchedule(request *protocol.EditSchedule) *protocol.ScheduleReply {
	reply := &protocol.ScheduleReply{Operation: request.Operation}
	t := w.ByID[request.TrainID]
	switch {
	case t == nil:
		reply.Reason = protocol.ErrScheduleNoTrain
	case request.Operation == protocol.SetAutoRun:
		w.SetAuto(t, request.AutoRun)
	case request.Operation != protocol.ReplaceTimetable || len(request.Stops) > maxStops:
		reply.Reason = protocol.ErrScheduleBadRequest
	default:
		reply.Reason = w.checkStops(request.Stops)
		if reply.Reason == 0 {
			wasAuto := t.Auto
			t.schedule = schedule{stops: request.Stops}
			if wasAuto {
				w.SetAuto(t, true)
			}
		}
	}
	reply.OK = reply.Reason == 0
	if reply.OK {
		w.Announce(t)
	}
	reply.AutoRun = t != nil && t.Auto
	return reply
}

func (w *World) checkStops(stops []protocol.Stop) protocol.ScheduleError {
	for _, stop := range stops {
		switch {
		case w.blocks[stop.Station] == nil:
			return protocol.ErrScheduleNoBlock
		case !w.isStation(stop.Station):
			return protocol.ErrScheduleNotStation
		case stop.Side != protocol.SideFront && stop.Side != protocol.SideBack:
			return protocol.ErrScheduleBadSide
		case stop.Departure < protocol.DepartWhenFull, stop.Departure > protocol.DepartAfterWait, stop.WaitTicks < 0:
			return protocol.ErrScheduleBadRequest
		}
	}
	return 0
}

func (w *World) timetable(id protocol.GUID) *protocol.TimetableReply {
	t := w.ByID[id]
	if t == nil {
		return new(protocol.TimetableReply)
	}
	timetable := &protocol.Timetable{TrainID: id, AutoRun: t.Auto, Current: int32(t.current), Stops: t.stops}
	if w.gameRules && len(t.stops) == 0 {
		timetable.Current = -1
	}
	return &protocol.TimetableReply{Found: true, Timetable: timetable}
}

// command runs the console commands that are about trains.
func (w *World) command(text string) {
	switch text {
	case protocol.FuelCommand:
		clear(w.unfuelled) // and it lasts for ever
	case "trainAutoRun on", "trainAutoRun off":
		for _, t := range w.Trains {
			w.commandAutoRun(t, text == "trainAutoRun on")
		}
	}
}

// commandAutoRun sends the snapshot that the game's command does not.
func (w *World) commandAutoRun(t *Train, on bool) {
	wasAuto, mascon, accumulated := t.Auto, t.Mascon, t.Accumulated
	turned := w.SetAuto(t, on)
	zeroed := t.Mascon != mascon || t.Accumulated != accumulated
	switch {
	case turned && w.desyncs(LateReversal, t):
		t.untold.reversed = !t.untold.reversed
	case zeroed && !on && w.desyncs(AutoRunOffCommand, t):
		t.untold.mascon -= mascon
	case turned, zeroed, t.Auto != wasAuto:
		w.Announce(t)
	}
}
