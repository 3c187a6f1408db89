package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/behave/script"
	"example.com/trainbot/internal/observe/host"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/safe"
	"example.com/trainbot/internal/server"
	"example.com/trainbot/internal/swarm"
	"example.com/trainbot/scenarios"
)

type playFlags struct {
	bot    botFlags
	server serverFlags
	output outputFlags

	url, show                     string
	vars                          []string
	check, list, schema, realtime bool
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
  trainbot play mine.yaml --server ws://game:8080 --var target=5`,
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
	flags.StringVar(&f.url, "server", "", "play against this `URL`, not the embedded server")
	addVars(cmd, &f.vars)
	flags.BoolVar(&f.realtime, "realtime", false, "run the embedded server by the wall clock")
	flags.BoolVar(&f.check, "check", false, "only check the files, expressions included")
	flags.BoolVar(&f.list, "list", false, "list the bundled scenarios")
	flags.StringVar(&f.show, "show", "", "print the bundled scenario of this `NAME`, to copy from")
	flags.BoolVar(&f.schema, "schema", false, "print the JSON Schema of a scenario, for editors")
	f.output.add(flags)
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
			scenario, err := script.Load(scenarios.Bundled(), name+".yaml", nil)
			if err != nil {
				return err
			}
			content = fmt.Appendf(content, "%-16s %s\n", name, scenario.Name)
		}
	}
	_, err = a.stdout.Write(content)
	return err
}

// booking is a scenario with all that it needs to run.
type booking struct {
	scenario *script.Scenario
	stage    script.Stage
}

func (a *app) play(ctx context.Context, f *playFlags, changed func(string) bool, args []string) error {
	if len(args) == 0 {
		return errors.New("name a scenario file, a folder or a bundled scenario; trainbot play --list shows those")
	}
	console := report.NewConsole(a.stderr)
	bookings, err := f.book(args, changed, console)
	if err != nil || f.check {
		console.Close()
		for _, b := range bookings {
			_, err = fmt.Fprintln(a.stdout, safe.Line(b.scenario.Path)+": ok")
		}
		return err
	}
	summary, err := f.perform(ctx, bookings, console)
	if console.Close(); err == nil {
		a.conclude(summary, f.output)
	}
	return err
}

// book checks every scenario before any runs, and reports all that are at fault.
func (f *playFlags) book(args []string, changed func(string) bool, console *report.Console) (bookings []booking, err error) {
	config, err := f.bot.config()
	if err != nil {
		return nil, err
	}
	attach(&config, console, f.output)
	warnings := dataWarnings(config)
	if f.url != "" && !f.check {
		more, err := aim(&config, f.url)
		if err = cmp.Or(err, f.server.refuseWithURL()); err != nil {
			return nil, err
		}
		warnings = append(warnings, more...)
	}
	names, err := scenarioFiles(args)
	for _, name := range names {
		b, bookErr := f.bookOne(name, config, changed, console)
		bookings, err = append(bookings, b), errors.Join(err, bookErr)
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		console.Warn(warning)
	}
	return bookings, nil
}

func (f *playFlags) bookOne(name string, config swarm.Config, changed func(string) bool, console *report.Console) (b booking, err error) {
	if b.scenario, err = loadScenario(name, f.vars); err != nil {
		return b, err
	}
	if b.scenario.NeedsWorld && config.Bot.OrderOnly {
		return b, fmt.Errorf("%s: %w", name, script.ErrNeedsWorld)
	}
	if !changed("seed") {
		config.Bot.Seed = b.scenario.Seed
	}
	b.stage = script.Stage{Swarm: config, Wire: f.server.wire}
	if f.realtime || changed("tps") {
		b.stage.TPS = f.server.tps
	}
	if b.stage.Server, err = f.server.config(config.Bot.Seed, b.scenario, console.Log); err != nil || f.check {
		return b, err
	}
	if b.stage.TPS == 0 && slices.ContainsFunc(b.stage.Server.Faults, server.Fault.Timed) {
		return b, errors.New("delay and pause go by the wall clock, so they need --realtime")
	}
	return b, host.CheckLimits(b.scenario.Bots(), len(config.LocalIPs), f.url == "")
}

func (f *playFlags) perform(ctx context.Context, bookings []booking, console *report.Console) (*report.Summary, error) {
	var total swarm.Result
	var outcomes []script.Outcome
	for _, b := range bookings {
		if b.scenario.HasWorld && f.url != "" {
			console.Log(worldSkipped(b.scenario))
		}
		outcome, result, err := b.scenario.Play(ctx, b.stage)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.scenario.Path, err)
		}
		total.Add(result)
		outcomes = append(outcomes, outcome)
		console.Log(fmt.Sprintf("%-4s  %s (to tick %d, in %s)", map[bool]string{true: "ok", false: "FAIL"}[outcome.Passed],
			outcome.Name, outcome.EndTick, result.Elapsed.Round(time.Millisecond)))
	}
	summary := report.New("play", bookings[0].stage.Swarm.Bot.Seed, total, outcomes)
	summary.Faults = f.server.faultsInjected()
	return summary, nil
}
