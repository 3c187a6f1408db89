package server

import (
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	backgroundInterval = 60
	maxSidings         = 4
	maxVisitors        = 2
)

// backgroundEvents is what changes in the network by itself, so that a run sees every kind of event with no player in it.
type backgroundEvents struct {
	plans    []TrainPlan
	points   int32
	sidings  []*sim.Node
	visitors []protocol.GUID
}

func (w *world) runBackgroundEvents(riders *players) {
	b := w.background
	if b == nil || w.stream.tick%backgroundInterval != 0 {
		return
	}
	switch w.random.IntN(3) {
	case 0:
		b.changeSidings(w)
	case 1:
		b.changeVisitors(w, riders)
	default:
		b.resumeTimetable(w, riders)
	}
}

func (b *backgroundEvents) changeSidings(w *world) {
	if len(b.sidings) > w.random.IntN(maxSidings) {
		if at := w.random.IntN(len(b.sidings)); w.removePoint(b.sidings[at]) {
			b.sidings = slices.Delete(b.sidings, at, at+1)
		}
		return
	}
	from := w.rails.Node(2 * w.random.Int32N(b.points))
	heading := from.FrontControlPoint
	// A siding leaves forwards and to one side.
	origin := protocol.Vec3{X: from.OriginPoint.X + 3*heading.X - heading.Z, Z: from.OriginPoint.Z + 3*heading.Z + heading.X}
	if len(w.rails.Edges(from.ID)) < maxEdgesPerNode && origin != from.OriginPoint {
		siding := w.addPoint(origin, heading)
		w.layTrack(from, siding, w.railType)
		b.sidings = append(b.sidings, siding)
	}
}

func (w *world) isFree(t *train, riders *players) bool {
	return !w.editsHeld(t) && !riders.aboard(t)
}

func (b *backgroundEvents) changeVisitors(w *world, riders *players) {
	b.visitors = slices.DeleteFunc(b.visitors, func(id protocol.GUID) bool { return w.byID[id] == nil })
	if len(b.visitors) > w.random.IntN(maxVisitors) {
		if t := w.byID[b.visitors[0]]; w.isFree(t, riders) {
			w.deleteTrain(t)
		}
	} else if len(b.plans) > 0 && len(w.trains) < MaxTrains {
		// Players may have lifted the track that the plan starts on.
		if t, err := w.buildTrain(b.plans[w.random.IntN(len(b.plans))]); err == nil {
			b.visitors = append(b.visitors, t.id)
		}
	}
}

// resumeTimetable sends one train that players have left standing back on its timetable.
func (b *backgroundEvents) resumeTimetable(w *world, riders *players) {
	for _, i := range w.random.Perm(len(w.trains)) {
		if t := w.trains[i]; !t.auto && len(t.stops) > 0 && t.Speed == 0 && w.isFree(t, riders) {
			if w.setAuto(t, true); t.auto {
				w.announce(t)
			}
			return
		}
	}
}
