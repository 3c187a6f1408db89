package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/engine/config"
)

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
