// Package scenarios runs trainbot's YAML scenarios from Go, most often inside a test. docs/scenarios.md describes
// the language.
package scenarios

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"io/fs"
	"path/filepath"
	"testing"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

//go:embed bundled
var bundled embed.FS

//go:embed schema.json
var schema []byte

// Bundled returns the scenarios that come with trainbot, as NAME.yaml.
func Bundled() fs.FS {
	files, _ := fs.Sub(bundled, "bundled") // the name is a constant
	return scenario.Public{FS: files}
}

// Schema returns the JSON Schema of a scenario file, for editors.
func Schema() []byte { return bytes.Clone(schema) }

// Options says how to run a scenario. The zero value steps an embedded server on the native wire.
type Options struct {
	// Files is where the scenario and its includes are read from. Nil means the disk.
	Files fs.FS
	// Vars take the place of the scenario's own variables.
	Vars map[string]string
	// Seed, unless zero, takes the place of the scenario's.
	Seed uint64

	// Known are the rules of bugs that have been filed, as for --known.
	Known []string

	// Server is a URL to play against, in which case the scenario's world is skipped.
	Server string
	// TrainData is that server's train.json, which tcp:// needs.
	TrainData *sim.TrainData
	// MasterFolder is the folder on disk that holds it, mods/<mod>/master, which steps that build need.
	MasterFolder string
	// Wire is "ws" or "tcp", for the embedded server.
	Wire string
	// Realtime runs the embedded server by the wall clock.
	Realtime bool
	// Out, if set, is a folder for the reports and for a recording of each incident. What an earlier run left there
	// moves to earlier/N, and two runs at once cannot share it.
	Out string
}

// Result is how a scenario ended.
type Result struct {
	Name string
	// Verdict is pass, failed, desync, broken or inconclusive.
	Verdict string
	// EndTick is the last tick. EndHash covers the trains and rails at that tick, if the server was stepped.
	EndTick uint32
	EndHash string
	// Summary is what trainbot play --json writes.
	Summary []byte
}

// ErrNotPassed is wrapped by the error of a scenario that ran and did not pass.
var ErrNotPassed = errors.New("the scenario did not pass")

func specOf(path string, options Options) (engine.Spec, error) {
	if options.Files == nil {
		options.Files = userfile.Disk{}
	}
	scenario, err := scenario.Load(options.Files, path, options.Vars)
	if err != nil {
		return engine.Spec{}, err
	}
	seed := cmp.Or(options.Seed, scenario.Seed)
	server := refserver.Config{World: scenario.World, Faults: scenario.Faults, Seed: seed}
	spec := engine.Spec{
		Scenario: scenario, Target: engine.Target{URL: options.Server, Wire: options.Wire, Server: server},
		Bot: client.Options{Seed: seed, TrainData: options.TrainData}, Group: client.GroupOptions{ShareReplicas: true},
		OutDir: options.Out, RecordExpected: true, MasterFolder: options.MasterFolder,
	}
	if warning := scenario.TravelWarning(); warning != "" && options.Server != "" {
		spec.Warnings = []string{warning}
	}
	if options.Realtime {
		spec.Target.TPS = protocol.TicksPerSecond
	}
	spec.Known, err = (&settings.KnownBugs{Known: options.Known}).KnownRules()
	return spec, err
}

// Run plays a scenario. If it runs and does not pass, the Result is valid and the error has the full report.
func Run(ctx context.Context, path string, options Options) (Result, error) {
	play := func(progress func(result.Result)) (result.Result, error) {
		spec, err := specOf(path, options)
		if err != nil {
			return result.Result{}, err
		}
		spec.Hooks.Progress = progress
		return engine.Do(ctx, spec)
	}
	inputs := []string{path}
	if options.Files != nil {
		inputs = append(inputs, filepath.Join(options.Out, filepath.Base(path))) // Files may be the folder itself
	}
	summary, saveErr := report.Gather("play", options.Out, inputs, play)
	if summary == nil {
		return Result{}, saveErr
	}
	outcome := summary.Scenarios[0]
	result := Result{Name: outcome.Name, Verdict: string(summary.Verdict)}
	result.EndTick, result.EndHash = outcome.EndTick, outcome.EndHash
	var err error
	result.Summary, err = summary.JSON()
	err = errors.Join(err, saveErr)
	if summary.Verdict != verdict.Pass || !outcome.Passed {
		err = errors.Join(ErrNotPassed, errors.New(summary.Text()), err)
	}
	return result, err
}

// Test plays a scenario, and fails the test unless it passes.
func Test(t testing.TB, path string, options Options) Result {
	t.Helper()
	result, err := Run(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
