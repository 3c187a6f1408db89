package server

import (
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const (
	lifeInterval = 60
	maxSidings   = 4
	maxVisitors  = 2
)

// life is what changes in the network by itself, so that a run sees every kind of event with no player in it.
type life struct {
	plans    []TrainPlan
	points   int32
	sidings  []*sim.Node
	visitors []protocol.GUID
}

func (w *world) live(riders *players) {
	l := w.life
	if l == nil || w.stream.tick%lifeInterval != 0 {
		return
	}
	switch w.random.IntN(3) {
	case 0:
		l.changeSidings(w)
	case 1:
		l.changeVisitors(w, riders)
	default:
		l.dispatch(w, riders)
	}
}

func (l *life) changeSidings(w *world) {
	if len(l.sidings) > w.random.IntN(maxSidings) {
		if at := w.random.IntN(len(l.sidings)); w.removePoint(l.sidings[at]) {
			l.sidings = slices.Delete(l.sidings, at, at+1)
		}
		return
	}
	from := w.rails.Node(2 * w.random.Int32N(l.points))
	heading := from.FrontControlPoint
	// A siding leaves forwards and to one side.
	origin := protocol.Vec3{X: from.OriginPoint.X + 3*heading.X - heading.Z, Z: from.OriginPoint.Z + 3*heading.Z + heading.X}
	if len(w.rails.Edges(from.ID)) < maxEdgesPerNode && origin != from.OriginPoint {
		siding := w.addPoint(origin, heading)
		w.layTrack(from, siding, w.railType)
		l.sidings = append(l.sidings, siding)
	}
}

func (w *world) isFree(t *train, riders *players) bool {
	return w.stream.tick >= t.faultUntil && !riders.aboard(t)
}

func (l *life) changeVisitors(w *world, riders *players) {
	l.visitors = slices.DeleteFunc(l.visitors, func(id protocol.GUID) bool { return w.byID[id] == nil })
	if len(l.visitors) > w.random.IntN(maxVisitors) {
		if t := w.byID[l.visitors[0]]; w.isFree(t, riders) {
			w.deleteTrain(t)
		}
	} else if len(l.plans) > 0 && len(w.trains) < MaxTrains {
		// Players may have lifted the track that the plan starts on.
		if t, err := w.buildTrain(l.plans[w.random.IntN(len(l.plans))]); err == nil {
			l.visitors = append(l.visitors, t.id)
		}
	}
}

// dispatch sends one train that players have left standing back on its timetable.
func (l *life) dispatch(w *world, riders *players) {
	for _, i := range w.random.Perm(len(w.trains)) {
		if t := w.trains[i]; !t.auto && len(t.stops) > 0 && t.Speed == 0 && w.isFree(t, riders) {
			if w.setAuto(t, true); t.auto {
				w.announce(t)
			}
			return
		}
	}
}
