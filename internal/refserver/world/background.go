package world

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

// backgroundEvents is what changes in the network by itself, so that a run with no player sees every kind of event.
type backgroundEvents struct {
	plans    []TrainPlan
	points   int32
	sidings  []*sim.Node
	visitors []protocol.GUID
}

// ChangesByItself reports whether the world has background events.
func (w *World) ChangesByItself() bool { return w.background != nil }

func (w *World) runBackgroundEvents() {
	b := w.background
	if b == nil || w.Stream.Tick%backgroundInterval != 0 {
		return
	}
	switch w.Random.IntN(3) {
	case 0:
		b.changeSidings(w)
	case 1:
		b.changeVisitors(w)
	default:
		b.resumeTimetable(w)
	}
}

func (b *backgroundEvents) changeSidings(w *World) {
	if len(b.sidings) > w.Random.IntN(maxSidings) {
		if at := w.Random.IntN(len(b.sidings)); !w.underTrain(b.sidings[at]) {
			w.removeNodes(b.sidings[at])
			w.deleteBlock(b.sidings[at].Dest.BlockPosition)
			b.sidings = slices.Delete(b.sidings, at, at+1)
		}
		return
	}
	from := w.Rails.Node(2 * w.Random.Int32N(b.points))
	heading := from.FrontControlPoint
	// A siding leaves forwards and to one side. The conversions keep Go from fusing a product with a sum.
	origin := protocol.Vec3{
		X: from.OriginPoint.X + float32(3*heading.X) - heading.Z,
		Z: from.OriginPoint.Z + float32(3*heading.Z) + heading.X,
	}
	if len(w.Rails.Edges(from.ID)) < maxEdgesPerNode && origin != from.OriginPoint {
		siding := w.addPoint(pierType, origin, heading)
		w.layTrack(from, siding, w.railType)
		b.sidings = append(b.sidings, siding)
	}
}

func (w *World) isFree(t *Train) bool {
	return !w.EditsHeld(t) && !w.Aboard(t)
}

func (b *backgroundEvents) changeVisitors(w *World) {
	b.visitors = slices.DeleteFunc(b.visitors, func(id protocol.GUID) bool { return w.ByID[id] == nil })
	if len(b.visitors) > w.Random.IntN(maxVisitors) {
		if t := w.ByID[b.visitors[0]]; w.isFree(t) {
			w.DeleteTrain(t)
		}
	} else if len(b.plans) > 0 && len(w.Trains) < MaxTrains {
		// Players may have lifted the track that the plan starts on.
		if t, err := w.BuildTrain(b.plans[w.Random.IntN(len(b.plans))]); err == nil {
			b.visitors = append(b.visitors, t.ID)
		}
	}
}

// resumeTimetable sends one train that players have left standing back on its timetable.
func (b *backgroundEvents) resumeTimetable(w *World) {
	for _, i := range w.Random.Perm(len(w.Trains)) {
		if t := w.Trains[i]; !t.Auto && len(t.stops) > 0 && t.Speed == 0 && w.isFree(t) {
			w.SetAuto(t, true)
			if t.Auto || w.gameRules { // by those, even a switch that fails changes the train
				w.Announce(t)
			}
			return
		}
	}
}
