package cause

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// The desyncs that the game's own server is known to have. Each is named only if simulating it gives the evidence.
const (
	gaveUp           = "game/auto-run-gave-up"
	lastStopRemoved  = "game/last-stop-removed"
	autoRunOff       = "game/auto-run-off-command"
	lateReversal     = "game/late-reversal"
	otherRoute       = "game/other-route"
	tractionOverflow = "game/traction-overflow"
)

// gameRemedies says how the game's server could avoid each.
var gameRemedies = map[string]string{
	gaveUp:           "send the train's snapshot when auto-run gives up",
	lastStopRemoved:  "send the train's snapshot when it is stopped for want of a stop",
	autoRunOff:       "have the command send each train's snapshot, as the request does",
	lateReversal:     "have the command send the snapshot of each train that it reverses",
	otherRoute:       "send the train's snapshot when its way is not the shortest to the diff's node",
	tractionOverflow: "sum the traction in the same type on both sides, or keep a train's below 2^31",
}

// GameRules lists their rules.
var GameRules = slices.Sorted(maps.Keys(gameRemedies))

// gameCost lets a known desync go before a general account of the same thing.
const gameCost = -margin - 1

// asGame gives a cause the rule of one of the game's known desyncs, if rule is set. No other is then the same bug.
func (c *Cause) asGame(rule string) {
	if rule != "" {
		c.Rule, c.traits = rule, traits{clarity: named}
		c.Next = fmt.Sprintf("this is a known desync of the game's server; to mend it, %s; to look past it, pass "+
			"--known %s", gameRemedies[rule], rule)
	}
}

func (u *suspect) tryGameEvents() {
	for _, point := range u.stepsToTry() {
		if after := u.simulate(point + 1); after.Mascon == 0 && after.failed == nil {
			u.tryGivingUp(point)
			u.tryLastStopRemoved(point)
		}
		u.tryOtherRoutes(point)
	}
	if len(u.found) == 0 && u.exact {
		u.tryGivingUpWithDetour()
	}
	if point := u.stepNear(-1, 1); u.fromSnapshot() && u.diffAt(point, u.index).IsReversedThisTick {
		u.offerStep(point, event{
			kind: Diff, rule: lateReversal, cost: gameCost - onceCost, field: sim.FieldCars,
			edits: []edit{u.withoutReversal(point, u.index)},
			says: saying("the server reversed "+u.name+" at once, as `trainAutoRun on` does, and reported that",
				"; this bot's snapshot already had the reversal, so it turned the train back"),
		})
	}
}

// tryGivingUpWithDetour is for two of the desyncs in one train, as when it rolls on through a fork once auto-run is
// off.
func (u *suspect) tryGivingUpWithDetour() {
	for _, detour := range u.detours {
		found := len(u.found)
		u.given = detour.edits
		for _, point := range u.stepPoints(u.points[0], detour.from) {
			if u.simulate(point+1).Mascon == 0 {
				u.tryGivingUp(point)
			}
		}
		u.given = nil
		for _, e := range u.found[found:] {
			own := e.says
			e.edits = slices.Concat(e.edits, detour.edits)
			e.says = func(first, last uint32) string { return own(first, last) + "; then " + detour.sentence() }
		}
	}
}

func (s *stretch) withoutReversal(point, index int) edit {
	return s.stepWith(index, point, turn.with(s.diffAt(point, index), noDiff))
}

// tryGivingUp is for auto-run that steps with its lever, finds no path at a node, and switches itself off before the
// diff is built. The lever is not sent, so it is solved for.
func (u *suspect) tryGivingUp(point int) {
	rails, diffs, full := u.graphs[point], u.diffs(point, u.index), u.data.MasconMax()
	var stoppedAt *sim.Node
	giveUp := func(lever int32) edit {
		p := &physics{Constants: u.data.Constants(), load: func(l *load) { l.lever = float64(lever) }}
		p.arrive = func(t *sim.Train, a sim.Arrival) {
			if a.Left > 0 && !a.Docked {
				t.Speed, stoppedAt = a.Speed, t.Position.Nodes[0]
			}
		}
		return edit{train: u.index, point: point, step: func(t *train) {
			stoppedAt = nil
			u.step(t, rails, p, diffs...)
			t.Accumulated, t.travelled = 0, 0
		}}
	}
	u.simulate(point+1, giveUp(full))
	if stoppedAt == nil {
		return // even at full power it gets to no node
	}
	for _, lever := range append([]int32{u.simulate(point).Mascon, 0, full}, u.leversFor(giveUp)...) {
		e := event{edits: []edit{giveUp(lever)}, kind: SilentChange, rule: gaveUp, cost: gameCost}
		if u.matches(e.edits...) && stoppedAt != nil {
			e.says = saying(fmt.Sprintf("auto-run of %s found no path at %s", u.name, names.Node(stoppedAt.ID)),
				fmt.Sprintf(", and switched itself off after the step; the diff carries lever 0, but the server had "+
					"stepped with %d, and it zeroed the accumulated distance and kept the speed", lever))
			u.offerStep(point, e)
			return
		}
	}
}

