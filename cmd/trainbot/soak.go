package main

import (
	"time"

	"github.com/spf13/cobra"
)

func (a *app) soakCommand() *cobra.Command {
	f := &swarmFlags{bots: 8, activity: activityFlags{soak: true, churn: 10 * time.Second, churnEvery: 2, audit: 10 * time.Second}}
	cmd := &cobra.Command{
		Use:   "soak [URL]",
		Short: "Few bots for long: does anything desync, and why?",
		Long: `Keep a few bots on a server until interrupted. Every second bot leaves and rejoins, and
the first is audited against fresh snapshots. A desync is reported with its tick, train and
field, and saved as a recording that trainbot replay reproduces.

Without a URL, the reference server runs in this process, and the bots play.`,
		Example: `  trainbot soak --fault speed@60 --duration 5s
  trainbot soak ws://game:8080 --duration 8h --out soak-report
  trainbot soak tcp://game:11564 --train-data train.json --actions --record night.tbrec`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.runSwarm(cmd, f, args) },
	}
	f.add(cmd)
	return cmd
}
