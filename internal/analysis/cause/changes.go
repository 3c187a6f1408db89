package cause

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// tryChanges looks for a state that the train was put into at one point, by working back from what the server showed.
func (u *suspect) tryChanges() {
	for _, point := range u.points {
		switch {
		case u.exact && u.seen == nil:
			u.offerChange(point, func(t *train) { *t = absent(t.ID) })
		case u.seen != nil && u.seen.RailPosition != nil && (u.exact || u.simulate(point).exists):
			u.tryIgnoredEvent(point)
			for _, fields := range u.fixedFields(point) {
				u.solveMotion(point, fields)
			}
		}
	}
}

// tryIgnoredEvent is for a snapshot event with a motion that the server's train never had at that moment.
func (u *suspect) tryIgnoredEvent(point int) {
	if !u.justReplaced(u.index, point) || point <= u.good || !u.exact {
		return
	}
	earlier, sent := u.simulate(point-1), u.simulate(point).sent()
	e := event{edits: []edit{u.change(point, func(t *train) { *t = earlier.clone() })}, from: point, to: point}
	if changed := sim.Compare(sent, earlier.sent()); changed&sim.MotionFields != 0 && u.matches(e.edits...) {
		e.tick, e.field = u.tickAt(point), changed.Root()
		u.describeEvent(&e, changed, sent, earlier.sent())
		u.keep(e)
	}
}

// fixedFields lists the sets of fields, of those that no step changes, that may have changed at a point.
func (u *suspect) fixedFields(point int) []sim.Fields {
	got := u.simulate(u.seenAt)
	differing := u.differences(got, u.seen, u.graphs[u.seenAt]) &^ sim.MotionFields
	if !u.simulate(point).exists {
		differing = sim.FieldExists
	}
	all := []sim.Fields{differing}
	// A replacement may have changed more than the mistake did.
	for _, f := range []sim.Fields{0, sim.FieldCars, sim.FieldMascon, sim.FieldBranch} {
		if !u.exact && f != differing && f&differing == f {
			all = append(all, f)
		}
	}
	return all
}

// fixedChange gives some fields the values at a point from which the diffs lead to those that were seen later.
func (u *suspect) fixedChange(point int, fields sim.Fields) func(*train) {
	create := func(t *train) {
		if !t.exists {
			t.load(u.seen, u.graphs[point], u.data)
		}
	}
	seen, got := &u.seen.Simulation, u.simulate(u.seenAt, u.change(point, create))
	cars := seen.Cars
	for at := point; at < u.seenAt; at++ {
		if u.diffAt(at, u.index).IsReversedThisTick {
			cars = turned(cars)
		}
	}
	return func(t *train) {
		create(t)
		if fields&sim.FieldCars != 0 {
			t.SetCars(cars, u.data)
		}
		if fields&(sim.FieldMascon|sim.FieldExists) != 0 {
			t.SetMascon(t.Mascon + seen.MasconLevel - got.Mascon)
		}
		if fields&(sim.FieldBranch|sim.FieldExists) != 0 {
			t.BranchIndex += seen.ManualBranchSelectionIndex - got.BranchIndex
		}
	}
}

// solveMotion offers a change of some fixed fields, together with the fewest parts of the motion that have to change
// as well. With the speed and the place both free anything at all would fit, so that is only for a train made anew.
func (u *suspect) solveMotion(point int, fixed sim.Fields) {
	const speed, fraction, place = sim.FieldSpeed, sim.FieldAccumulated, sim.PlaceFields
	sets := []sim.Fields{0, speed, fraction, place, speed | fraction, fraction | place}
	if fixed&(sim.FieldExists|sim.FieldLength) != 0 {
		sets = []sim.Fields{place, speed | fraction | place}
	}
	change, found := u.fixedChange(point, fixed), len(u.found)
	for _, free := range sets {
		if fixed|free == 0 || len(u.found) > found || u.spent() {
			continue
		}
		for _, change := range u.rewind(point, change, free) {
			u.offerChange(point, change)
		}
	}
}

// rewind finds values of the free fields at a point from which the game's steps lead to what was seen later.
func (u *suspect) rewind(point int, fixed func(*train), free sim.Fields) (changes []func(*train)) {
	seen, start := &u.seen.Simulation, u.simulate(point, u.change(point, fixed))
	with := func(motion sim.Motion, at *protocol.RailPosition) func(*train) {
		return func(t *train) {
			fixed(t)
			if at != nil {
				t.load(&protocol.Train{Simulation: t.Snapshot().Simulation, RailPosition: at}, u.graphs[point], u.data)
			}
			t.Motion = motion
		}
	}
	reach := func(motion sim.Motion) *train { return u.simulate(u.seenAt, u.change(point, with(motion, nil))) }
	speeds := []float64{start.Speed}
	if free&sim.FieldSpeed != 0 {
		speeds = u.startSpeeds(point, start.Speed, reach)
	}
	for _, speed := range speeds {
		got, fractions := reach(sim.Motion{Speed: speed, Accumulated: start.Accumulated}), []float64{start.Accumulated}
		if free != 0 && !sameBits(got.Speed, seen.CurrentSpeed) {
			continue
		}
		if free&sim.FieldAccumulated != 0 {
			fractions = u.startFractions(point, start.Accumulated, seen.AccumulatedDistance-got.Accumulated)
		}
		for _, fraction := range fractions {
			motion := sim.Motion{Speed: speed, Accumulated: fraction}
			if free&sim.PlaceFields == 0 {
				changes = append(changes, with(motion, nil))
			} else if at := u.placeBehind(start, reach(motion).travelled-start.travelled, point); at != nil {
				changes = append(changes, with(motion, at))
			}
		}
	}
	return changes
}

