package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/internal/report/live"
)

type serveFlags struct {
	Listen []string    `is:"url" default:"ws://127.0.0.1:8080" help:"a ws:// or tcp:// [URL] to listen on;"`
	_      config.More `help:"port 0 picks one"`

	Seed           uint64 `default:"1" help:"the seed of the world"`
	WriteTrainData string `writes:"train-data" help:"write the server's train.json to this [FILE], for bots on tcp://"`
	ListFaults     bool   `is:"prints" help:"list the faults that --fault takes"`
	Stepped        bool   `help:"stop the clock, and tick only when a client sends tb:step"`

	settings.Reference
	config.File
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	return a.define(&cobra.Command{
		Use:   "serve",
		Short: "Run the reference server",
		Long: `Run the reference server until interrupted. It prints each URL on a line of stdout once
it listens, and a line of JSON on stderr for each fault that it acts out.`,
		Example: `  trainbot serve --trains 50
  trainbot serve --listen ws://127.0.0.1:0 --listen tcp://127.0.0.1:0 --write-train-data train.json
  trainbot serve --fault mascon@200`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), &f) },
	}, &f)
}

func (a *app) serve(ctx context.Context, f *serveFlags) error {
	if f.ListFaults {
		_, err := fmt.Fprint(a.stdout, faults.Help())
		return err
	}
	console := live.NewConsole(a.stderr)
	defer console.Close()
	asked, err := f.ServerConfig(f.Seed, nil)
	if err != nil {
		return err
	}
	asked.Stepped = f.Stepped && !slices.ContainsFunc(asked.Faults, faults.Fault.Timed)
	if f.Stepped && !asked.Stepped {
		console.Log("note: the server is not stepped, because one of its faults goes by the wall clock")
	}
	asked.OnFault = func(report faults.Report) { console.Log(engine.FaultLine(report)) }
	server, err := refserver.New(asked)
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	if f.WriteTrainData != "" {
		if err := userfile.Write(f.WriteTrainData, []byte(world.TrainData().Text())); err != nil {
			return err
		}
	}
	urls, err := settings.ParseEach("--listen", f.Listen, server.Listen)
	if err != nil {
		return err
	}
	for _, url := range urls {
		if _, err := fmt.Fprintln(a.stdout, url); err != nil {
			return err
		}
	}
	if asked.Stepped {
		<-ctx.Done()
	} else {
		server.Run(ctx, f.TPS)
	}
	return nil
}
