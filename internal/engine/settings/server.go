package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/sim"
)

// Reference describes the reference server, on its own or embedded.
type Reference struct {
	config.Source
	_ config.Heading `help:"Reference server"`

	Trains int         `default:"10" help:"the number of trains"`
	Nodes  int         `help:"at least this many rail nodes"`
	Blocks int         `help:"add a factory of this many blocks, whose states are broadcast;"`
	_      config.More `help:"the game's baseline world has 15000"`
	World  string      `of:"network|line|loop|empty" help:"the world"`
	Rules  string      `of:"lenient|game" help:"with game, fuel, docking, turning and items work as in the game"`
	TPS    float64     `default:"20" least:"0.01" most:"1000000" help:"ticks per second"`
	Hash   string      `of:"additive|fnv" help:"the hash scheme"`
	Fault  []string    `help:"make a mistake on purpose, written [NAME@TICK]; trainbot serve --list-faults lists them"`
}

// ServerConfig starts from a scenario's world, if there is one, and lays the settings that were given over it.
func (s *Reference) ServerConfig(seed uint64, scenario *scenario.Scenario) (refserver.Config, error) {
	server := refserver.Config{Seed: seed, World: world.Config{Trains: s.Trains}}
	if scenario != nil {
		server.World, server.Faults = scenario.World, scenario.Faults
	}
	if server.World.Layout != nil && slices.ContainsFunc([]string{"trains", "world", "nodes"}, s.Given) {
		return server, errors.New("the scenario has a layout of its own, so --world, --trains and --nodes do not apply")
	}
	setIf(s.Given("trains"), &server.World.Trains, s.Trains)
	setIf(s.Given("nodes"), &server.World.Nodes, s.Nodes)
	setIf(s.Given("blocks"), &server.World.Blocks, s.Blocks)
	setIf(s.Given("world"), &server.World.Preset, s.World)
	setIf(s.Given("rules"), &server.World.GameRules, s.Rules == "game")
	setIf(s.Hash == sim.FNV.String(), &server.Scheme, sim.FNV)
	planted, err := ParseEach("--fault", s.Fault, faults.Parse)
	server.Faults = slices.Concat(server.Faults, planted)
	if s.Given("rules") && !server.World.GameRules && slices.ContainsFunc(server.Faults, faults.Fault.OfGame) {
		return server, errors.New("the game's own faults need --rules game")
	}
	return server, err
}

func setIf[T any](wanted bool, field *T, value T) {
	if wanted {
		*field = value
	}
}

// Embedded describes the reference server inside a run.
type Embedded struct {
	Reference
	_ config.Heading `help:"Reference server"`

	Wire string `of:"ws|tcp" help:"the wire that the bots use"`
}

func embeddedNames() (names []string) {
	for _, f := range config.Bind(new(Embedded)).All {
		names = append(names, f.Name)
	}
	return names
}

// Embed sets up a spec's server, which ticks by the wall clock if realtime is set. With another server, a setting for
// the embedded one is refused, so that it is not ignored in silence.
func (s *Embedded) Embed(spec *engine.Spec, realtime bool) (err error) {
	target := &spec.Target
	// An impaired link goes by the wall clock, so the server must too.
	realtime = realtime || s.Given("tps") || len(spec.Groups) > 0
	target.Command.Stepped = !realtime
	if target.Embedded() {
		if realtime {
			target.TPS = s.TPS
		}
		target.Server, err = s.ServerConfig(spec.Bot.Seed, spec.Scenario)
		return err
	}
	other := "a URL"
	if target.Command.Text != "" {
		other = "--server-cmd"
	}
	for _, name := range embeddedNames() {
		if s.Given(name) {
			return fmt.Errorf("--%s sets up the embedded server, so it cannot go with %s; pass it to trainbot serve",
				name, other)
		}
	}
	return nil
}

// Scripted is the settings of a command that runs scenarios, and can start a fresh server for each.
type Scripted struct {
	Server string      `is:"url target" alias:"url" help:"the [URL] of a server to use in place of the embedded one;"`
	_      config.More `help:"with --server-cmd, where that will listen"`

	Started
	Realtime bool `help:"let the server tick by the wall clock, and do not step it"`

	EachBot
	Embedded
}

// Spec is a run against the chosen server. It still needs its scenario, and then Embed.
func (s *Scripted) Spec() (engine.Spec, error) {
	return s.EachBot.Spec(engine.Target{URL: s.Server, Command: s.Command(), Wire: s.Wire})
}

// Started is the settings of a server that trainbot starts.
type Started struct {
	ServerCmd string      `is:"command target" help:"start a fresh server for each run with this shell [COMMAND],"`
	_         config.More `help:"which prints its URL as the first line of stdout"`

	StartTimeout time.Duration `default:"20s" least:"1ms" help:"how long the server of --server-cmd may take to listen"`
}

// Command has no text if none was given.
func (s *Started) Command() engine.Command {
	return engine.Command{Text: strings.TrimSpace(s.ServerCmd), StartTimeout: s.StartTimeout}
}
