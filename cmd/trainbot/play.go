package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/scenarios"
)

type playFlags struct {
	bot    botFlags
	server serverFlags
	target targetFlags
	output outputFlags

	show                string
	vars                []string
	check, list, schema bool
}

func (a *app) playCommand() *cobra.Command {
	var f playFlags
	cmd := &cobra.Command{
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
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.list || f.schema || f.show != "" {
				return a.printBundled(&f)
			}
			return a.play(cmd.Context(), &f, cmd.Flags().Changed, args)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.target.add(cmd, "play against this `URL`, not the embedded server; with --server-cmd, where that will listen", "scenario")
	addVars(cmd, &f.vars)
	flags.BoolVar(&f.check, "check", false, "only check the files, expressions included")
	flags.BoolVar(&f.list, "list", false, "list the bundled scenarios")
	flags.StringVar(&f.show, "show", "", "print the bundled scenario of this `NAME`, to copy from")
	flags.BoolVar(&f.schema, "schema", false, "print the JSON Schema of a scenario, for editors")
	inGroup(cmd, groupOutput, f.output.add)
	f.bot.add(cmd)
	f.server.addEmbedded(cmd)
	return cmd
}

func (a *app) printBundled(f *playFlags) (err error) {
	content := scenarios.Schema()
	if f.show != "" {
		if content, err = fs.ReadFile(scenarios.Bundled(), f.show+".yaml"); err != nil {
			return fmt.Errorf("no bundled scenario is called %q; they are %s", f.show, strings.Join(bundledNames(), ", "))
		}
	} else if f.list {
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

func (a *app) play(ctx context.Context, f *playFlags, changed func(string) bool, args []string) error {
	if len(args) == 0 {
		return errors.New("name a scenario file, a folder or a bundled scenario; trainbot play --list shows those")
	}
	if !f.check {
		s := a.startSession("play", f.output)
		return s.end(s.play(ctx, f, changed, args))
	}
	specs, err := f.specs(args, changed)
	for _, spec := range specs {
		_, err = fmt.Fprintln(a.stdout, text.Line(spec.Scenario.Path)+": ok")
	}
	return err
}

// specs checks every scenario before any runs, and reports all that are at fault.
func (f *playFlags) specs(args []string, changed func(string) bool) (specs []engine.Spec, err error) {
	names, err := scenarioFiles(args)
	for _, name := range names {
		spec, flagErr := f.target.spec(&f.bot)
		if flagErr != nil {
			return nil, flagErr
		}
		err = errors.Join(err, f.complete(&spec, name, changed))
		specs = append(specs, spec)
	}
	if err != nil {
		return nil, err
	}
	specs[0].Warnings = append(specs[0].Warnings, notPlayed(args, specs)...)
	return specs, nil
}

func (f *playFlags) complete(spec *engine.Spec, name string, changed func(string) bool) error {
	if err := useScenario(spec, name, f.vars, changed("seed")); err != nil {
		return err
	}
	if spec.Scenario.NeedsWorld && spec.Bot.OrderOnly {
		return fmt.Errorf("%s: %w", name, scenario.ErrNeedsWorld)
	}
	if err := f.server.apply(spec, f.target.realtime); err != nil || f.check {
		return err
	}
	return spec.Check()
}

func (s *session) play(ctx context.Context, f *playFlags, changed func(string) bool, args []string) error {
	specs, err := f.specs(args, changed)
	if err != nil {
		return err
	}
	if err := s.approve(ctx, specs...); err != nil {
		return err
	}
	for _, spec := range specs {
		var serverOutput []byte
		spec.Target.Command.OnOutput = func(output []byte) { serverOutput = output }
		result, err := s.run(ctx, spec)
		if err != nil {
			return fmt.Errorf("%s: %w", spec.Scenario.Path, err)
		}
		outcome, word := result.Scenarios[0], "FAIL"
		if outcome.Passed {
			word = "ok"
		} else if len(outcome.Failures)+len(result.Incidents) == 0 {
			word = "part"
		}
		s.console.Log(fmt.Sprintf("%-4s  %s (to tick %d, in %s)", word, outcome.Name, outcome.EndTick, result.Elapsed.Round(time.Millisecond)))
		if !outcome.Passed && len(serverOutput) > 0 {
			s.keepServerOutput(spec.Scenario.Path, serverOutput)
		}
	}
	return nil
}

// keepServerOutput saves what a command's server wrote during a scenario, beside the recordings.
func (s *session) keepServerOutput(scenario string, output []byte) {
	name := strings.TrimSuffix(filepath.Base(scenario), filepath.Ext(scenario))
	output = append([]byte(userfile.ServerLogHeading), output...)
	path, err := userfile.WriteNumbered(cmp.Or(s.output.out, defaultOutDir), name+"-server-", ".log", output)
	if err != nil {
		s.console.Warn(err.Error())
		return
	}
	s.console.Log("the server's output is in " + path)
}
