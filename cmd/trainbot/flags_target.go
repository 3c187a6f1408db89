package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/engine"
)

// targetFlags pick the server of a command that can start a fresh one for each run.
type targetFlags struct {
	url, command string
	startTimeout time.Duration
	realtime     bool
}

func (f *targetFlags) add(cmd *cobra.Command, urlUsage, each string) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "server", "", urlUsage)
	flags.StringVar(&f.command, "server-cmd", "", "start a server for each "+each+" with this shell `COMMAND`, which prints its URL as the first line of stdout")
	flags.DurationVar(&f.startTimeout, "start-timeout", engine.DefaultStartTimeout, "how long the server of --server-cmd may take to listen")
	flags.BoolVar(&f.realtime, "realtime", false, "run the embedded server by the wall clock")
}

// spec is a run against the chosen server that has no plan yet.
func (f *targetFlags) spec(bot *botFlags) (engine.Spec, error) {
	if f.startTimeout <= 0 {
		return engine.Spec{}, errors.New("--start-timeout must be above zero")
	}
	spec, err := bot.spec(f.url)
	spec.Target.Command = engine.Command{Text: strings.TrimSpace(f.command), StartTimeout: f.startTimeout}
	return spec, err
}
