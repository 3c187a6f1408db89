package main

import (
	"cmp"
	"maps"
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
	for _, f := range flags.All {
		if !config.Is(f, config.Argument) {
			cmd.Flags().AddFlag(f)
		}
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.command, a.flags = cmd.Name(), flags
		if wanted, _ := flags.GetBool("config-schema"); wanted {
			return a.writeReport("-", nil, func() ([]byte, error) {
				return flags.Schema("A config file for " + cmd.CommandPath())
			})
		}
		if err := a.configure(args); err != nil {
			return err
		}
		if err := a.planOutputs(args); err != nil {
			return err
		}
		defer a.outputs.Close()
		if err := flags.Check(); err != nil {
			return err
		}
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

// configure gives the settings the command's arguments, and what the file and the variables say.
func (a *app) configure(args []string) error {
	for _, f := range a.flags.All {
		if config.Is(f, config.Argument) {
			for _, arg := range args {
				_ = a.flags.Set(f.Name, arg) // any text will do
			}
		}
	}
	if !a.flags.TakesFile() {
		return nil
	}
	err := a.flags.Apply(config.Program{OtherCommand: a.commandWith, Warn: func(text string) { a.warn(text) }})
	return cmp.Or(err, a.readLabels())
}

// commandWith names the first command that has a key.
func (a *app) commandWith(key string) string {
	for _, name := range slices.Sorted(maps.Keys(a.flagsOf)) {
		if f := a.flagsOf[name].Lookup(key); f != nil && config.IsKey(f) && !config.Is(f, config.Argument) {
			return name
		}
	}
	return ""
}

// groupedUsage lists a command's flags under their headings. Those with none come first: they are the command's own.
func groupedUsage(flags *pflag.FlagSet) (usage string) {
	const width, first, last = 120, "Flags", "Other flags"
	headings, groups := []string{first}, map[string]*pflag.FlagSet{}
	flags.VisitAll(func(flag *pflag.Flag) {
		heading := cmp.Or(config.Tag(flag, "heading"), first)
		if flag.Name == "help" {
			heading = last
		}
		groups[heading] = cmp.Or(groups[heading], new(pflag.FlagSet)) // which does not sort
		groups[heading].AddFlag(flag)
		if heading != last && !slices.Contains(headings, heading) {
			headings = append(headings, heading)
		}
	})
	for _, heading := range append(headings, last) {
		if group := groups[heading]; group != nil {
			usage += "\n" + heading + ":\n" + group.FlagUsagesWrapped(width)
		}
	}
	return strings.TrimSpace(usage)
}

func init() { cobra.AddTemplateFunc("groupedUsage", groupedUsage) }

func groupFlagsInHelp(root *cobra.Command) {
	const plain, grouped = "Flags:\n{{.LocalFlags.FlagUsages |", "{{groupedUsage .Flags |"
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), plain, grouped, 1))
}
