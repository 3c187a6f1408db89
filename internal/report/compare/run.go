package compare

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/report"
)

const maxSummaryBytes = 64 << 20

// verdicts runs from best to worst.
var verdicts = []verdict.Verdict{verdict.Pass, verdict.Failed, verdict.Inconclusive, verdict.Broken, verdict.Desync}

// Identity says which run a side of a comparison is.
type Identity struct {
	Path    string            `json:"path"`
	Command string            `json:"command"`
	Version string            `json:"version"`
	Started time.Time         `json:"started"`
	Verdict verdict.Verdict   `json:"verdict"`
	Reason  string            `json:"reason"`
	Labels  map[string]string `json:"labels,omitempty"`
}

// Run is a saved summary.
type Run struct {
	report.Summary
	Path string `json:"-"`
	// Coverage is the share as it was saved, which the summary's own type would work out again.
	Coverage struct {
		Share *float64 `json:"share"`
	} `json:"coverage"`
}

func (r *Run) identity() Identity {
	return Identity{r.Path, r.Command, r.Version, r.Started, r.Verdict, r.Reason, r.Labels}
}

// Load reads a summary, or the one in a folder that --out wrote.
func Load(path string) (*Run, error) {
	file := path
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		file = filepath.Join(path, "summary.json")
	}
	text, err := userfile.ReadText(userfile.Disk{}, file, maxSummaryBytes)
	if err != nil {
		return nil, fmt.Errorf("%w; name a summary that --json wrote, or a folder that --out wrote", err)
	}
	run := &Run{Path: path}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // a setting such as the seed may have more digits than a float64
	err = decoder.Decode(run)
	if err == nil && decoder.More() {
		err = errors.New("more follows its end")
	}
	switch {
	case run.Format > report.Format:
		const newer = "%s has summary format %d, and this trainbot reads %d; use a later release"
		return nil, fmt.Errorf(newer, file, run.Format, report.Format)
	case err != nil:
		return nil, fmt.Errorf("%s is not the JSON summary of a run: %w", file, err)
	case run.Format != report.Format || !slices.Contains(verdicts, run.Verdict):
		return nil, fmt.Errorf(`%s is not the JSON summary of a run: it lacks "format" or "verdict"`, file)
	}
	return run, nil
}

// figure returns a number by the names that a rule uses for it.
func (r *Run) figure(metric, statistic string) (value float64, present bool) {
	switch {
	case metric == kindCoverage && r.Coverage.Share != nil:
		return *r.Coverage.Share, true
	case metric == kindCapacity && r.Capacity != nil:
		return float64(r.Capacity.Bots), true
	}
	stat, present := r.Metrics[metric]
	if whole, _ := metrics.Split(metric); !present && slices.Contains(metrics.Counters, whole) {
		_, present = r.Metrics[whole] // a summary leaves out the classes that stayed at zero
	}
	value, has := stat.Figure(statistic)
	return value, present && has
}
