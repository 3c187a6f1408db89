package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The headings under which --help lists flags, in their order.
const (
	groupBots       = "Bots and time"
	groupBehaviour  = "What the bots do"
	groupGates      = "Thresholds and capacity"
	groupOutput     = "Reports"
	groupChecking   = "Checking"
	groupTimeouts   = "Time-outs"
	groupConnection = "Connections"
	groupServer     = "Reference server"
	groupOther      = "Other flags"
)

var flagGroups = []string{groupBots, groupBehaviour, groupGates, groupOutput, groupChecking, groupTimeouts, groupConnection, groupServer, groupOther}

const (
	groupAnnotation = "help-group"
	helpWidth       = 120
)

// inGroup puts the flags that add adds under a heading, but for those that it has put under another.
func inGroup(cmd *cobra.Command, heading string, add func(*pflag.FlagSet)) {
	flags, before := cmd.Flags(), map[string]bool{}
	flags.SortFlags = false
	flags.VisitAll(func(flag *pflag.Flag) { before[flag.Name] = true })
	add(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		if !before[flag.Name] && flag.Annotations[groupAnnotation] == nil {
			_ = flags.SetAnnotation(flag.Name, groupAnnotation, []string{heading}) // the flag exists
		}
	})
}

// groupedUsage lists a command's flags under their headings. Those with none come first: they are the command's own.
func groupedUsage(flags *pflag.FlagSet) string {
	var sections []string
	for _, heading := range slices.Concat([]string{"Flags"}, flagGroups) {
		group := pflag.NewFlagSet("", pflag.ContinueOnError)
		group.SortFlags = false
		flags.VisitAll(func(flag *pflag.Flag) {
			if under := append(flag.Annotations[groupAnnotation], "Flags")[0]; flag.Name == "help" && heading == groupOther || flag.Name != "help" && under == heading {
				group.AddFlag(flag)
			}
		})
		if group.HasAvailableFlags() {
			sections = append(sections, heading+":\n"+group.FlagUsagesWrapped(helpWidth))
		}
	}
	return strings.Join(sections, "\n")
}

func init() { cobra.AddTemplateFunc("groupedUsage", groupedUsage) }

func groupFlagsInHelp(root *cobra.Command) {
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "Flags:\n{{.LocalFlags.FlagUsages |", "{{groupedUsage .Flags |", 1))
}
