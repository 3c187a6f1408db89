package compare

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/base/userfile"
)

const (
	maxSummaryBytes = 64 << 20
	summaryFormat   = 1
)

// verdicts runs from best to worst.
var verdicts = []string{"pass", "failed", "inconclusive", "broken", "desync"}

// Identity says which run a side of a comparison is.
type Identity struct {
	Path    string            `json:"path"`
	Command string            `json:"command"`
	Version string            `json:"version"`
	Started time.Time         `json:"started"`
	Verdict string            `json:"verdict"`
	Reason  string            `json:"reason"`
	Labels  map[string]string `json:"labels,omitempty"`
}

// Run is the part of a saved summary that a comparison reads. It is read from the JSON, whose fields never change,
// so that summaries of every release can be compared.
type Run struct {
	Identity
	Format   int  `json:"format"`
	Running  bool `json:"running"`
	CutShort bool `json:"cut_short"`

	URL             string                     `json:"url"`
	Seed            uint64                     `json:"seed"`
	Verify          string                     `json:"verify"`
	HashScheme      string                     `json:"hash_scheme"`
	TrainDataDigest string                     `json:"train_data_digest"`
	Seconds         float64                    `json:"seconds"`
	Settings        map[string]json.RawMessage `json:"settings"`
	Bots            struct {
		Started int `json:"started"`
		Joined  int `json:"joined"`
	} `json:"bots"`

	Coverage *struct {
		Share *float64 `json:"share"`
	} `json:"coverage"`
	Capacity *struct {
		Bots float64 `json:"bots"`
	} `json:"capacity"`
	Incidents []incident `json:"incidents"`
	Scenarios []struct {
		Name   string `json:"name"`
		File   string `json:"file"`
		Passed bool   `json:"passed"`
	} `json:"scenarios"`
	Checks []struct {
		Rule   string `json:"rule"`
		Result string `json:"result"`
	} `json:"checks"`
	Thresholds []metrics.Outcome       `json:"thresholds"`
	Metrics    map[string]metrics.Stat `json:"metrics"`
	Variation  *metrics.Variation      `json:"variation"`
	Trainbot   struct {
		MaxDelay float64  `json:"max_scheduling_delay_ms"`
		ShortOf  []string `json:"short_of"`
	} `json:"trainbot"`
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
	run, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s %w", file, err)
	}
	run.Path = path
	return run, nil
}

func parse(text string) (*Run, error) {
	run := new(Run)
	switch err := json.Unmarshal([]byte(text), run); {
	case run.Format > summaryFormat:
		return nil, fmt.Errorf("has summary format %d, and this trainbot reads %d; use a later release", run.Format, summaryFormat)
	case err != nil:
		return nil, fmt.Errorf("is not the JSON summary of a run: %w", err)
	case run.Format != summaryFormat || !slices.Contains(verdicts, run.Verdict):
		return nil, errors.New(`is not the JSON summary of a run: it lacks "format" or "verdict"`)
	}
	return run, nil
}

// figure returns a number by the names that a rule uses for it.
func (r *Run) figure(metric, statistic string) (value float64, present bool) {
	switch metric {
	case coverage:
		if r.Coverage == nil || r.Coverage.Share == nil {
			return 0, false
		}
		return *r.Coverage.Share, true
	case capacity:
		if r.Capacity == nil {
			return 0, false
		}
		return r.Capacity.Bots, true
	default:
		stat, present := r.Metrics[metric]
		if whole, label := metrics.Split(metric); !present && label != "" && slices.Contains(metrics.Counters, whole) {
			_, present = r.Metrics[whole] // a summary leaves out the classes that stayed at zero
		}
		value, has := stat.Figure(statistic)
		return value, present && has
	}
}
