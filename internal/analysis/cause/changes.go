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

// tryChanges looks for a state that the train was put into at one point, by working back from what the server showed later.
func (u *suspect) tryChanges() {
	for _, point := range u.points() {
		switch exists := u.simulate(point).exists; {
		case u.exact && u.seen == nil:
			u.offerChange(point, 2, 0, func(t *train) { *t = absent(t.ID) })
		case u.seen == nil || u.seen.RailPosition == nil || (!exists && !u.exact):
		default:
			for _, fixed := range u.fixedChanges(point) {
				u.solveMotion(point, fixed)
			}
			u.solveWeight(point)
			u.solveDrift(point)
		}
	}
}

// fixedChange changes the fields that no step changes, so that their later values give the earlier ones.
type fixedChange struct {
	fields sim.Fields
	cost   float64
	change func(*train)
}

// carsAt gives the cars that were seen, turned the way that they faced at a point.
func (u *suspect) carsAt(point int) []protocol.Car {
	if u.turnsBetween(point, u.seenAt) {
		return turned(u.seen.Simulation.Cars)
	}
	return u.seen.Simulation.Cars
}

func (u *suspect) fixedChange(point int, f sim.Fields) fixedChange {
	seen, got, cars := &u.seen.Simulation, u.simulate(u.seenAt, u.create(point)), u.carsAt(point)
	mascon, branch := seen.MasconLevel-got.Mascon, seen.ManualBranchSelectionIndex-got.BranchIndex
	return fixedChange{f, 3 * float64(bits.OnesCount16(uint16(f&^sim.FieldLength))), func(t *train) {
		if u.create(point).change(t); f&sim.FieldCars != 0 {
			t.SetCars(cars, u.data)
		}
		if f&sim.FieldMascon != 0 {
			t.SetMascon(t.Mascon + mascon)
		}
		if f&sim.FieldBranch != 0 {
			t.BranchIndex += branch
		}
	}}
}

func (u *suspect) fixedChanges(point int) (all []fixedChange) {
	differing := u.simulate(u.seenAt, u.create(point)).differences(u.seen, u.rails[u.seenAt]) &^ sim.MotionFields
	if !u.simulate(point).exists {
		differing |= sim.FieldExists
	}
	if all = append(all, u.fixedChange(point, differing)); u.exact {
		return all
	}
	// A replacement may have changed more than the mistake did.
	for _, f := range []sim.Fields{0, sim.FieldCars, sim.FieldMascon, sim.FieldBranch} {
		if f != differing && f&differing == f {
			all = append(all, u.fixedChange(point, f))
		}
	}
	cars := u.carsAt(point)
	for i, car := range u.simulate(point).Cars() {
		if at := slices.IndexFunc(cars, func(c protocol.Car) bool { return c.ID == car.ID }); at >= 0 && cars[at].Weight != car.Weight {
			all = append(all, fixedChange{sim.FieldCars, 4, u.setWeight(i, cars[at].Weight)})
		}
	}
	return all
}

// create puts a train that the bot does not have where it was seen later. It leaves one that exists alone.
func (u *suspect) create(point int) edit {
	return u.change(point, func(t *train) {
		if !t.exists {
			t.restore(u.seen, u.rails[point], u.data)
		}
	})
}

func (u *suspect) setWeight(car int, weight int32) func(*train) {
	return func(t *train) {
		if car < t.NumCars() {
			cars := t.Cars()
			cars[car].Weight = weight
			t.SetCars(cars, u.data)
		}
	}
}

func (u *suspect) turnsBetween(from, to int) (turns bool) {
	for point := from; point < to; point++ {
		for _, diff := range u.entries[point].diffs(u.index, nil) {
			turns = turns != diff.IsReversedThisTick
		}
	}
	return turns
}

