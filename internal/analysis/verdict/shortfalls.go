package verdict

// Shortfall names something that a run planned and did not do.
type Shortfall = string

// Some of the shortfalls.
const (
	GoalsMissed     Shortfall = "goals_missed"
	StepsNotReached Shortfall = "steps_not_reached"
	FaultsUnfired   Shortfall = "faults_unfired"
)
