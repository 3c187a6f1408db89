package engine

import (
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/reconcile"
)

const (
	// epilogueTicks is the least that follow a scenario's last step, so that all bots can meet the same incident.
	epilogueTicks = 6
	// hopelessRepeats ends a scenario whose bots fail again after every resync, and so may never close another tick.
	hopelessRepeats = 5
)

// scenarioIsOver returns the test of whether a scenario has nothing left to show. It is also its watchdog: no step can
// end while the server is silent or gone, so such an incident ends the run.
func (r *Run) scenarioIsOver() func() bool {
	var endAt *uint32
	return func() bool {
		tick := r.roles.Tick()
		if r.stepper != nil {
			tick = r.stepper.Now()
		}
		if endAt == nil && (r.roles.Finished() || len(r.roles.Failures()) > 0) {
			endAt = new(tick + epilogueTicks)
		}
		incidents, _ := r.incidents.All()
		hopeless := slices.ContainsFunc(incidents, func(i result.Incident) bool {
			stuck := i.Kind == reconcile.KindStall || i.Repeats >= hopelessRepeats
			return i.UnknownHash || i.Kind == reconcile.KindOutage || (stuck && i.Counts())
		})
		bots, states := r.bots.Size(), map[client.State]int{}
		for i := range bots {
			states[r.bots.Bot(i).State()]++
		}
		allLeft := states[client.StateAway] == bots
		done := endAt != nil && (allLeft || tick >= *endAt && !r.awaitsHash(tick-*endAt, incidents))
		return hopeless || done || states[client.StateEnded] > 0
	}
}

// awaitsHash reports whether a scenario that has gone well so far still needs a real hash for its last step.
func (r *Run) awaitsHash(waited uint32, incidents []result.Incident) bool {
	hashed, _ := r.roles.LastStep()
	decided := len(r.roles.Failures()) > 0 || slices.ContainsFunc(incidents, counts)
	return !hashed && !decided && !r.spec.Bot.OrderOnly && waited <= reconcile.UnverifiedTicks
}

func counts(i result.Incident) bool { return i.Counts() }

// scenarioGoals is for a scenario that has ended with no failure.
func (r *Run) scenarioGoals(res *result.Result) result.Goals {
	var goals result.Goals
	if !r.spec.Steered { // one of Locust's workers has only some of the roles
		goals = r.roles.Goals()
	}
	// A desync sets the bots' worlds anew, and bots that have all left get no more hashes.
	if r.spec.plays() && !res.OrderOnly && len(res.Incidents) == 0 && r.roles.AnyStayed() {
		last := result.Goal{What: "last steps", Planned: 1, Checked: 1, All: true}
		if _, covered := r.roles.LastStep(); !covered {
			last.Checked, last.Withheld = 0, min(1, len(res.Away))
			last.Why = "no real hash came after it to a bot that had stayed connected"
		}
		goals = goals.With(last)
	}
	return goals
}

func (r *Run) scenarioOutcome(res *result.Result, end ending) result.Scenario {
	outcome := result.Scenario{
		Name: r.spec.Scenario.Name, File: r.spec.Scenario.Path,
		Failures: append([]result.Failure{}, r.roles.Failures()...), Drivers: r.roles.Drivers(),
		Seed: res.Seed, EndTick: end.tick, EndHash: end.hash, Seconds: res.Elapsed.Seconds(),
	}
	if res.Running {
		return outcome
	}
	if len(outcome.Failures) == 0 {
		outcome.NotReached = r.roles.NotReached()
		if r.spec.plays() && !r.roles.Finished() {
			why := "an incident"
			if end.cutShort {
				why = "an interrupt"
			}
			outcome.Failures = append(outcome.Failures, result.Failure{
				At: outcome.File, Tick: r.roles.Tick(), Message: why + " ended the scenario before its last step",
			})
		}
	}
	// Whether an expected incident came is not for one of Locust's workers to say.
	if !r.spec.Steered {
		outcome.Failures = append(outcome.Failures, r.roles.MissingIncidents(res.Incidents)...)
	}
	if len(outcome.Failures) == 0 {
		res.Goals = res.Goals.With(r.scenarioGoals(res)...)
	}
	unexpected := len(res.Omitted) > 0 || slices.ContainsFunc(res.Incidents, counts)
	outcome.Passed = len(outcome.Failures)+len(outcome.NotReached)+len(res.UnfiredFaults) == 0 && !unexpected &&
		verdict.GoalsMet(res)
	return outcome
}
