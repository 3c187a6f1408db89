package cause

import (
	"fmt"

	"example.com/trainbot/sim"
)

// tryStepSpeeds looks for one step that goes on with a round speed of its own, as under a limit. That passes for a
// change to an odd speed just before the step.
func (u *suspect) tryStepSpeeds() {
	const crawl = 1 // m/s
	if !u.exact || u.seen == nil || u.others.Verified || u.differing[u.index]&^sim.MotionFields != 0 {
		return
	}
	for _, point := range u.stepsToTry() {
		game := u.simulate(point + 1).Speed
		reach := func(m sim.Motion) *train { return u.simulate(u.seenAt, u.stepAt(point, m.Speed)) }
		for _, speed := range u.startSpeeds(point, game, reach) {
			// A train that is stopped dead from any speed has not come to that by a step.
			cost := 2 + decimalBits(speed)
			if speed == game || cost > roundBits || (speed == 0 && game > crawl) {
				continue
			}
			values := fmt.Sprintf(" went on with the speed %s, where the game's gives %s", number(speed), number(game))
			u.offerStep(point, event{
				edits: []edit{u.stepAt(point, speed)}, kind: Physics, field: sim.FieldSpeed, cost: cost,
				says: saying(u.who.name+"'s step of "+u.name, values),
			})
		}
	}
}

// stepAt gives one step its speed, which it then travels at.
func (u *suspect) stepAt(point int, speed float64) edit {
	p := &physics{Constants: u.data.Constants(), speed: func(*sim.Body, float64, int32) float64 { return speed }}
	step := func(t *train) { u.step(t, u.graphs[point], p, u.diffs(point, u.index)...) }
	return edit{train: u.index, point: point, step: step}
}
