package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/bots/dial"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/jobs/locust"
)

// locustsOwn are the flags of load whose work Locust does.
var locustsOwn = []string{"bots", "duration", "ticks", "spawn-rate", "stage", "abort-on-fail"}

// jobFlags are the flags of load that a Locust master can hand to its workers, so a new flag needs no code here.
type jobFlags struct {
	load  swarmFlags
	flags *pflag.FlagSet
}

func newJobFlags() *jobFlags {
	f, all := &jobFlags{load: swarmFlags{bots: 1}, flags: pflag.NewFlagSet("job", pflag.ContinueOnError)}, new(cobra.Command)
	f.load.add(all)
	f.flags.SortFlags = false
	all.Flags().VisitAll(func(flag *pflag.Flag) {
		if group := flag.Annotations[groupAnnotation]; !slices.Contains(group, groupServer) && !slices.Contains(group, groupOutput) && !slices.Contains(locustsOwn, flag.Name) {
			f.flags.AddFlag(flag)
		}
	})
	annotateSettings(f.flags)
	return f
}

// spec leaves the number of bots and the end of the run to Locust.
func (f *jobFlags) spec(url string) (engine.Spec, error) {
	spec, err := f.load.spec(f.flags.Changed, url)
	spec.Shape = nil
	return spec, err
}

// check finds what is wrong with the flags of one side, before the server's URL and the other side's flags are known.
// The placeholders and the credentials that fill them may lie on different sides, so only a job can match them up.
func (f *jobFlags) check() (engine.Spec, error) {
	connection := &f.load.bot.network
	config, err := connection.read()
	if err != nil {
		return engine.Spec{}, err
	}
	if connection.config = &config; config.Credentials == nil {
		config.Header = nil
	}
	spec, err := f.spec("")
	if errors.Is(err, dial.ErrCredentialsUnused) {
		config.Credentials = nil
		return f.spec("")
	}
	return spec, err
}

func masterOptions() (options []locust.Option) {
	for _, name := range []string{"config", "label"} {
		options = append(options, locust.Option{Name: name, Help: "as --" + name + " of trainbot worker"})
	}
	newJobFlags().flags.VisitAll(func(flag *pflag.Flag) {
		option := locust.Option{Name: flag.Name, Switch: flag.NoOptDefVal != ""}
		if c, is := flag.Value.(choice); is {
			option.Choices = c.choices
		}
		if _, option.Help = pflag.UnquoteUsage(flag); flag.Name != "local-ips" { // each machine has its own
			options = append(options, option)
		}
	})
	return options
}
