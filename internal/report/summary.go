// Package report puts a run's result and its verdict into words and files, for people and for machines.
package report

import (
	"encoding/json"
	"math"
	"time"

	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/host"
	"example.com/trainbot/internal/base/version"
	"example.com/trainbot/reconcile"
)

// Format is the version of the summary's JSON. Fields may be added without changing it.
const Format = 1

// Summary is all that a run has to say. docs/results.md describes its JSON form.
type Summary struct {
	Format  int             `json:"format"`
	Verdict verdict.Verdict `json:"verdict"`
	Reason  string          `json:"reason"`
	// Running is set in the summaries that are written while the run goes on.
	Running  bool `json:"running,omitempty"`
	CutShort bool `json:"cut_short,omitempty"`
	// Coverage is nil for a replay, and in the summaries of older releases.
	Coverage   *result.Coverage `json:"coverage,omitempty"`
	NotChecked []NotChecked     `json:"not_checked"`

	Command         string            `json:"command"`
	Version         string            `json:"version"`
	Seed            uint64            `json:"seed"`
	URL             string            `json:"url"`
	Target          result.TargetKind `json:"target,omitempty"`
	Verify          string            `json:"verify"`
	HashScheme      string            `json:"hash_scheme,omitempty"`
	TrainDataDigest string            `json:"train_data_digest,omitempty"`
	Started         time.Time         `json:"started"`
	Seconds         float64           `json:"seconds"`
	Labels          map[string]string `json:"labels,omitempty"`
	Settings        map[string]any    `json:"settings,omitempty"`

	Bots        result.Bots     `json:"bots"`
	Ticks       uint64          `json:"ticks"`
	MovingTicks uint64          `json:"moving_ticks"`
	Hashes      Hashes          `json:"hashes"`
	Resyncs     uint64          `json:"resyncs"`
	Reconnects  uint64          `json:"reconnects"`
	Restarts    int             `json:"restarts"`
	Replicas    int             `json:"replicas"`
	Requests    result.Requests `json:"requests"`
	NotVerified []string        `json:"not_verified"`

	Incidents        []result.Incident      `json:"incidents"`
	IncidentsOmitted map[reconcile.Kind]int `json:"incidents_omitted,omitempty"`
	ServerAway       []result.Absence       `json:"server_away"`
	AwayOmitted      int                    `json:"server_away_omitted,omitempty"`

	Metrics    map[string]metrics.Stat `json:"metrics"`
	Groups     map[string]result.Group `json:"groups,omitempty"`
	Network    connections.Counts      `json:"network,omitzero"`
	Thresholds []metrics.Outcome       `json:"thresholds"`
	Capacity   *result.Capacity        `json:"capacity,omitempty"`
	Scenarios  []result.Scenario       `json:"scenarios,omitempty"`
	PlayerLoad *result.PlayerLoad      `json:"player_load,omitempty"`
	Faults     []result.Fault          `json:"faults,omitempty"`
	Trainbot   host.Tally              `json:"trainbot,omitzero"`
	Warnings   []string                `json:"warnings"`
	Variation  *metrics.Variation      `json:"variation,omitempty"`
	Checks     []RuleResult            `json:"checks,omitempty"`
	// Hunt adds its fields to the summary of a hunt.
	*result.Hunt

	result result.Result
	// pages has the name of each recording's page.
	pages map[string]string
}

// Hashes counts the ticks with a real hash.
type Hashes struct {
	Verified   uint64 `json:"verified"`
	Mismatched uint64 `json:"mismatched"`
}

// New sums up a result, and gives its verdict.
func New(command string, r result.Result) *Summary {
	s := &Summary{
		Format: Format, Command: command, Version: version.String(), Seed: r.Seed, URL: r.URL, Verify: "hash",
		Target: r.Target, Started: r.Started, Seconds: math.Round(r.Elapsed.Seconds()*1000) / 1000,
		Bots: r.Bots, Ticks: r.Stats.Ticks, MovingTicks: r.Stats.MovingTicks, Hashes: Hashes{r.Stats.Verified, r.Stats.Mismatched},
		Resyncs: r.Stats.Resyncs, Reconnects: r.Stats.Reconnects, NotVerified: list(r.Skipped),
		Incidents: list(r.Incidents), IncidentsOmitted: r.Omitted, ServerAway: list(r.Away), AwayOmitted: r.AwayOmitted,
		Metrics: r.Metrics, Thresholds: list(r.Thresholds), Capacity: r.Capacity, Scenarios: r.Scenarios, Faults: r.Faults,
		Checks: ruleResults(r.Check), Hunt: r.Hunt, Trainbot: r.Self, Warnings: list(r.Warnings), Variation: r.Variation, result: r,
		Running: r.Running, CutShort: r.CutShort, Coverage: r.Coverage, NotChecked: notChecked(&r),
		Restarts: r.Restarts, Replicas: r.Replicas, Requests: r.Requests, Groups: r.Groups, PlayerLoad: r.PlayerLoad, Network: r.Network,
	}
	if s.Metrics == nil {
		s.Metrics = map[string]metrics.Stat{}
	}
	if r.OrderOnly {
		s.Verify = "order"
	}
	if r.Scheme != nil {
		s.HashScheme = r.Scheme.String()
	}
	if r.Data != nil {
		s.TrainDataDigest = r.Data.Digest()
	}
	for _, shortfall := range s.NotChecked {
		s.Warnings = append(s.Warnings, shortfall.Text)
	}
	decision := verdict.Decide(&r)
	s.Verdict, s.Reason = decision.Verdict, reason(&r, decision)
	return s
}

// list is never null in JSON.
func list[T any](items []T) []T { return append([]T{}, items...) }

// JSON returns the summary as it is saved.
func (s *Summary) JSON() ([]byte, error) {
	text, err := json.MarshalIndent(s, "", "  ")
	return append(text, '\n'), err
}