// leversFor finds the levers for which a step gives the speed that was seen. If the train has stopped since, it goes by
// the fraction of a unit that was left over, whatever the whole units before it.
func (u *suspect) leversFor(step func(lever int32) edit) (levers []int32) {
	const mostUnits = 64
	if u.seen == nil {
		return nil
	}
	full, seen := int(u.data.MasconMax()), &u.seen.Simulation
	measure := func(lever int) float64 {
		t := u.simulate(u.seenAt, step(int32(lever)))
		if seen.CurrentSpeed != 0 {
			return t.Speed
		}
		return float64(t.travelled) + t.Accumulated
	}
	goals := []float64{seen.CurrentSpeed}
	if seen.CurrentSpeed == 0 {
		goals = nil
		for units := math.Floor(measure(full)); units >= 0 && len(goals) < mostUnits; units-- {
			goals = append(goals, units+seen.AccumulatedDistance)
		}
	}
	for _, goal := range goals {
		lever := sort.Search(2*full, func(n int) bool { return measure(n-full) >= goal }) - full
		levers = append(levers, int32(lever), int32(lever-1))
	}
	return levers
}

// tryLastStopRemoved is for a moving train that is stopped dead, in the tick after a station's nodes went.
func (u *suspect) tryLastStopRemoved(point int) {
	removed := false
	for before := point - 1; before >= 0 && !u.isStep(before); before-- {
		_, isRemoval := u.entries[before].event.(*protocol.RailNodeRemoved)
		removed = removed || isRemoval
	}
	if !removed || u.simulate(point).Speed == 0 {
		return
	}
	e := event{kind: SilentChange, rule: lastStopRemoved, cost: gameCost, field: sim.FieldSpeed}
	e.edits = []edit{{train: u.index, point: point, step: func(t *train) {
		t.applyDiff(u.diffAt(point, u.index), u.graphs[point])
		t.Motion = sim.Motion{}
	}}}
	e.says = saying("a station was removed, and auto-run of "+u.name+" was left with no stop;",
		" the server zeroed its speed and accumulated distance and skipped its step, while clients rolled on")
	u.offerStep(point, e)
}

// tryOtherRoutes is for a train that gets to the diff's node by another way than the shortest.
func (u *suspect) tryOtherRoutes(point int) {
	rails, diff, t := u.graphs[point], u.diffAt(point, u.index), u.simulate(point)
	target := rails.Node(diff.ApproachingNodeID)
	t.applyDiff(diff, rails)
	if target == nil || t.failed != nil || !t.Position.Exists() {
		return
	}
	reach := u.simulate(point+1).travelled - t.travelled - int64(t.Position.DistanceToNext)
	shortest, _ := rails.Path(t.Position.Nodes[0], target)
	for _, route := range routes(rails, t.Position.Nodes[:1], target, reach, new(256)) {
		if slices.Equal(route, shortest) {
			continue
		}
		e := event{kind: Diff, rule: otherRoute, cost: gameCost, field: sim.FieldNodes}
		e.edits = []edit{{train: u.index, point: point, step: func(t *train) {
			t.applyDiff(diff, rails)
			for _, node := range route[1:] {
				t.Position.Extend(rails, node)
			}
			u.step(t, rails, nil)
		}}}
		e.says = saying(u.name+" went by the nodes "+routeName(route),
			"; the diff names only the last of them, and clients take the shortest way to it, by "+routeName(shortest))
		u.offerStep(point, e)
		e.from, e.tick = point, u.tickAt(point)
		u.detours = append(u.detours, e)
	}
}