// startSpeeds lists the solution and its neighbours, since several can round to one result, and the likely values.
func (u *suspect) startSpeeds(point int, own float64, reach func(sim.Motion) *train) []float64 {
	speed := own
	for range 5 {
		speed += u.seen.Simulation.CurrentSpeed - reach(sim.Motion{Speed: speed}).Speed
	}
	speeds := []float64{speed, nudged(speed, 1), nudged(speed, -1), nudged(speed, 2), nudged(speed, -2), 0, narrow(own)}
	// A train never runs backwards, unless the server has been seen to have it so.
	possible := func(v float64) bool { return v >= 0 || u.seen.Simulation.CurrentSpeed < 0 || v == -own }
	return filter(distinct(append(speeds, u.simulate(max(u.good, point-1)).Speed)), possible)
}

func (u *suspect) startFractions(point int, own, more float64) []float64 {
	fraction := own + more - math.Floor(own+more)
	// A sum with the tick's distance rounds the fraction's last bits away, so a round value may lie close by.
	fractions := []float64{fraction, 0, rounded(fraction, 6), own + rounded(fraction-own, 4), narrow(own)}
	for _, last := range []float64{0x1p-46, 0x1p-45, 0x1p-44, 0x1p-43, 0x1p-42} {
		fractions = append(fractions, fraction+last, fraction-last)
	}
	return distinct(append(fractions, u.simulate(max(u.good, point-1)).Accumulated))
}

// placeBehind returns the place some distance short of where the train was seen. Where tracks join, it takes the way
// that the bot's own train came by.
func (u *suspect) placeBehind(own *train, distance int64, point int) *protocol.RailPosition {
	const maxNodes = 256
	at, rails := *u.seen.RailPosition, u.graphs[point]
	if len(at.RailNodes) == 0 || distance < 0 || distance > math.MaxInt32/2 {
		return nil
	}
	at.DistanceToNextNode += int32(distance)
	at.RailNodes = slices.Clone(at.RailNodes)
	tail := rails.Find(at.RailNodes[len(at.RailNodes)-1])
	for added := int64(0); tail != nil && added < distance && len(at.RailNodes) < maxNodes; {
		var behind *sim.Node
		for _, edge := range rails.Edges(tail.ID ^ 1) {
			if node := rails.Node(edge.ToNodeID ^ 1); behind == nil || slices.Contains(own.Position.Nodes, node) {
				behind = node
			}
		}
		if behind != nil {
			at.RailNodes = append(at.RailNodes, behind.Dest)
			added += int64(rails.Distance(behind, tail))
		}
		tail = behind
	}
	return &at
}

// roundBits is the most that it takes to state a round change.
const roundBits = 20

// changeCost is how many bits it takes to state a change. loose counts its numbers that were free to take any value.
func changeCost(changed sim.Fields, before, after *protocol.Train, rails *sim.Graph) (cost float64, loose int) {
	const perField, looseBits, perPlace = 3, 20, 6
	cost = perField * float64(bits.OnesCount16(uint16(changed&^sim.MotionFields&^sim.FieldLength)))
	if changed&(sim.FieldExists|sim.FieldLength) != 0 {
		return cost, 0
	}
	a, b := &before.Simulation, &after.Simulation
	for _, bits := range []float64{
		changeBits(a.CurrentSpeed, b.CurrentSpeed), changeBits(a.AccumulatedDistance, b.AccumulatedDistance),
	} {
		cost += bits
		if bits > looseBits {
			loose++
		}
	}
	if changed&sim.PlaceFields != 0 {
		units, _ := lead(after.RailPosition, before.RailPosition, rails)
		cost += perPlace + integerBits(units)
	}
	return cost, loose
}

// offerChange offers a change of state at a point. Before the first step, it is also offered as a fault of the
// snapshot.
func (u *suspect) offerChange(point int, change func(*train)) {
	e := event{edits: []edit{u.change(point, change)}, kind: SilentChange, from: point, to: point,
		tick: u.tickAt(point)}
	if !u.matches(e.edits...) {
		return
	}
	before, after, rails := u.simulate(point).sent(), u.simulate(point, e.edits...).sent(), u.graphs[point]
	changed := sim.Compare(before, after)
	cost, loose := changeCost(changed, before, after, rails)
	// A number that is free to take any value would excuse any other change beside it.
	if changed == 0 || loose > 1 || (loose > 0 && changed&^sim.MotionFields != 0) {
		return
	}
	lastBits := inLastBits(before, after)
	e.cost, e.field, e.round = cost, changed.Root(), cost <= roundBits && !lastBits
	if point == 0 && u.mayBeStale() && (!lastBits || u.others.Verified) {
		u.offerStale(e, changed, before, after)
	}
	// Two numbers can make up for a wrong step in each of several ticks.
	contrived := changed&^sim.PlaceFields == sim.FieldSpeed|sim.FieldAccumulated && !e.round
	if !u.others.Verified && !contrived && u.describeChange(&e, changed, before, after) {
		u.keep(e)
	}
}

