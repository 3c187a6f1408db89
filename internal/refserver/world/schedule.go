package world

import (
	"math"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	maxStops = 256
	// The reference server has no cargo: a train is always empty, and counts as full after this many ticks.
	loadingTicks = 100
)

// schedule is a train's timetable and how far it has come with it.
type schedule struct {
	Auto, Docked bool
	stops        []protocol.Stop
	current      int
	waited       int32
	// Stop is the node that the train is heading for. It is nil until the next tick has planned the way.
	Stop      *sim.Node
	Remaining int64
}

func (w *World) pathFrom(position *sim.Position, to *sim.Node) []*sim.Node {
	path, _ := w.Rails.Path(position.Nodes[0], to) // a search that gives up has found no way
	return path
}

// wayToStop returns the path to the current stop, and whether a train at rest has to turn round to take it.
func (w *World) wayToStop(t *Train) (path []*sim.Node, turn bool) {
	if len(t.stops) == 0 {
		return nil, false
	}
	stop := w.Rails.FindStop(t.stops[t.current])
	if stop == nil {
		return nil, false // a player has removed the station
	}
	path = w.pathFrom(&t.Position, stop)
	if path != nil || t.Speed != 0 {
		return path, false
	}
	turned := t.Position.Clone()
	if turned.Reverse(w.Rails) != nil {
		return nil, false
	}
	return w.pathFrom(&turned, stop), true
}

func (t *Train) mayDepart() bool {
	switch stop := t.stops[t.current]; stop.Departure {
	case protocol.DepartAfterWait:
		return t.waited >= stop.WaitTicks
	case protocol.DepartWhenFull:
		return t.waited >= loadingTicks
	default:
		return true
	}
}

// driveBySchedule sets the lever, and reports whether the train takes a step this tick.
func (w *World) driveBySchedule(t *Train, move *trainMove) bool {
	if t.Docked {
		t.Mascon, t.waited = 0, t.waited+1
		if t.mayDepart() {
			t.Docked, t.Stop, t.current = false, nil, (t.current+1)%len(t.stops)
		}
		return false
	}
	if t.Stop == nil {
		path, turn := w.wayToStop(t)
		if path == nil || (turn && !w.Reverse(t)) {
			t.abandonTimetable(move)
			return false
		}
		move.diff.IsReversedThisTick = turn
		t.Stop, t.Remaining = path[len(path)-1], int64(t.Position.DistanceToNext)+w.Rails.Length(path)
	}
	t.Mascon = w.leverToStop(t)
	return true
}

// abandonTimetable takes a train that has no way to its stop off auto-run.
func (t *Train) abandonTimetable(move *trainMove) {
	t.Auto, t.Mascon, t.Accumulated = false, 0, 0
	move.needsSnapshot = true
}

// leverToStop follows the braking curve that ends at the stop.
func (w *World) leverToStop(t *Train) int32 {
	const creep, brakeShare = sim.UnitsPerMetre / 6.0, 7.0 / 8
	brake, full := w.Data.Brake(), float64(w.Data.MasconMax())
	metres := float64(max(1, float32(creep)+float32(t.Remaining))) / sim.UnitsPerMetre
	limit := math.Sqrt(2 * (brake*brakeShare + t.Body.Resistance(t.Speed)) * metres)
	switch wanted := (limit - t.Speed) / sim.TickSeconds; {
	case wanted < 0:
		return -int32(math.RoundToEven(full * min(-wanted/brake, 1)))
	case t.Body.Power() > 0:
		return int32(math.RoundToEven(full * min(wanted/t.Body.Power(), 1)))
	}
	return 0
}

// SetAuto switches auto-run. It stays off if there is no way to the stop.
func (w *World) SetAuto(t *Train, on bool) {
	if on && t.Auto {
		return
	}
	t.Auto, t.Stop = false, nil
	if on {
		path, _ := w.wayToStop(t)
		t.Auto, t.Docked = path != nil, false
	}
}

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
			w.SetAuto(t, wasAuto)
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
		case !w.blocks[stop.Station]:
			return protocol.ErrScheduleNoBlock
		case !w.stations[stop.Station]:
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
	return &protocol.TimetableReply{Found: true, Timetable: timetable}
}

// command runs the console command that is about trains. They need no fuel here.
func (w *World) command(text string) {
	on := text == "trainAutoRun on"
	if !on && text != "trainAutoRun off" {
		return
	}
	for _, t := range w.Trains {
		was := t.Auto
		w.SetAuto(t, on)
		if t.Auto != was {
			w.Announce(t)
		}
	}
}
