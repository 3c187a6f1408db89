package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/engine"
)

// botFlags are those of every command that starts bots.
type botFlags struct {
	checkFlags
	network            networkFlags
	options            client.Options
	onDesync, replicas string
}

func (f *botFlags) add(cmd *cobra.Command) {
	o := &f.options
	inGroup(cmd, groupBots, func(flags *pflag.FlagSet) {
		flags.Uint64Var(&o.Seed, "seed", 1, "the seed of everything random")
		flags.StringVar(&o.Name, "name-prefix", client.DefaultName, "bots are named PREFIX-0, PREFIX-1 and so on, and a name is always the same player")
	})
	inGroup(cmd, groupChecking, func(*pflag.FlagSet) {
		f.checkFlags.add(cmd)
		choiceFlag(cmd, &f.onDesync, "on-desync", "what a bot does after a desync", "resync", "stop")
		choiceFlag(cmd, &f.replicas, "replicas", "whether bots with the same state and input simulate it once between them", "shared", "each")
	})
	inGroup(cmd, groupTimeouts, func(flags *pflag.FlagSet) {
		flags.DurationVar(&o.StallAfter, "stall-after", client.DefaultStallAfter, "how long without a bundle is a stall")
		flags.DurationVar(&o.JoinTimeout, "join-timeout", client.DefaultJoinTimeout, "how long a bot's first join may take before it is an outage")
		flags.DurationVar(&o.MaxOutage, "max-outage", client.DefaultMaxOutage, "how long a later rejoin may take before it is an outage")
		flags.DurationVar(&o.RequestTimeout, "request-timeout", client.DefaultRequestTimeout, "how long a handshake or a request may take")
	})
	inGroup(cmd, groupConnection, f.network.add)
}

// spec is a run against a URL, or with "" against an embedded server, that has no plan yet.
func (f *botFlags) spec(url string) (engine.Spec, error) {
	checks, err := f.read()
	if err != nil {
		return engine.Spec{}, err
	}
	spec := engine.Spec{Target: engine.Target{URL: url}, Bot: f.options, Group: client.GroupOptions{Skips: checks.skips, ShareReplicas: f.replicas == "shared"}}
	spec.MasterFolder = checks.folder
	o := &spec.Bot
	o.TrainData, o.OrderOnly, o.GapWindow, o.StopOnDesync = checks.data, checks.orderOnly, f.gapWindow, f.onDesync == "stop"
	if min(o.StallAfter, o.JoinTimeout, o.MaxOutage, o.RequestTimeout) <= 0 {
		return spec, errors.New("--stall-after, --join-timeout, --max-outage and --request-timeout must be above zero")
	}
	return spec, f.network.apply(&spec)
}
