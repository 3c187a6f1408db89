package verdict

import (
	"maps"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/protocol"
)

// Shortfall is a way in which a run did less than it planned. Each is a warning, whatever the verdict.
type Shortfall string

// The shortfalls. Their values are part of the summary.
const (
	CutShort        Shortfall = "cut_short"
	PartCoverage    Shortfall = "coverage"
	MostlyUnjoined  Shortfall = "mostly_unjoined"
	NotStarted      Shortfall = "bots_not_started"
	NotJoined       Shortfall = "bots_not_joined"
	GroupUntested   Shortfall = "group_untested"
	ServerAway      Shortfall = "server_away"
	Restarted       Shortfall = "server_restarted"
	SlowServer      Shortfall = "slow_server"
	Unanswered      Shortfall = "requests_unanswered"
	ChecksMissed    Shortfall = "checks_missed"
	GoalsMissed     Shortfall = "goals_missed"
	StepsNotReached Shortfall = "steps_not_reached"
	FaultsUnfired   Shortfall = "faults_unfired"
	NothingMoved    Shortfall = "nothing_moved"
)

const (
	// fullShare is the coverage below which a run gets a warning.
	fullShare = 0.99
	// slowShare is the part of its intended rate below which a server is slow.
	slowShare = 0.9
	// In less time than this for each bot, a rate or the share of joining says nothing.
	longEnough = 2 * time.Second
)

// Shortfalls lists what a run that has ended planned and did not do.
func Shortfalls(r *result.Result) (found []Shortfall) {
	if r.Running {
		return nil
	}
	note := func(shortfall Shortfall, applies bool) {
		if applies {
			found = append(found, shortfall)
		}
	}
	note(CutShort, r.CutShort)
	if c := JudgedCoverage(r); c != nil {
		note(PartCoverage, c.Lost() > 0 && c.Share() < fullShare)
		lasted := c.Total() >= longEnough*time.Duration(r.Bots.Started)
		note(MostlyUnjoined, lasted && c.Joining+c.Own-c.Left > c.Checked+c.Lost())
	}
	note(NotStarted, r.Bots.Started < r.Plan.Bots)
	note(NotJoined, r.Bots.Joined < r.Bots.Started)
	note(GroupUntested, len(UntestedGroups(r)) > 0)
	note(ServerAway, len(r.Away) > 0)
	note(Restarted, r.Restarts > 0)
	tps, intended := r.Metrics[metrics.TPS], min(r.Plan.TPS, protocol.TicksPerSecond)
	note(SlowServer, tps.Spread != nil && r.Elapsed >= longEnough && tps.Avg < slowShare*intended)
	note(Unanswered, r.Requests.Unanswered+r.Requests.Open > 0)
	note(ChecksMissed, len(r.Unchecked) > 0)
	note(GoalsMissed, slices.ContainsFunc(r.Goals, func(g result.Goal) bool { return g.Checked < g.Planned }))
	unfinished := func(s result.Scenario) bool { return len(s.NotReached) > 0 }
	note(StepsNotReached, slices.ContainsFunc(r.Scenarios, unfinished))
	note(FaultsUnfired, len(r.UnfiredFaults) > 0)
	note(NothingMoved, r.Coverage != nil && r.Ticks > 0 && r.MovingTicks == 0 && !r.OrderOnly)
	return found
}

// UntestedGroups names the impaired groups that got no bot, or whose bots applied no tick, so that nobody takes the
// run for a test of them.
func UntestedGroups(r *result.Result) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Network.Links)), func(name string) bool {
		coverage := r.Groups[name].Coverage
		return coverage.Checked+coverage.Unchecked > 0
	})
}
