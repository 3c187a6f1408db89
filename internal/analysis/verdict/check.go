package verdict

import "example.com/trainbot/internal/analysis/result"

// ofCheck is the verdict of trainbot check. A skipped rule counts for nothing, either way.
func ofCheck(run *result.CheckRun) Verdict {
	switch {
	case run.Count(result.RuleFailed) > 0:
		return Failed
	case !run.Reached || run.Count(result.RulePassed) == 0:
		return Broken
	}
	return Pass
}
