package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/behave/script"
	"example.com/trainbot/internal/server"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const maxTPS = 1e6

// serverFlags describe the reference server, on its own or embedded.
type serverFlags struct {
	cmd               *cobra.Command
	trains, nodes     int
	world, hash, wire string
	tps               float64
	faults            []string

	mu       sync.Mutex
	injected []server.FaultReport
}

var serverFlagNames = []string{"trains", "nodes", "world", "tps", "hash", "fault", "wire"}

func (f *serverFlags) add(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.IntVar(&f.trains, "trains", script.DefaultTrains, "reference server: the number of trains")
	flags.IntVar(&f.nodes, "nodes", 0, "reference server: at least this many rail nodes")
	choiceFlag(cmd, &f.world, "world", "reference server: the world", server.Presets...)
	flags.Float64Var(&f.tps, "tps", protocol.TicksPerSecond, "reference server: ticks per second")
	choiceFlag(cmd, &f.hash, "hash", "reference server: the hash scheme", sim.Additive.String(), sim.FNV.String())
	flags.StringArrayVar(&f.faults, "fault", nil, "reference server: act out `NAME@TICK` (repeatable): "+
		strings.Join(server.FaultNames(), ", ")+"; delay and pause take a size, as in pause@100:500ms")
}

func (f *serverFlags) addEmbedded(cmd *cobra.Command) {
	f.add(cmd)
	choiceFlag(cmd, &f.wire, "wire", "reference server: the wire that the bots use", "ws", "tcp")
}

// refuseWithURL keeps a flag from being ignored in silence.
func (f *serverFlags) refuseWithURL() error {
	if at := slices.IndexFunc(serverFlagNames, f.cmd.Flags().Changed); at >= 0 {
		return fmt.Errorf("--%s sets up the embedded server, so it cannot go with a URL; pass it to trainbot serve", serverFlagNames[at])
	}
	return nil
}

// config starts from a scenario's world, if there is one, and lays the flags that were given over it.
func (f *serverFlags) config(seed uint64, scenario *script.Scenario, log func(string)) (server.Config, error) {
	config, changed := server.Config{Seed: seed, World: server.WorldConfig{Trains: f.trains}}, f.cmd.Flags().Changed
	if scenario != nil {
		config.World, config.Faults = scenario.World, scenario.Faults
	}
	if config.World.Layout != nil && (changed("trains") || changed("world") || changed("nodes")) {
		return config, errors.New("the scenario has a layout of its own, so --world, --trains and --nodes do not apply")
	}
	if changed("trains") {
		config.World.Trains = f.trains
	}
	if changed("nodes") {
		config.World.Nodes = f.nodes
	}
	if changed("world") {
		config.World.Preset = f.world
	}
	if f.hash == sim.FNV.String() {
		config.Scheme = sim.FNV
	}
	if within := f.tps >= 0.01 && f.tps <= maxTPS; !within {
		return config, fmt.Errorf("--tps must be from 0.01 to %.0f", maxTPS)
	}
	faults, err := parseEach("--fault", f.faults, server.ParseFault)
	config.Faults = slices.Concat(config.Faults, faults)
	config.OnFault = func(report server.FaultReport) {
		line, _ := json.Marshal(report) // numbers and text only
		log(string(line))
		f.mu.Lock()
		defer f.mu.Unlock()
		f.injected = append(f.injected, report)
	}
	return config, err
}

func (f *serverFlags) faultsInjected() []server.FaultReport {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.injected)
}