func (u *suspect) offerStale(e event, changed sim.Fields, sent, right *protocol.Train) {
	e.kind, e.tick = StaleSnapshot, u.id.Tick()
	e.says = func(_, _ uint32) string { return staleSentence(e.tick, u.name, sent, right, u.rails) }
	// It takes no tick to state, unless a wrong first diff is as likely as a stale lever.
	if changed != sim.FieldMascon || u.diffAt(u.stepNear(-1, 1), u.index).MasconLevelDiff == 0 || u.others.Verified {
		e.cost -= onceCost - 4
	}
	u.keep(e)
}

// describeChange gives a change its kind and its words. It is false for one that is better told as a wrong diff.
func (u *suspect) describeChange(e *event, changed sim.Fields, before, after *protocol.Train) bool {
	if changed == sim.FieldExists {
		e.says = func(first, last uint32) string {
			return u.existenceSentence(u.index, e.to, inTicks(first, last), after != nil)
		}
		return true
	}
	point, ending := e.to, ", and no event said so"
	if !u.exact && u.seen != nil {
		ending += fmt.Sprintf(" until tick %d", u.tickAt(u.seenAt))
	}
	if previous := u.stepNear(point, -1); previous >= u.points[0] {
		e.from = previous
	}
	switch {
	case u.justReplaced(u.index, point):
		if u.describeEvent(e, changed, before, after) {
			return true
		}
		ending += fmt.Sprintf("; the train's snapshot event of tick %d does not have it yet", u.tickAt(point-1))
	case changed&^(sim.FieldMascon|sim.FieldBranch) == 0:
		if !u.isHashed(point) {
			return false
		}
		e.cost, ending = e.cost+1, ", after the step, and no diff said so"
	}
	if isSetting(changed.Root()) {
		e.kind, e.part = Diff, changed.Root().Name() // however it came about, the diffs do not say it
	}
	u.wordChange(e, changed, before, after, ending)
	return true
}

func (u *suspect) wordChange(e *event, changed sim.Fields, before, after *protocol.Train, ending string) {
	changes := contrasts(changed, before, after, u.graphs[e.to])
	if how := speedRounding(before, after); how != "" {
		changes[0].second += " (the same " + how + ")"
	}
	what := worded(changes, "%s went from %s to %s") + " on " + u.name
	// Where several ticks fit, the values of a moving train are those of just one of them.
	inSeveral, ofMotion := what, changed&sim.MotionFields != 0 && !u.justReplaced(u.index, e.to)
	if ofMotion && before.Simulation.CurrentSpeed != 0 {
		inSeveral = asIf + what
	}
	if u.isStep(e.to) && !u.justReplaced(u.index, e.to) {
		if ofMotion && !e.round {
			what, inSeveral = asIf+what, asIf+what
		}
		e.beforeStep = saying(what+" before the step", ending)(e.tick, e.tick)
	}
	e.says = func(first, last uint32) string {
		if first == last {
			return saying(what, ending)(first, last)
		}
		return saying(inSeveral, ending)(first, last)
	}
}

// describeEvent is for a change that comes with the train's snapshot event, which may have been wrong itself. It is
// false if the event only lacks the change.
func (u *suspect) describeEvent(e *event, changed sim.Fields, sent, own *protocol.Train) bool {
	const undoCost = -3
	earlier := u.simulate(e.to - 1).sent()
	how := cmp.Or(roundingOf(own.Simulation.CurrentSpeed, sent.Simulation.CurrentSpeed),
		roundingOf(own.Simulation.AccumulatedDistance, sent.Simulation.AccumulatedDistance))
	switch {
	case how != "":
		e.kind, e.cost, how = Encoding, undoCost, ": the event has it "+how
	case earlier != nil && sim.Compare(earlier, own)&changed == 0:
		e.kind, e.cost, how = Encoding, undoCost, ", as clients had it before the event"
	case earlier != nil && sim.Compare(earlier, sent)&changed == 0:
		return false
	case u.simulate(e.to).failed != nil:
		e.kind = Encoding
	default:
		how = ": either the event is wrong, or it was sent before a change"
	}
	if raw := u.entries[e.to-1].replaces.Snapshot; raw != nil && sim.Compare(raw, own)&changed != 0 {
		sent, e.field = raw, (sim.Compare(raw, own) & changed).Root() // loading may have trimmed it
	}
	values := worded(contrasts(changed, sent, own, u.graphs[e.to]), "%s as %s where the server goes on from %s")
	e.says = func(_, _ uint32) string {
		return fmt.Sprintf("the snapshot event for %s in tick %d gives %s%s", u.name, u.tickAt(e.to-1), values, how)
	}
	return true
}
