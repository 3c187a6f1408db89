// Package report puts a run's result and its verdict into words and files, for people and for machines.
package report

import (
	"encoding/json"
	"math"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/version"
)

// Format is the version of the summary's JSON. Fields may be added without changing it.
const Format = 1

// Summary is a result with its verdict: the one value that every report is written from, and that a comparison
// reads back. docs/results.md describes its JSON form.
type Summary struct {
	// A summary is known by these two, so they come first.
	Format  int             `json:"format"`
	Verdict verdict.Verdict `json:"verdict"`

	Reason     string       `json:"reason"`
	NotChecked []NotChecked `json:"not_checked"`
	// Warnings is the result's, and then the texts of NotChecked.
	Warnings []string `json:"warnings"`

	Command  string            `json:"command"`
	Version  string            `json:"version"`
	Labels   map[string]string `json:"labels,omitempty"`
	Settings map[string]any    `json:"settings,omitempty"`

	// These are the saved forms of what the result holds in other types.
	Verify          string  `json:"verify"`
	HashScheme      string  `json:"hash_scheme,omitempty"`
	TrainDataDigest string  `json:"train_data_digest,omitempty"`
	Seconds         float64 `json:"seconds"`

	result.Result

	// ReplayFlags are what a replay needs to meet the incidents again, as they would be typed.
	ReplayFlags string `json:"-"`

	// folder is where the reports are being saved, if they are.
	folder string
	// pages has the name of each recording's page.
	pages map[string]string
}

// New sums up a result, and gives its verdict.
func New(command string, r result.Result) *Summary {
	s := &Summary{
		Format: Format, Command: command, Version: version.String(), Result: r,
		NotChecked: notChecked(&r), Warnings: list(r.Warnings),
		Verify: "hash", Seconds: math.Round(r.Elapsed.Seconds()*1000) / 1000, pages: map[string]string{},
	}
	s.Checks = withDetails(r.Checks)
	s.Skipped, s.Incidents = list(r.Skipped), list(r.Incidents)
	s.Away, s.Thresholds = list(r.Away), list(r.Thresholds)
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
