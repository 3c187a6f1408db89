package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/engine/config"
)

// define gives a command the flags of a struct of settings, which package config describes. Before the command runs,
// the struct is completed from its config file and variables, and its outputs are planned.
func (a *app) define(cmd *cobra.Command, settings any) *cobra.Command {
	flags, run := config.Bind(settings), cmd.RunE
	a.flagsOf[cmd.Name()] = flags
	cmd.Flags().SortFlags = false
	for _, f := range flags.All() {
		if !config.Is(f, config.Argument) {
			cmd.Flags().AddFlag(f)
		}
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if wanted, _ := flags.GetBool("config-schema"); wanted {
			return a.printSchema(cmd, flags)
		}
		a.flags = flags
		if err := a.configure(cmd, args); err != nil {
			return err
		}
		if err := a.planOutputs(args); err != nil {
			return err
		}
		defer a.outputs.Close()
		return run(cmd, args)
	}
	return cmd
}

// completeChoices waits until a shell asks, since cobra keeps for good each flag that it is given.
func completeChoices(running *cobra.Command, _ []string) {
	if running.Name() != cobra.ShellCompRequestCmd {
		return
	}
	for _, cmd := range running.Root().Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if choices := config.Choices(f); choices != nil {
				complete := cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
				_ = cmd.RegisterFlagCompletionFunc(f.Name, complete) // the flag exists
			}
		})
	}
}

func (a *app) printSchema(cmd *cobra.Command, flags *config.Flags) error {
	schema, err := flags.Schema("A config file for " + cmd.CommandPath())
	if err == nil {
		_, err = a.stdout.Write(schema)
	}
	return err
}

// configure gives the settings the command's arguments, and what the file and the variables say.
func (a *app) configure(cmd *cobra.Command, args []string) error {
	for _, f := range a.flags.All() {
		if config.Is(f, config.Argument) {
			for _, arg := range args {
				_ = a.flags.Set(f.Name, arg) // any text will do
			}
		}
	}
	if !a.flags.TakesFile() {
		return nil
	}
	otherCommand := func(key string) string {
		for _, other := range cmd.Root().Commands() {
			if f := other.Flags().Lookup(key); f != nil && config.IsKey(f) && other != cmd {
				return other.Name()
			}
		}
		return ""
	}
	warn := func(text string) { a.note("warning: " + text) }
	if err := a.flags.Apply(config.Program{OtherCommand: otherCommand, Warn: warn}); err != nil {
		return err
	}
	return a.readLabels()
}

const (
	helpWidth    = 120
	firstHeading = "Flags"
	lastHeading  = "Other flags"
)

// groupedUsage lists a command's flags under their headings. Those with none come first: they are the command's own.
func groupedUsage(flags *pflag.FlagSet) string {
	headings, groups := []string{firstHeading}, map[string]*pflag.FlagSet{}
	flags.VisitAll(func(flag *pflag.Flag) {
		heading := cmp.Or(config.HeadingOf(flag), firstHeading)
		if flag.Name == "help" {
			heading = lastHeading
		}
		if groups[heading] == nil {
			groups[heading] = pflag.NewFlagSet("", pflag.ContinueOnError)
			groups[heading].SortFlags = false
		}
		groups[heading].AddFlag(flag)
		if heading != lastHeading && !slices.Contains(headings, heading) {
			headings = append(headings, heading)
		}
	})
	var sections []string
	for _, heading := range append(headings, lastHeading) {
		if group := groups[heading]; group != nil {
			sections = append(sections, heading+":\n"+group.FlagUsagesWrapped(helpWidth))
		}
	}
	return strings.Join(sections, "\n")
}

func init() { cobra.AddTemplateFunc("groupedUsage", groupedUsage) }

func groupFlagsInHelp(root *cobra.Command) {
	const plain, grouped = "Flags:\n{{.LocalFlags.FlagUsages |", "{{groupedUsage .Flags |"
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), plain, grouped, 1))
}