// routes lists the ways on from a route whose last edge, to a target, begins within some units. It looks at no more
// edges than it has tries for.
func routes(rails *sim.Graph, route []*sim.Node, target *sim.Node, units int64, tries *int) (all [][]*sim.Node) {
	for _, edge := range rails.Edges(route[len(route)-1].ID) {
		next := rails.Node(edge.ToNodeID)
		*tries--
		if next == nil || units <= 0 || *tries < 0 {
			continue
		}
		longer := append(slices.Clip(route), next)
		if next == target {
			all = append(all, longer)
		}
		all = append(all, routes(rails, longer, target, units-int64(edge.Distance), tries)...)
	}
	return all
}

func routeName(route []*sim.Node) string {
	var ids []string
	for _, node := range route {
		ids = append(ids, fmt.Sprint(node.ID))
	}
	return strings.Join(ids, ", ")
}

func (r *ruleSearch) tryTractionOverflow() {
	game := &physics{Constants: r.data.Constants()}
	for i := range r.atEnd {
		if traction := game.loadOf(r.atEnd[i].Cars(), r.data).traction; traction > math.MaxInt32 {
			r.consider(explanation{
				hypothesis: hypothesis{physics: game}, kind: Physics, rule: tractionOverflow,
				text: fmt.Sprintf("the traction of %s adds up to %s N, which %s sums as a float64 and the game's "+
					"clients as an int32, where it wraps to %d", trainName(r.ids[i]), number(traction), r.who.name,
					int32(int64(traction))),
			})
			return
		}
	}
}

// tryGameCommands is for the console commands, which change all trains after a tick's step and send no snapshot.
func (r *ruleSearch) tryGameCommands() {
	for point := r.good; point <= r.bad; point++ {
		if point == r.end || r.isStep(point) || r.isHashed(point) {
			r.tryAutoRunOff(point)
		}
	}
	next := r.stepNear(r.bad-1, 1)
	e := explanation{kind: Diff, rule: lateReversal, field: sim.FieldCars, tick: new(r.tickAt(r.bad))}
	var reversed []string
	for i, id := range r.ids {
		if r.diffAt(next, i).IsReversedThisTick {
			early := edit{train: i, point: r.bad, change: func(t *train) { t.applyDiff(reversal, r.graphs[r.bad]) }}
			e.edits, reversed = append(e.edits, early, r.withoutReversal(next, i)), append(reversed, trainName(id))
		}
	}
	if len(reversed) > 0 {
		e.text = lateReversalSentence(listed(reversed, ", "), *e.tick) + ", after the hash"
		r.consider(e)
	}
}

func lateReversalSentence(trains string, tick uint32) string {
	return fmt.Sprintf("the server reversed %s at once in tick %d, as `trainAutoRun on` does, and reported that only "+
		"in the next tick's diff", trains, tick)
}

func (r *ruleSearch) tryAutoRunOff(point int) {
	next, tick := r.stepNear(point-1, 1), r.tickAt(point)
	if r.isStep(point) {
		tick--
	}
	e := explanation{kind: SilentChange, rule: autoRunOff, field: sim.FieldAccumulated, tick: &tick}
	driven, released := 0, 0
	for i := range r.ids {
		lever := r.follow(new(hypothesis), i, point).Mascon
		e.edits = append(e.edits, edit{train: i, point: point, change: func(t *train) {
			t.Accumulated = 0
			t.SetMascon(0)
		}})
		// The next diff is built from the lever that clients have.
		e.edits = append(e.edits, edit{train: i, point: next, change: func(t *train) { t.SetMascon(t.Mascon + lever) }})
		if lever != 0 {
			driven++
			if next < 0 || r.diffAt(next, i).MasconLevelDiff == -lever {
				released++
			}
		}
	}
	e.text = fmt.Sprintf("after the step of tick %d the server zeroed the lever and the accumulated distance of every "+
		"train, as `trainAutoRun off` does; the next diff mends only the lever", tick)
	// In one train, a wrong step that drops the fraction gives the same whenever its lever happens to go to 0.
	stepsWrongly := len(r.later) > 0 || r.earlierOf(Physics) != nil
	if 2*released > driven && (len(r.differingTrains()) > 1 || !stepsWrongly) {
		r.consider(e)
	}
}
