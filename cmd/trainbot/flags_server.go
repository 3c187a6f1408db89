package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const maxTPS = 1e6

// serverFlags describe the reference server, on its own or embedded.
type serverFlags struct {
	cmd                   *cobra.Command
	trains, nodes, blocks int
	world, hash, wire     string
	tps                   float64
	faults                []string
}

var serverFlagNames = []string{"trains", "nodes", "blocks", "world", "tps", "hash", "fault", "wire"}

func (f *serverFlags) add(cmd *cobra.Command) {
	f.cmd = cmd
	inGroup(cmd, groupServer, func(flags *pflag.FlagSet) {
		flags.IntVar(&f.trains, "trains", scenario.DefaultTrains, "the number of trains")
		flags.IntVar(&f.nodes, "nodes", 0, "at least this many rail nodes")
		flags.IntVar(&f.blocks, "blocks", 0, "add a factory of this many blocks, whose states are broadcast; the game's baseline world has 15000")
		choiceFlag(cmd, &f.world, "world", "the world", world.Presets...)
		flags.Float64Var(&f.tps, "tps", protocol.TicksPerSecond, "ticks per second")
		choiceFlag(cmd, &f.hash, "hash", "the hash scheme", sim.Additive.String(), sim.FNV.String())
		flags.StringArrayVar(&f.faults, "fault", nil, "make a mistake on purpose, written `NAME@TICK` (repeatable); trainbot serve --list-faults lists them")
	})
}

func (f *serverFlags) addEmbedded(cmd *cobra.Command) {
	f.add(cmd)
	inGroup(cmd, groupServer, func(*pflag.FlagSet) { choiceFlag(cmd, &f.wire, "wire", "the wire that the bots use", "ws", "tcp") })
}

// apply sets up a spec's embedded server, which ticks by the wall clock if realtime is set. With a URL there is none,
// and a flag for it is refused, so that it is not ignored in silence.
func (f *serverFlags) apply(spec *engine.Spec, realtime bool) (err error) {
	target, changed := &spec.Target, f.cmd.Flags().Changed
	if !target.Embedded() {
		other := "a URL"
		if target.Command.Text != "" {
			other = "--server-cmd"
		}
		if at := slices.IndexFunc(serverFlagNames, changed); at >= 0 {
			return fmt.Errorf("--%s sets up the embedded server, so it cannot go with %s; pass it to trainbot serve", serverFlagNames[at], other)
		}
		return nil
	}
	// An impaired link goes by the wall clock, so the server must too.
	if target.Wire = f.wire; realtime || changed("tps") || len(spec.Groups) > 0 {
		target.TPS = f.tps
	}
	target.Server, err = f.config(spec.Bot.Seed, spec.Scenario)
	return err
}

// config starts from a scenario's world, if there is one, and lays the flags that were given over it.
func (f *serverFlags) config(seed uint64, scenario *scenario.Scenario) (refserver.Config, error) {
	config, changed := refserver.Config{Seed: seed, World: world.Config{Trains: f.trains}}, f.cmd.Flags().Changed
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
	if changed("blocks") {
		config.World.Blocks = f.blocks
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
	faults, err := parseEach("--fault", f.faults, faults.Parse)
	config.Faults = slices.Concat(config.Faults, faults)
	return config, err
}

// worldYAML is the world that the flags describe, as a scenario has it.
func (f *serverFlags) worldYAML() string {
	text := fmt.Sprintf("{preset: %s, trains: %d", f.world, f.trains)
	if f.nodes != 0 {
		text += fmt.Sprintf(", nodes: %d", f.nodes)
	}
	if f.blocks != 0 {
		text += fmt.Sprintf(", blocks: %d", f.blocks)
	}
	return text + "}"
}
