package verdict

import "example.com/trainbot/internal/observe"

// ofCheck is the verdict of trainbot check. A skipped rule counts for nothing, either way.
func ofCheck(run *observe.CheckRun) Verdict {
	switch {
	case run.Count(observe.RuleFailed) > 0:
		return Failed
	case !run.Reached || run.Count(observe.RulePassed) == 0:
		return Broken
	}
	return Pass
}