// solveMotion offers a fixed change together with each part of the motion that has to change as well, fewest first.
func (u *suspect) solveMotion(point int, fixed fixedChange) {
	const speed, fraction, place = sim.FieldSpeed, sim.FieldAccumulated, sim.PlaceFields
	for _, free := range []sim.Fields{0, speed, fraction, place, speed | fraction, fraction | place, speed | place, speed | fraction | place} {
		if fixed.fields&(sim.FieldLength|sim.FieldExists) != 0 && free&place == 0 || fixed.fields|free == 0 {
			continue
		}
		found := len(u.found)
		for _, change := range u.rewind(point, fixed.change, free) {
			before, after := u.simulate(point), u.simulate(point, u.change(point, change))
			cost, loose := fixed.cost, 0
			if before.exists && !sameBits(before.Speed, after.Speed) {
				cost, loose = cost+changeBits(before.Speed, after.Speed), loose+unless(after.Speed == 0)
			}
			if before.exists && !sameBits(before.Accumulated, after.Accumulated) {
				cost, loose = cost+changeBits(before.Accumulated, after.Accumulated), loose+unless(after.Accumulated == 0)
			}
			if free&speed != 0 && free != speed {
				cost += 3 // for naming a second field
			}
			if free&place != 0 && fixed.fields&(sim.FieldLength|sim.FieldExists) == 0 {
				lead, _ := before.lead(after.Position.Snapshot(), u.rails[point])
				if cost += 6 + integerBits(lead); free != fraction|place {
					loose++
				}
			}
			// With the speed and another part of the motion both free, anything at all would fit.
			if loose < 2 || fixed.fields&^sim.FieldMascon != 0 || (point == 0 && u.others.Verified) {
				u.offerChange(point, cost, 0, change)
			}
		}
		if len(u.found) > found {
			return
		}
	}
}

func unless(condition bool) int {
	if condition {
		return 0
	}
	return 1
}

// rewind finds values of the free fields at a point from which the game's steps lead to what was seen later.
func (u *suspect) rewind(point int, fixed func(*train), free sim.Fields) (changes []func(*train)) {
	seen, start := &u.seen.Simulation, u.simulate(point, u.change(point, fixed))
	with := func(motion sim.Motion, at *protocol.RailPosition) func(*train) {
		return func(t *train) {
			if fixed(t); at != nil {
				t.place(at, u.rails[point], u.data)
			}
			t.Motion = motion
		}
	}
	reach := func(motion sim.Motion) *train { return u.simulate(u.seenAt, u.change(point, with(motion, nil))) }
	speeds := []float64{start.Speed}
	if free&sim.FieldSpeed != 0 {
		speed := start.Speed
		for range 5 {
			speed += seen.CurrentSpeed - reach(sim.Motion{Speed: speed}).Speed
		}
		if speeds = append(neighbours(speed, 2), 0); start.Speed == 0 {
			speeds = speeds[:len(speeds)-1]
		}
	}
	for _, speed := range speeds {
		got := reach(sim.Motion{Speed: speed, Accumulated: start.Accumulated})
		if u.spent() || (free != 0 && !sameBits(got.Speed, seen.CurrentSpeed)) {
			continue
		}
		fractions := []float64{start.Accumulated}
		if free&sim.FieldAccumulated != 0 {
			fraction := start.Accumulated + seen.AccumulatedDistance - got.Accumulated
			fraction -= math.Floor(fraction)
			// A sum with the tick's distance rounds the fraction's last bits away, so a round value may lie close by.
			fractions = []float64{fraction, 0, rounded(fraction, 6), start.Accumulated + rounded(fraction-start.Accumulated, 4)}
			for _, last := range []float64{0x1p-46, 0x1p-45, 0x1p-44, 0x1p-43, 0x1p-42} {
				fractions = append(fractions, fraction+last, fraction-last)
			}
		}
		for _, fraction := range fractions {
			motion := sim.Motion{Speed: speed, Accumulated: fraction}
			if free&sim.PlaceFields == 0 {
				changes = append(changes, with(motion, nil))
			} else if at := u.placeBehind(start, reach(motion).travelled-start.travelled, u.rails[point]); at != nil {
				changes = append(changes, with(motion, at))
			}
		}
	}
	return changes
}

