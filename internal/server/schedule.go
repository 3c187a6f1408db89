package server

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
	auto, docked bool
	stops        []protocol.Stop
	current      int
	waited       int32
	// stop is the node that the train is heading for. It is nil until the next tick has planned the way.
	stop      *sim.Node
	remaining int64
}

func (w *world) pathFrom(position *sim.Position, to *sim.Node) []*sim.Node {
	path, _ := w.rails.Path(position.Nodes[0], to) // a search that gives up has found no way
	return path
}

// wayToStop returns the path to the current stop, and whether a train at rest has to turn round to take it.
func (w *world) wayToStop(t *train) (path []*sim.Node, turn bool) {
	if len(t.stops) == 0 {
		return nil, false
	}
	stop := w.rails.FindStop(t.stops[t.current])
	if stop == nil {
		return nil, false // a player has removed the station
	}
	if path = w.pathFrom(&t.position, stop); path != nil || t.Speed != 0 {
		return path, false
	}
	turned := t.position.Clone()
	if turned.Reverse(w.rails) != nil {
		return nil, false
	}
	return w.pathFrom(&turned, stop), true
}

func (t *train) mayDepart() bool {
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
func (w *world) driveBySchedule(t *train, j *trainMove) bool {
	if t.docked {
		if t.mascon, t.waited = 0, t.waited+1; t.mayDepart() {
			t.docked, t.stop, t.current = false, nil, (t.current+1)%len(t.stops)
		}
		return false
	}
	if t.stop == nil {
		path, turn := w.wayToStop(t)
		if path == nil || (turn && !w.reverse(t, j)) {
			t.auto, t.mascon, t.Accumulated, j.needsSnapshot = false, 0, 0, true
			return false
		}
		t.stop, t.remaining = path[len(path)-1], int64(t.position.DistanceToNext)+w.rails.Length(path)
	}
	t.mascon = w.leverToStop(t)
	return true
}

// leverToStop follows the braking curve that ends at the stop.
func (w *world) leverToStop(t *train) int32 {
	const creep, brakeShare = sim.UnitsPerMetre / 6.0, 7.0 / 8
	brake, full := w.data.Brake(), float64(w.data.MasconMax())
	metres := float64(max(1, float32(creep)+float32(t.remaining))) / sim.UnitsPerMetre
	limit := math.Sqrt(2 * (brake*brakeShare + t.body.Resistance(t.Speed)) * metres)
	switch wanted := (limit - t.Speed) / sim.TickSeconds; {
	case wanted < 0:
		return -int32(math.RoundToEven(full * min(-wanted/brake, 1)))
	case t.body.Power() > 0:
		return int32(math.RoundToEven(full * min(wanted/t.body.Power(), 1)))
	}
	return 0
}

func (w *world) setAuto(t *train, on bool) {
	if on && t.auto {
		return
	}
	if t.auto, t.stop = false, nil; on {
		path, _ := w.wayToStop(t)
		t.auto, t.docked = path != nil, false
	}
}

func (w *world) editSchedule(request *protocol.EditSchedule) *protocol.ScheduleReply {
	reply := &protocol.ScheduleReply{Operation: request.Operation}
	t := w.byID[request.TrainID]
	switch {
	case t == nil:
		reply.Reason = protocol.ErrScheduleNoTrain
	case request.Operation == protocol.SetAutoRun:
		w.setAuto(t, request.AutoRun)
	case request.Operation != protocol.ReplaceTimetable || len(request.Stops) > maxStops:
		reply.Reason = protocol.ErrScheduleBadRequest
	default:
		if reply.Reason = w.checkStops(request.Stops); reply.Reason == 0 {
			wasAuto := t.auto
			t.schedule = schedule{stops: request.Stops}
			w.setAuto(t, wasAuto)
		}
	}
	if reply.OK = reply.Reason == 0; reply.OK {
		w.announce(t)
	}
	reply.AutoRun = t != nil && t.auto
	return reply
}

func (w *world) checkStops(stops []protocol.Stop) protocol.ScheduleError {
	for _, stop := range stops {
		switch {
		case !w.blocks[stop.Station]:
			return protocol.ErrScheduleNoBlock
		case !w.stations[stop.Station]:
			return protocol.ErrScheduleNotStation
		case stop.Side != protocol.SideFront && stop.Side != protocol.SideBack:
			return protocol.ErrScheduleBadSide
		case stop.Departure < protocol.DepartWhenFull || stop.Departure > protocol.DepartAfterWait || stop.WaitTicks < 0:
			return protocol.ErrScheduleBadRequest
		}
	}
	return 0
}

func (w *world) timetable(id protocol.GUID) *protocol.TimetableReply {
	t := w.byID[id]
	if t == nil {
		return new(protocol.TimetableReply)
	}
	return &protocol.TimetableReply{Found: true, Timetable: &protocol.Timetable{TrainID: id, AutoRun: t.auto, Current: int32(t.current), Stops: t.stops}}
}

// command runs the console command that is about trains. They need no fuel here.
func (w *world) command(text string) {
	on := text == "trainAutoRun on"
	if !on && text != "trainAutoRun off" {
		return
	}
	for _, t := range w.trains {
		was := t.auto
		if w.setAuto(t, on); t.auto != was {
			w.announce(t)
		}
	}
}
