package settings

import (
	"cmp"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
)

// EachBot is the settings of every command that starts bots.
type EachBot struct {
	config.Source
	_ config.Heading `help:"Bots and time"`

	Seed       uint64      `default:"1" help:"the seed of everything random"`
	NamePrefix string      `is:"public" default:"trainbot" help:"bots are named PREFIX-0, PREFIX-1 and so on,"`
	_          config.More `help:"and a name is always the same player"`

	Checks
	KnownBugs
	_ config.Heading `help:"Checking"`

	OnDesync string `of:"resync|stop" help:"what a bot does after a desync"`
	Replicas string `of:"shared|each" help:"whether bots with the same state and input simulate it once between them"`

	MinCoverage float64     `default:"0.9" least:"0" most:"1" help:"the [SHARE] of the bots' time, audits and"`
	_           config.More `help:"episodes that a pass needs checked; lower it if the server restarts on purpose"`

	_ config.Heading `help:"Time-outs"`

	StallAfter     time.Duration `default:"5s" least:"1ms" help:"how long without a bundle is a stall"`
	JoinTimeout    time.Duration `default:"10s" least:"1ms" help:"a bot's first join is an outage after this long"`
	MaxOutage      time.Duration `default:"1m" least:"1ms" help:"a later rejoin is an outage after this long"`
	RequestTimeout time.Duration `default:"10s" least:"1ms" help:"how long a handshake or a request may take"`

	Network

	// Base is the options that a Go program starts from. What it sets there wins.
	Base client.Options
}

// Spec is a run against a target that has no plan yet.
func (s *EachBot) Spec(target engine.Target) (engine.Spec, error) {
	facts, err := s.Facts()
	known, ruleErr := s.KnownRules()
	bot := s.Base
	bot.Seed = cmp.Or(bot.Seed, s.Seed)
	bot.Name = cmp.Or(bot.Name, s.NamePrefix)
	bot.TrainData = cmp.Or(bot.TrainData, facts.Data)
	bot.OrderOnly = bot.OrderOnly || s.OrderOnly()
	bot.GapWindow = cmp.Or(bot.GapWindow, s.GapWindow)
	bot.StopOnDesync = bot.StopOnDesync || s.OnDesync == "stop"
	bot.StallAfter = cmp.Or(bot.StallAfter, s.StallAfter)
	bot.JoinTimeout = cmp.Or(bot.JoinTimeout, s.JoinTimeout)
	bot.MaxOutage = cmp.Or(bot.MaxOutage, s.MaxOutage)
	bot.RequestTimeout = cmp.Or(bot.RequestTimeout, s.RequestTimeout)
	spec := engine.Spec{
		Target: target, Bot: bot, MasterFolder: facts.Folder, MinCoverage: new(s.MinCoverage), Known: known,
		Group: client.GroupOptions{
			Skips: facts.Skips, ShareReplicas: s.Replicas == "shared", Unpaced: target.Embedded(),
		},
	}
	err = cmp.Or(err, ruleErr, s.connect(&spec))
	return spec, err
}

// UseScenario gives a spec a scenario, and that scenario's seed unless the user chose one.
func (s *EachBot) UseScenario(spec *engine.Spec, scenario *scenario.Scenario) {
	spec.Scenario = scenario
	if warning := scenario.TravelWarning(); warning != "" && !spec.Target.Embedded() {
		spec.Warnings = append(spec.Warnings, warning)
	}
	if !s.Given("seed") && s.Base.Seed == 0 {
		spec.Bot.Seed = scenario.Seed
	}
}
