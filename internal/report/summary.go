// Package report turns a run's result into a verdict, and writes it for people and for machines.
package report

import (
	"encoding/json"
	"errors"
	"math"
	"path/filepath"
	"time"

	"example.com/trainbot/internal/behave/script"
	"example.com/trainbot/internal/observe/host"
	"example.com/trainbot/internal/observe/metrics"
	"example.com/trainbot/internal/safe"
	"example.com/trainbot/internal/server"
	"example.com/trainbot/internal/swarm"
	"example.com/trainbot/internal/version"
	"example.com/trainbot/reconcile"
)

// Format is the version of the summary's JSON. Fields may be added without changing it.
const Format = 1

// Summary is all that a run has to say. docs/summary.md describes its JSON form.
type Summary struct {
	Format  int     `json:"format"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// Running is set in the summaries that are written while the run goes on.
	Running bool `json:"running,omitempty"`

	Command         string    `json:"command"`
	Version         string    `json:"version"`
	Seed            uint64    `json:"seed"`
	URL             string    `json:"url"`
	Verify          string    `json:"verify"`
	HashScheme      string    `json:"hash_scheme,omitempty"`
	TrainDataDigest string    `json:"train_data_digest,omitempty"`
	Started         time.Time `json:"started"`
	Seconds         float64   `json:"seconds"`

	Bots        swarm.Bots `json:"bots"`
	Ticks       uint64     `json:"ticks"`
	MovingTicks uint64     `json:"moving_ticks"`
	Hashes      Hashes     `json:"hashes"`
	Resyncs     uint64     `json:"resyncs"`
	Reconnects  uint64     `json:"reconnects"`
	NotVerified []string   `json:"not_verified"`

	Incidents        []swarm.Incident       `json:"incidents"`
	IncidentsOmitted map[reconcile.Kind]int `json:"incidents_omitted,omitempty"`
	ServerAway       []swarm.Absence        `json:"server_away"`
	AwayOmitted      int                    `json:"server_away_omitted,omitempty"`

	Metrics    map[string]metrics.Stat `json:"metrics"`
	Thresholds []metrics.Outcome       `json:"thresholds"`
	Capacity   *swarm.Capacity         `json:"capacity,omitempty"`
	Scenarios  []script.Outcome        `json:"scenarios,omitempty"`
	Faults     []server.FaultReport    `json:"faults,omitempty"`
	Trainbot   host.Tally              `json:"trainbot,omitzero"`
	Warnings   []string                `json:"warnings"`

	series []swarm.Point
}

// Hashes counts the ticks with a real hash.
type Hashes struct {
	Verified   uint64 `json:"verified"`
	Mismatched uint64 `json:"mismatched"`
}

// New sums up a result, and gives its verdict.
func New(command string, seed uint64, r swarm.Result, scenarios []script.Outcome) *Summary {
	s := &Summary{
		Format: Format, Command: command, Version: version.String(), Seed: seed, URL: r.URL, Verify: "hash",
		Started: r.Started, Seconds: math.Round(r.Elapsed.Seconds()*1000) / 1000,
		Bots: r.Bots, Ticks: r.Stats.Ticks, MovingTicks: r.Stats.MovingTicks, Hashes: Hashes{r.Stats.Verified, r.Stats.Mismatched},
		Resyncs: r.Stats.Resyncs, Reconnects: r.Stats.Reconnects, NotVerified: list(r.Skipped),
		Incidents: list(r.Incidents), IncidentsOmitted: r.Omitted, ServerAway: list(r.Away), AwayOmitted: r.AwayOmitted,
		Metrics: r.Metrics, Thresholds: list(r.Thresholds), Capacity: r.Capacity, Scenarios: scenarios,
		Trainbot: r.Self, Warnings: list(r.Warnings), series: r.Series,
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
	s.Verdict, s.Reason = s.judge()
	return s
}

// list is never null in JSON.
func list[T any](items []T) []T { return append([]T{}, items...) }

// JSON returns the summary as it is saved.
func (s *Summary) JSON() ([]byte, error) {
	text, err := json.MarshalIndent(s, "", "  ")
	return append(text, '\n'), err
}

// Save writes one form of the summary to a file.
func Save(path string, form func() ([]byte, error)) error {
	content, err := form()
	if err != nil {
		return err
	}
	return safe.WriteFile(path, content)
}

// SaveSummary writes summary.json into a folder.
func (s *Summary) SaveSummary(dir string) error {
	return Save(filepath.Join(dir, "summary.json"), s.JSON)
}

// SaveAll writes summary.json, junit.xml and report.html into a folder, or as many of them as it can.
func (s *Summary) SaveAll(dir string) error {
	return errors.Join(s.SaveSummary(dir), Save(filepath.Join(dir, "junit.xml"), s.JUnit), Save(filepath.Join(dir, "report.html"), s.HTML))
}
