package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/internal/report/live"
)

func (a *app) serveCommand() *cobra.Command {
	var server serverFlags
	var listen []string
	var seed uint64
	var trainDataTo string
	var listFaults bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the reference server",
		Long: `Run the reference server until interrupted. It prints each URL on a line of stdout once
it listens, and a line of JSON on stderr for each fault that it acts out.`,
		Example: `  trainbot serve --trains 50
  trainbot serve --listen ws://127.0.0.1:0 --listen tcp://127.0.0.1:0 --write-train-data train.json
  trainbot serve --fault mascon@200`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if listFaults {
				_, err := fmt.Fprint(a.stdout, faults.Help())
				return err
			}
			console := live.NewConsole(a.stderr)
			defer console.Close()
			config, err := server.config(seed, nil)
			if err != nil {
				return err
			}
			config.OnFault = func(report faults.Report) { console.Log(engine.FaultLine(report)) }
			s, err := refserver.New(config)
			if err != nil {
				return err
			}
			defer func() { _ = s.Close() }()
			if trainDataTo != "" {
				if err := userfile.Write(trainDataTo, []byte(world.TrainData().Text())); err != nil {
					return err
				}
			}
			urls, err := parseEach("--listen", listen, s.Listen)
			if err != nil {
				return err
			}
			for _, url := range urls {
				if _, err := fmt.Fprintln(a.stdout, url); err != nil {
					return err
				}
			}
			s.Run(cmd.Context(), server.tps)
			return nil
		},
	}
	server.add(cmd)
	cmd.Flags().StringArrayVar(&listen, "listen", []string{"ws://127.0.0.1:8080"}, "a ws:// or tcp:// `URL` to listen on; port 0 picks one (repeatable)")
	cmd.Flags().Uint64Var(&seed, "seed", 1, "the seed of the world")
	cmd.Flags().StringVar(&trainDataTo, "write-train-data", "", "write the server's train.json to this `FILE`, for bots on tcp://")
	cmd.Flags().BoolVar(&listFaults, "list-faults", false, "list the faults that --fault takes")
	return cmd
}
