package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/scenarios"
)

type playFlags struct {
	Scenarios []string    `is:"argument input or-name" help:"the scenarios to play:"`
	_         config.More `help:"each a [PATH] to a file or folder, or a bundled name"`

	Check  bool   `is:"dry-run" help:"only check the files, expressions included"`
	List   bool   `is:"prints" help:"list the bundled scenarios"`
	Show   string `is:"prints" help:"print the bundled scenario of this [NAME], to copy from"`
	Schema bool   `is:"prints" help:"print the JSON Schema of a scenario, for editors"`

	settings.Variables
	settings.Scripted
	outputFlags
	runFlags
	joinFlags
}

func bundledNames() []string { return settings.ScenarioNames(scenarios.Bundled()) }

func (a *app) playCommand() *cobra.Command {
	var f playFlags
	f.Bundled = scenarios.Bundled()
	return a.define(&cobra.Command{
		Use:   "play SCENARIO...",
		Short: "Run scenario files, folders or bundled names",
		Long: `Run YAML scenarios in which named bots act and check the world, while every hash is
verified. Against the embedded server a scenario is deterministic for its seed, and runs as
fast as the bots keep up.`,
		Example: `  trainbot play --list
  trainbot play driving junction
  trainbot play --show driving > mine.yaml
  trainbot play scenarios/ --out report
  trainbot play mine.yaml --server ws://game:8080 --var target=5
  trainbot play repro-1.yaml --server-cmd './my-server --port 0'`,
		ValidArgsFunction: cobra.FixedCompletions(bundledNames(), cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.List || f.Schema || f.Show != "" {
				return a.printBundled(&f)
			}
			return a.play(cmd.Context(), &f)
		},
	}, &f)
}

func (a *app) printBundled(f *playFlags) (err error) {
	content := scenarios.Schema()
	if f.Show != "" {
		if content, err = fs.ReadFile(scenarios.Bundled(), f.Show+".yaml"); err != nil {
			return fmt.Errorf("no bundled scenario is called %q; they are %s",
				f.Show, strings.Join(bundledNames(), ", "))
		}
	} else if f.List {
		content = nil
		for _, name := range bundledNames() {
			scenario, err := scenario.Load(scenarios.Bundled(), name+".yaml", nil)
			if err != nil {
				return err
			}
			content = fmt.Appendf(content, "%-16s %s\n", name, scenario.Name)
		}
	}
	_, err = a.stdout.Write(content)
	return err
}

func (a *app) play(ctx context.Context, f *playFlags) error {
	if len(f.Scenarios) == 0 {
		return errors.New("name a scenario file, a folder or a bundled scenario; trainbot play --list shows those")
	}
	if !f.Check {
		return a.inSession(f.outputFlags, func(s *session) error { return s.play(ctx, f) })
	}
	specs, err := f.specs()
	for _, spec := range specs {
		a.warn(spec.Warnings...)
		_, err = fmt.Fprintln(a.stdout, text.Line(spec.Scenario.Path)+": ok")
	}
	return err
}

// specs checks every scenario before any runs, and reports all that are at fault.
func (f *playFlags) specs() (specs []engine.Spec, err error) {
	names, passedOver, err := scenarioFiles(f.Scenarios)
	for _, name := range names {
		spec, flagErr := f.Spec()
		if flagErr != nil {
			return nil, flagErr
		}
		err = errors.Join(err, f.complete(&spec, name))
		specs = append(specs, spec)
	}
	if err != nil {
		return nil, err
	}
	// The first run gives the warnings of all, so that they come before anything has run.
	var warnings []string
	for i := range specs {
		warnings, specs[i].Warnings = append(warnings, specs[i].Warnings...), nil
	}
	specs[0].Warnings = slices.Concat(warnings, notPlayed(passedOver, f.Scenarios, specs))
	return specs, nil
}

func (f *playFlags) complete(spec *engine.Spec, name string) error {
	loaded, err := f.LoadScenario(userfile.Disk{}, name)
	if err != nil {
		return err
	}
	f.UseScenario(spec, loaded)
	if spec.Scenario.NeedsWorld && spec.Bot.OrderOnly {
		return fmt.Errorf("%s: %w", name, scenario.ErrNeedsWorld)
	}
	if err := f.Embed(spec, f.Realtime); err != nil || f.Check {
		return err
	}
	return spec.Check()
}

func (s *session) play(ctx context.Context, f *playFlags) error {
	specs, err := f.specs()
	if err != nil {
		return err
	}
	if err := s.approve(ctx, specs...); err != nil {
		return err
	}
	for _, spec := range specs {
		result, err := s.run(ctx, spec, metricsFlags{})
		if err != nil {
			return fmt.Errorf("%s: %w", spec.Scenario.Path, err)
		}
		outcome, word := result.Scenarios[0], "FAIL"
		if outcome.Passed {
			word = "ok"
		} else if len(outcome.Failures)+len(result.Incidents) == 0 {
			word = "part"
		}
		s.console.Log(fmt.Sprintf("%-4s  %s (to tick %d, in %s)",
			word, outcome.Name, outcome.EndTick, result.Elapsed.Round(time.Millisecond)))
		if path := spec.Scenario.Path; !outcome.Passed {
			s.keepServerOutput(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		}
	}
	return nil
}

// scenarioFiles replaces each folder with the scenarios under it. It also says why it passed over each thing there
// that may have been meant as one.
func scenarioFiles(args []string) (names []string, passedOver map[string]string, err error) {
	passedOver = map[string]string{}
	for _, arg := range args {
		found := []string{arg}
		if info, _ := os.Stat(arg); info != nil && info.IsDir() {
			found, err = readFolder(arg, passedOver)
		}
		if err != nil || len(found) == 0 {
			return nil, nil, cmp.Or(err, fmt.Errorf("the folder %s has no scenario (.yaml or .yml)", arg))
		}
		names = append(names, found...)
	}
	return names, passedOver, nil
}

func readFolder(dir string, passedOver map[string]string) (names []string, err error) {
	err = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if below, _ := filepath.Rel(dir, path); err == nil && entry.IsDir() && userfile.IsEarlier(below) {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		extension := strings.ToLower(filepath.Ext(path))
		isYAML := extension == ".yaml" || extension == ".yml"
		switch target, err := os.Stat(path); {
		case err == nil && target.IsDir():
			passedOver[path] = "it is a link to a folder; name it to play it"
		case isYAML && scenario.IsStepList(userfile.Disk{}, path):
			passedOver[path] = "it is a list of steps, and no scenario includes it"
		case isYAML:
			names = append(names, path)
		case extension == ".json":
			if _, err := scenario.Load(userfile.Disk{}, path, nil); err == nil {
				passedOver[path] = "only .yaml and .yml files are taken from a folder; name it to play it"
			}
		}
		return nil
	})
	return names, err
}

// notPlayed gives a warning for each thing that was passed over, and that is neither named nor included.
func notPlayed(passedOver map[string]string, args []string, specs []engine.Spec) (warnings []string) {
	used := map[string]bool{}
	for _, arg := range args {
		used[absolute(arg)] = true
	}
	for _, spec := range specs {
		for _, name := range spec.Scenario.Files {
			used[absolute(name)] = true
		}
	}
	for _, path := range slices.Sorted(maps.Keys(passedOver)) {
		if !used[absolute(path)] {
			warnings = append(warnings, fmt.Sprintf("%s was not played: %s", path, passedOver[path]))
		}
	}
	return warnings
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // it fails only without a working folder
	return cmp.Or(whole, path)
}
