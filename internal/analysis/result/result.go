// Package result holds what happened in a run, as plain data with no pointer into the live run. The engine fills
// it in, package verdict judges it, and package report puts it into words.
package result

import (
	"time"

	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/base/host"
	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Result is what a run has seen so far. Every command fills in the sections that it has. Its JSON form is the body
// of the summary, which docs/results.md describes.
type Result struct {
	URL    string     `json:"url"`
	Target TargetKind `json:"target,omitempty"`
	// Stepped is set if the server waited for the bots, and so ran by no clock.
	Stepped bool `json:"stepped,omitempty"`
	// Tapped is set if the connections are those of real clients, and not of bots.
	Tapped bool `json:"-"`
	// Program is the server's, if a command started it.
	Program string        `json:"-"`
	Seed    uint64        `json:"seed"`
	Started time.Time     `json:"started"`
	Elapsed time.Duration `json:"-"`
	Plan    Plan          `json:"-"`
	// Running is set until the run has ended. CutShort is set if it was stopped before the end that it had planned.
	Running  bool `json:"running,omitempty"`
	CutShort bool `json:"cut_short,omitempty"`

	Stats
	Bots      Bots `json:"bots"`
	Connected int  `json:"-"`
	// Replicas is the most that were alive at once.
	Replicas  int            `json:"replicas"`
	OrderOnly bool           `json:"-"`
	Data      *sim.TrainData `json:"-"`
	Scheme    *sim.Scheme    `json:"-"`
	// Skipped lists the tags that were stepped over, and so not verified.
	Skipped  []string `json:"not_verified"`
	Warnings []string `json:"-"`
	// Unchecked is the warnings about a planned check that a bot could not make, such as an audit.
	Unchecked []string `json:"-"`
	// LostOutput is why a file that was asked for, such as the recording of the whole run, is incomplete.
	LostOutput error `json:"-"`

	// Coverage is nil for a replay, which has no bot time, and in the summaries of the first release.
	Coverage *Coverage `json:"coverage,omitempty"`
	// Goals is what the command set out to check beside the bots' time.
	Goals Goals `json:"goals,omitempty"`
	// Groups is set if some bots were on an impaired link. The unimpaired ones are then the group Unimpaired.
	Groups   map[string]Group   `json:"groups,omitempty"`
	Network  connections.Counts `json:"network,omitzero"`
	Requests Requests           `json:"requests"`
	// Unserved is how long, at the end, no bot had been given a tick.
	Unserved time.Duration `json:"-"`
	Restarts int           `json:"restarts"`

	Incidents []Incident `json:"incidents"`
	// Omitted counts, by kind, the reports that came after the list of incidents was full.
	Omitted     map[reconcile.Kind]int `json:"incidents_omitted,omitempty"`
	Away        []Absence              `json:"server_away"`
	AwayOmitted int                    `json:"server_away_omitted,omitempty"`
	// LastFailure is why a bot last failed to join or lost its connection.
	LastFailure string `json:"-"`

	Metrics   map[string]metrics.Stat `json:"metrics"`
	Variation *metrics.Variation      `json:"variation,omitempty"`
	Series    []Point                 `json:"-"`
	Self      host.Tally              `json:"trainbot,omitzero"`
	// Totals is what Metrics sums up. It is set once the run has ended.
	Totals *metrics.Window `json:"-"`

	Thresholds []metrics.Outcome `json:"thresholds"`
	Capacity   *Capacity         `json:"capacity,omitempty"`
	Scenarios  []Scenario        `json:"scenarios,omitempty"`
	// Clients is what real clients did that may mean a desync, and whether their streams were right.
	Clients []session.Finding `json:"clients,omitempty"`
	// Actions is what random play has sent, by a scenario's word for it.
	Actions map[string]Outcomes `json:"actions,omitempty"`
	// PlayerLoad is set if bots had the player profile or replayed a packet log.
	PlayerLoad *PlayerLoad `json:"player_load,omitempty"`
	// Hunt is set if the result sums up the episodes of a hunt.
	*Hunt
	// Checks is set if the result is that of trainbot check, and Unreachable if that could make no connection.
	Checks      Checks `json:"checks,omitempty"`
	Unreachable bool   `json:"-"`
	// Faults are those that the embedded server acted out, and UnfiredFaults those that it never could.
	Faults        []Fault  `json:"faults,omitempty"`
	UnfiredFaults []string `json:"-"`
}

// Noun is what the run's connections are.
func (r *Result) Noun() string {
	if r.Tapped {
		return "client"
	}
	return "bot"
}

// TargetKind says whose server a result is about.
type TargetKind string

// The kinds of target.
const (
	TargetURL       TargetKind = "url"
	TargetCommand   TargetKind = "command"
	TargetEmbedded  TargetKind = "embedded"
	TargetRecording TargetKind = "recording"
)

// Plan is what the run set out to do, as far as the verdict holds it to that.
type Plan struct {
	// Bots is the most that were to run at once. It is zero where a search or a Locust master decides.
	Bots int
	// Duration is zero if the run has no set length.
	Duration time.Duration
	// TPS is the server's intended rate.
	TPS        float64
	StallAfter time.Duration
	Known      KnownRules
	// MinCoverage is the share of its time and of each goal that a pass needs. Nil means the default.
	MinCoverage *float64
}

// Bots counts a run's bots.
type Bots struct {
	Started int `json:"started"`
	// Joined counts those that joined at least once.
	Joined int `json:"joined"`
}

// Stats is what the bots have done, summed.
type Stats struct {
	Ticks       uint64 `json:"ticks"`
	MovingTicks uint64 `json:"moving_ticks"`
	Hashes      `json:"hashes"`
	Resyncs     uint64 `json:"resyncs"`
	Reconnects  uint64 `json:"reconnects"`
}

// Hashes counts the ticks with a real hash.
type Hashes struct {
	Verified   uint64 `json:"verified"`
	Mismatched uint64 `json:"mismatched"`
}

// StatsOf gives the counts of one replica.
func StatsOf(s reconcile.Stats) Stats {
	return Stats{Ticks: s.Ticks, MovingTicks: s.MovingTicks, Hashes: Hashes{s.Verified, s.Mismatched}}
}

// Add returns the sum of two counts.
func (s Stats) Add(o Stats) Stats {
	hashes := Hashes{s.Verified + o.Verified, s.Mismatched + o.Mismatched}
	return Stats{
		s.Ticks + o.Ticks, s.MovingTicks + o.MovingTicks, hashes, s.Resyncs + o.Resyncs, s.Reconnects + o.Reconnects,
	}
}

// Unimpaired names the group of the bots whose link trainbot leaves alone.
const Unimpaired = "unimpaired"

// Group is the bots that share one kind of link. Its JSON form is part of the summary.
type Group struct {
	Bots     Bots                    `json:"bots"`
	Coverage Coverage                `json:"coverage"`
	Metrics  map[string]metrics.Stat `json:"metrics"`
}

// Requests counts the requests that should be answered. Its JSON form is part of the summary.
type Requests struct {
	Answered int64 `json:"answered"`
	// Unanswered ones timed out, got an error or a reply that did not decode, or had waited for seconds when their
	// connection ended.
	Unanswered int64 `json:"unanswered"`
	// Open ones had waited for longer than usual when their connection or the run ended.
	Open int64 `json:"open"`
	// UnansweredTimetables is the part of Unanswered that only asked for a timetable. A soak asks of its own
	// accord, and a server for watchers need not answer.
	UnansweredTimetables int64 `json:"-"`
}

// Add returns the sum of two counts.
func (r Requests) Add(o Requests) Requests {
	timetables := r.UnansweredTimetables + o.UnansweredTimetables
	return Requests{r.Answered + o.Answered, r.Unanswered + o.Unanswered, r.Open + o.Open, timetables}
}

// Outcomes counts what became of one kind of action.
type Outcomes struct {
	Taken      int `json:"taken"`
	Refused    int `json:"refused"`
	Unanswered int `json:"unanswered"`
}

// Fault is a planted fault that the embedded server acted out.
type Fault struct {
	Fault string         `json:"fault"`
	Tick  uint32         `json:"tick"`
	Train *protocol.GUID `json:"train,omitempty"`
	Node  *int32         `json:"node,omitempty"`
}

// Absence is one time that the server was away: from the first lost connection, or in a stall from the last tick,
// until those bots were back, but for any that stayed out into the next one. Its JSON form is part of the summary.
type Absence struct {
	From time.Time `json:"from"`
	// To is nil if some never came back. Seconds is then how long they waited.
	To      *time.Time `json:"to"`
	Seconds float64    `json:"seconds,omitempty"`
	Bots    int        `json:"bots"`
	// HungUp is why the first bot ended its connection: a stall or a protocol error. It is empty if it was cut off.
	HungUp reconcile.Kind `json:"hung_up,omitempty"`
	// Recording holds the last moments before it, for the first few absences of a run.
	Recording string `json:"recording,omitempty"`
}

// Length is how long it lasted.
func (a *Absence) Length() time.Duration { return time.Duration(a.Seconds * float64(time.Second)) }

// LastedUntil sets the length.
func (a *Absence) LastedUntil(now time.Time) {
	a.Seconds = now.Sub(a.From).Round(time.Millisecond).Seconds()
}
