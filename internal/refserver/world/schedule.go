package world

import (
	"math"
	"slices"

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
	// departed is set from the tick in which the train undocks to the next.
	departed bool
	// Stop is the node that the train is heading for. It is nil until the next tick has planned the way.
	Stop      *sim.Node
	Remaining int64
}

func (w *World) pathFrom(position *sim.Position, to *sim.Node) []*sim.Node {
	path, _ := w.Rails.Path(position.Nodes[0], to) // a search that gives up has found no way
	return path
}

// wayToStop returns the path to the current stop, and whether the train has to turn round to take it. The game turns
// one at any speed.
func (w *World) wayToStop(t *Train) (path []*sim.Node, turn bool) {
	if len(t.stops) == 0 {
		return nil, false
	}
	stop := w.Rails.FindStop(t.stops[t.current])
	if stop == nil {
		return nil, false // a player has removed the station
	}
	path = w.pathFrom(&t.Position, stop)
	if path != nil || (t.Speed != 0 && !w.gameRules) {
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
	switch {
	case t.Docked:
		t.Mascon, t.waited = 0, t.waited+1
		if t.mayDepart() {
			t.Docked, t.departed, t.Stop, t.current = false, true, nil, (t.current+1)%len(t.stops)
		}
		return false
	case len(t.stops) == 0:
		w.giveUp(t, move, LastStopRemoved)
		t.Speed = 0
		return false
	case t.Stop != nil:
	case w.gameRules: // the game looks for the way only at the next node
		t.Stop, move.mayTurn, t.departed = w.Rails.FindStop(t.stops[t.current]), t.departed, false
	default:
		found, turned := w.planWay(t)
		if !found {
			w.giveUp(t, move, AutoRunGaveUp)
			return false
		}
		move.diff.IsReversedThisTick = turned
	}
	t.Mascon = w.leverToStop(t)
	return true
}

// planWay works out the distance to the current stop, and turns the train if that is the only way there.
func (w *World) planWay(t *Train) (found, turned bool) {
	path, turn := w.wayToStop(t)
	if path == nil || (turn && !w.Reverse(t)) {
		return false, false
	}
	t.Stop, t.Remaining = path[len(path)-1], int64(t.Position.DistanceToNext)+w.Rails.Length(path)
	return true, turn
}

// turnToLeave turns a train that has no way forward from its station. The game leaves the distance to go as it was,
// so a train whose nose is then between nodes crawls to the next. A preset's stations are spared that, since its
// trains are of any length.
func (w *World) turnToLeave(t *Train) bool {
	station := t.Head().Dest.BlockPosition
	if w.pathFrom(&t.Position, t.Stop) != nil || !w.Reverse(t) {
		return false
	}
	if w.generated && w.Rails.StationLength(station) == 0 {
		t.Remaining = int64(t.Position.DistanceToNext) + w.Rails.Length(w.pathFrom(&t.Position, t.Stop))
	}
	return true
}

// dock reports whether a train at its stop docks. The game wants the station free, and exactly as long as the car in
// it. A station that is a single point takes any car.
func (w *World) dock(t *Train) bool {
	if !w.gameRules {
		return true
	}
	station := t.Stop.Dest.BlockPosition
	if length := w.Rails.StationLength(station); length != 0 && length != w.lengthOf(t.Cars[:1]) {
		return false
	}
	other := w.blocks[station].lastDocked
	if other != nil && other.Docked && other.Stop.Dest.BlockPosition == station && w.ByID[other.ID] == other {
		return false
	}
	w.blocks[station].lastDocked = t
	return true
}

// dropStops takes a station that has gone out of every timetable.
func (w *World) dropStops(station protocol.BlockPosition) {
	there := func(stop protocol.Stop) bool { return stop.Station == station }
	without := func(stops []protocol.Stop) []protocol.Stop { return slices.DeleteFunc(slices.Clone(stops), there) }
	for _, t := range w.Trains {
		if !slices.ContainsFunc(t.stops, there) {
			continue
		}
		if there(t.stops[t.current]) {
			t.Docked, t.Stop = false, nil
		}
		before := without(t.stops[:t.current])
		t.stops = without(t.stops)
		t.current = len(before) % max(1, len(t.stops))
	}
}

// giveUp takes a train that has no way to a stop off auto-run, in the middle of a tick.
func (w *World) giveUp(t *Train, move *trainMove, rule Desync) {
	t.endAutoRun()
	move.needsSnapshot = !w.desyncs(rule, t)
}

func (t *Train) endAutoRun() { t.Auto, t.Docked, t.Mascon, t.Accumulated = false, false, 0, 0 }

// leverToStop follows the braking curve that ends at the stop.
func (w *World) leverToStop(t *Train) int32 {
	const creep, brakeShare = sim.UnitsPerMetre / 6.0, 7.0 / 8
	brake, full := w.Data.Brake(), float64(w.Data.MasconMax())
	metres := float64(max(1, float32(creep)+float32(t.Remaining))) / sim.UnitsPerMetre
	limit := math.Sqrt(2 * (float64(brake*brakeShare) + t.Body.Resistance(t.Speed)) * metres)
	switch wanted := (limit - t.Speed) / sim.TickSeconds; {
	case wanted < 0:
		return -int32(math.RoundToEven(full * min(-wanted/brake, 1)))
	case t.Body.Power() > 0:
		return int32(math.RoundToEven(full * min(wanted/t.Body.Power(), 1)))
	}
	return 0
}

// SetAuto switches auto-run. It stays off if there is no way to the stop. By the game's rules a train turns towards its
// stop at once, and not in the next tick; SetAuto reports whether it did.
func (w *World) SetAuto(t *Train, on bool) (turned bool) {
	switch {
	case on && t.Auto:
	case w.gameRules:
		t.Auto, t.departed = false, false
		if on {
			t.Auto, turned = w.planWay(t)
		}
		if !t.Auto {
			t.endAutoRun()
		}
	case on:
		path, _ := w.wayToStop(t)
		t.Auto, t.Docked, t.Stop = path != nil, false, nil
	default:
		t.Auto, t.Stop = false, nil
	}
	return turned
}
