package main

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/report/compare"
)

type compareFlags struct {
	FailOn []string    `help:"exit 1 on this [RULE]: a change such as 'tick_gap:p(99)>+20%' or 'tps:avg<-1',"`
	_      config.More `help:"or a worse verdict, a new cause or a failing scenario, by those words"`
	Strict bool        `help:"fail a rule that the runs' own variation would leave inconclusive"`

	JSON     string `writes:"comparison" is:"or-stdout" help:"write the comparison as JSON to this [FILE]; - is stdout"`
	Markdown string `writes:"markdown" is:"or-stdout" help:"write it as Markdown to this [FILE]; - is stdout"`
	Out      string `writes:"comparisons" help:"write compare.json and compare.md to this [DIR]"`
}

func (a *app) compareCommand() *cobra.Command {
	var f compareFlags
	return a.define(&cobra.Command{
		Use:   "compare OLD NEW",
		Short: "What got worse between two runs?",
		Long: `Show what changed between two runs: the verdict, coverage, capacity, causes and each
metric. OLD and NEW are summaries that --json wrote, or folders that --out wrote.

With --fail-on it is a gate, and exits 1 if a rule fails. A change that is past its limit
but within the runs' own variation is inconclusive, and exits 5.`,
		Example: `  trainbot compare last-night tonight
  trainbot compare main.json branch.json --fail-on 'tick_gap:p(99)>+20%' --fail-on verdict
  trainbot compare main branch --fail-on 'capacity:bots<-10%' --markdown comment.md`,
		RunE: func(_ *cobra.Command, args []string) error { return a.compare(&f, args) },
	}, &f)
}

func (a *app) compare(f *compareFlags, args []string) error {
	if len(args) != 2 {
		return errors.New("compare takes two runs, OLD and NEW; " +
			"each is a summary that --json wrote, or a folder that --out wrote")
	}
	if f.JSON == "-" && f.Markdown == "-" {
		return errors.New("--json and --markdown cannot both go to stdout")
	}
	rules, ruleErr := settings.ParseEach("--fail-on", f.FailOn, compare.ParseRule)
	before, oldErr := compare.Load(args[0])
	after, newErr := compare.Load(args[1])
	if err := errors.Join(ruleErr, oldErr, newErr); err != nil {
		return err
	}
	comparison := compare.Runs(before, after, compare.Options{Rules: rules, Strict: f.Strict})
	if a.complain(a.writeComparison(f, comparison)) {
		a.exitCode = verdict.Inconclusive.ExitCode()
	}
	if !comparison.Passed {
		a.exitCode = comparison.Verdict.ExitCode()
	}
	a.complain(a.printBeside(comparison.Text(), f.JSON, f.Markdown))
	return nil
}

func (a *app) writeComparison(f *compareFlags, c *compare.Comparison) error {
	err := errors.Join(
		a.writeReport(f.JSON, userfile.Comparison, c.JSON),
		a.writeReport(f.Markdown, userfile.ComparisonMarkdown, c.Markdown))
	if f.Out == "" {
		return err
	}
	return errors.Join(err,
		a.writeReport(filepath.Join(f.Out, "compare.json"), userfile.Comparison, c.JSON),
		a.writeReport(filepath.Join(f.Out, "compare.md"), userfile.ComparisonMarkdown, c.Markdown))
}
