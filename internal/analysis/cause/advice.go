package cause

import "example.com/trainbot/sim"

// nextSteps is what to do about a cause that has no better advice of its own.
var nextSteps = map[Kind]string{
	HashTiming: "send the hashes of the live state after the tick's step and events, and before the next diffs",
	Encoding:   "compare what the server hashes and sends with docs/spec/hashes.md and docs/spec/wire.md",
	IDs:        "give each event, each bundle's diffs and each hash the next id of its tick, as it is sent",
	Diff: "send each train one diff with all that has changed since clients were last told, in the tick whose step " +
		"uses it",
	Physics:       stepAdvice + " with docs/spec/motion.md",
	SilentChange:  "find the code that makes this change, and have it send an event once the change is complete",
	StaleSnapshot: "build a joiner's snapshots from the live state, in the same moment as their watermark",
	LostEvent:     "send every event that has an id to every client",
}

// diffAdvice is by rule.
var diffAdvice = map[string]string{
	ruleID(Diff, dockingPart): "flag a docking in just the tick in which the nose stops on its node: clients keep a " +
		"flag until it does, and then set the speed and the accumulated distance to 0",
	ruleID(Diff, reversalPart): "flag a reversal in just the tick whose step it comes before, and turn the train as " +
		"docs/spec/motion.md says",
	ruleID(Diff, nodePart): "in each tick in which a nose passes a node, have its train's diff name the node that it " +
		"is then heading for",
}

// advice is for a cause that was located from trials. It is empty if nextSteps says it all.
func (c *Cause) advice() string {
	switch {
	case c.Is(Unknown):
		return "it is either a wrong step or a change beside it; let the run go on, since a wrong step fails again " +
			"in like circumstances, and a change does not"
	case c.Is(Physics) && c.cases.needs()&docking != 0:
		return "stop a train that docks as clients do: at the node, with its speed and its accumulated distance at 0"
	case c.Is(Physics):
		return c.cases.termAdvice(sim.FieldNamed(c.Field))
	case c.Is(SilentChange) && c.cases.mayBeSteps():
		return "make the example a unit test of the step; if that passes, find the code that changes the train " +
			"between two steps with no event, or that skips or repeats a step"
	case c.Field == sim.FieldExists.Name():
		return "send one event for each train that is created or deleted, in the order in which that happens"
	case c.cases.needs()&afterEvent != 0 && (c.Is(Diff) || c.Is(SilentChange)):
		return "send a train's event once its change is complete and with the state of that moment, and build " +
			"the next diff from that state"
	}
	return diffAdvice[c.Rule]
}
