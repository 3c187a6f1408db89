package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/jobs/replay"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/internal/report/live"
	"example.com/trainbot/sim"
)

type serveFlags struct {
	Listen []string    `is:"url" default:"ws://127.0.0.1:8080" help:"a ws:// or tcp:// [URL] to listen on;"`
	_      config.More `help:"port 0 picks one"`

	Seed           uint64 `default:"1" help:"the seed of the world"`
	WriteTrainData string `writes:"train-data" help:"write the server's train.json to this [FILE], for bots on tcp://"`
	ListFaults     bool   `is:"prints" help:"list the faults that --fault takes"`
	Stepped        bool   `help:"stop the clock, and tick only when a client sends tb:step"`

	Recording string      `is:"input" rivals:"seed stepped trains nodes blocks world hash fault" help:"play this"`
	_         config.More `help:"recording or capture [FILE] to each client, in place of a world"`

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
  trainbot serve --fault mascon@200
  trainbot serve --recording trainbot-out/session-1.tbrec --listen tcp://127.0.0.1:11564`,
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
	if f.Recording != "" {
		return a.serveRecording(ctx, f, console)
	}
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
	if err := a.listen(f, world.TrainData(), server.Listen); err != nil {
		return err
	}
	if asked.Stepped {
		<-ctx.Done()
	} else {
		server.Run(ctx, f.TPS)
	}
	return nil
}

// listen writes the train data first, so that it is there for whoever reads a URL.
func (a *app) listen(f *serveFlags, data *sim.TrainData, listen func(url string) (string, error)) error {
	if f.WriteTrainData != "" {
		if data == nil {
			return errors.New("--write-train-data: the recording has none")
		}
		if err := userfile.Write(f.WriteTrainData, []byte(data.Text())); err != nil {
			return err
		}
	}
	urls, err := settings.ParseEach("--listen", f.Listen, listen)
	if err == nil {
		_, err = fmt.Fprintln(a.stdout, strings.Join(urls, "\n"))
	}
	return err
}

func (a *app) serveRecording(ctx context.Context, f *serveFlags, console *live.Console) error {
	inputs, err := replay.InputsToServe(f.Recording)
	if err != nil {
		return err
	}
	defer playback.CloseInputs(inputs)
	input, err := a.oneInput(inputs)
	if err != nil {
		return err
	}
	server, err := replay.NewServer(input, f.TPS, console.Log)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := a.listen(f, server.Data, server.Listen); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