// placeBehind returns the place some distance short of where the train was seen. Where tracks join, it takes the way
// that the bot's own train came by.
func (u *suspect) placeBehind(own *train, distance int64, rails *sim.Graph) *protocol.RailPosition {
	const maxNodes = 256
	at := *u.seen.RailPosition
	if len(at.RailNodes) == 0 || distance < 0 || distance > math.MaxInt32/2 {
		return nil
	}
	at.DistanceToNextNode += int32(distance)
	at.RailNodes = slices.Clone(at.RailNodes)
	for tail, added := rails.Find(at.RailNodes[len(at.RailNodes)-1]), int64(0); tail != nil && added < distance && len(at.RailNodes) < maxNodes; {
		var behind *sim.Node
		for _, edge := range rails.Edges(tail.ID ^ 1) {
			if node := rails.Node(edge.ToNodeID ^ 1); behind == nil || slices.Contains(own.Position.Nodes, node) {
				behind = node
			}
		}
		if behind != nil {
			at.RailNodes, added = append(at.RailNodes, behind.Dest), added+int64(rails.Distance(behind, tail))
		}
		tail = behind
	}
	return &at
}

// solveWeight finds a weight that no message shows, from its effect on the speed. The hash tells which car has it.
func (u *suspect) solveWeight(point int) {
	cars, want := u.simulate(point).Cars(), u.seen.Simulation.CurrentSpeed
	got := u.simulate(u.seenAt)
	if len(cars) == 0 || want == 0 || sameBits(got.Speed, want) || (u.exact && got.differences(u.seen, u.rails[u.end])&^sim.MotionFields != 0) {
		return
	}
	more, ok := u.solveInteger(func(more int32) edit { return u.change(point, u.setWeight(0, cars[0].Weight+more)) })
	for i := 0; ok && i < len(cars); i++ {
		u.offerChange(point, 4+integerBits(int64(more)), sim.FieldCars, u.setWeight(i, cars[i].Weight+more))
	}
}

// solveInteger finds the size of an edit that gives the speed that was seen, by the secant method.
func (u *suspect) solveInteger(edits ...func(int32) edit) (int32, bool) {
	miss := func(size float64) float64 {
		var all []edit
		for _, e := range edits {
			all = append(all, e(int32(size)))
		}
		return u.simulate(u.seenAt, all...).Speed - u.seen.Simulation.CurrentSpeed
	}
	a, b := 0.0, 1000.0
	for missA, missB, round := miss(a), miss(b), 0; round < 12 && missB != missA; round++ {
		a, b, missA = b, math.Round(b-missB*(b-a)/(missB-missA)), missB
		if !(math.Abs(b) < 1<<30) {
			break
		}
		if missB = miss(b); missB == 0 {
			return int32(b), b != 0
		}
	}
	return 0, false
}

// solveDrift is for weights that change by the same amount in every tick, as when fuel is burnt or cargo is loaded.
func (u *suspect) solveDrift(from int) {
	const fewestTicks = 2
	ours, theirs, steps := u.atEnd[u.index].Cars(), u.seen.Simulation.Cars, u.steps(from, u.end)
	if !u.exact || u.differing[u.index]&sim.FieldCars == 0 || len(ours) != len(theirs) || len(steps) < fewestTicks || steps[0] != from {
		return
	}
	each, text := map[protocol.CarID]int32{}, ""
	for i, car := range ours {
		if more := theirs[i].Weight - car.Weight; more != 0 {
			each[car.ID] = more / int32(len(steps))
			text = cmp.Or(text, fmt.Sprintf("the server changes car %d's weight on %s by %+d in every tick, and no event says so", car.ID, u.name, each[car.ID]))
		}
	}
	drift := func(t *train) {
		cars := t.Cars()
		for i := range cars {
			cars[i].Weight += each[cars[i].ID]
		}
		t.SetCars(cars, u.data)
	}
	for afterStep := range 2 {
		o := option{cost: onceCost + 6, claims: []claim{claim{kind: SilentChange, rule: "weights that change in every tick", field: "cars", text: text}.at(u.tickAt(from))}}
		for _, point := range steps {
			o.edits = append(o.edits, u.change(point+afterStep, drift))
		}
		u.offer(o)
	}
}
