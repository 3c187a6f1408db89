package settings

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
)

// Swarm is the settings that load and soak share. They differ in the defaults that they start from.
type Swarm struct {
	config.Source

	URL string `is:"argument url target" help:"the [URL] of the server"`
	Started

	_ config.Heading `help:"Bots and time"`

	Bots      int           `help:"the number of bots"`
	Duration  time.Duration `least:"0" help:"how long to run; 0 is until interrupted"`
	Ticks     uint32        `least:"1" help:"stop each bot this many ticks past the run's first snapshot"`
	SpawnRate float64       `least:"0" help:"bots to start per second (default all at once)"`
	Stage     []string      `rivals:"bots spawn-rate" help:"move steadily to a number of bots over a time:"`
	_         config.More   `help:"[DURATION:BOTS]"`

	Job
	_ config.Heading `help:"Thresholds and capacity"`

	AbortOnFail bool `help:"stop as soon as a threshold fails"`

	Embedded
}

// Spec is the run that the settings ask for. With no URL or command, it has an embedded server.
func (s *Swarm) Spec() (engine.Spec, error) {
	if slices.Equal(s.Stage, []string{""}) { // it only sets a config file's stages aside
		s.Stage = nil
	}
	shape, shapeErr := s.shape()
	spec, err := s.Job.Spec(engine.Target{URL: s.URL, Command: s.Command(), Wire: s.Wire})
	spec.Shape, spec.Duration, spec.AbortOnFail = shape, s.length(shape), s.AbortOnFail
	spec.Bot.Ticks = s.Ticks
	err = cmp.Or(shapeErr, err, s.Embed(&spec, true))
	return spec, err
}

func (s *Swarm) shape() (engine.Shape, error) {
	if len(s.Stage) == 0 && s.Bots < 1 {
		return nil, errors.New("--bots must be at least 1")
	} else if len(s.Stage) == 0 {
		return engine.Ramp(0, s.Bots, s.SpawnRate), nil
	}
	stages, err := ParseEach("--stage", s.Stage, engine.ParseStage)
	shape := engine.Shape(stages)
	if err == nil && (shape.Peak() == 0 || (shape.Length() == 0 && !s.Given("duration"))) {
		return nil, errors.New("the stages must start some bots and take some time")
	}
	return shape, err
}

// length is zero for a run with no set length.
func (s *Swarm) length(shape engine.Shape) time.Duration {
	switch {
	case s.Given("duration"):
		return s.Duration
	case s.Ticks > 0:
		return 0
	case len(s.Stage) > 0:
		return shape.Length()
	case s.Duration > 0:
		return s.Duration + shape.Length() // the default leaves time for the ramp
	}
	return 0
}

// Load is a Swarm that can also search for a server's capacity.
type Load struct {
	Swarm
	_ config.Heading `help:"Thresholds and capacity"`

	FindCapacity bool        `rivals:"bots stage ticks" help:"raise the number of bots in steps until a threshold"`
	_            config.More `help:"fails; needs --threshold and --max-bots"`

	MaxBots int `needs:"find-capacity" rivals:"bots stage ticks" help:"the most bots that --find-capacity tries"`

	StepBots int         `needs:"find-capacity" rivals:"bots stage ticks" least:"0" help:"the bots that each"`
	_        config.More `help:"step adds (default a tenth of --max-bots)"`

	StepDuration time.Duration `needs:"find-capacity" rivals:"bots stage ticks" least:"1ms" default:"10s" help:"how"`
	_            config.More   `help:"long each step holds once its bots have joined"`
}

// Spec is the run that the settings ask for.
func (s *Load) Spec() (engine.Spec, error) {
	spec, err := s.Swarm.Spec()
	if !s.FindCapacity {
		return spec, err
	}
	if len(s.Threshold) == 0 || s.MaxBots < 1 {
		return spec, errors.New("--find-capacity needs --max-bots and a --threshold, " +
			"as in --max-bots 2000 --threshold 'tick_gap:p(99)<100ms'")
	}
	step := cmp.Or(s.StepBots, (s.MaxBots+9)/10)
	spec.Search = &engine.Search{MaxBots: s.MaxBots, StepBots: step, Hold: s.StepDuration, SpawnRate: s.SpawnRate}
	spec.Shape = nil
	if !s.Given("duration") {
		spec.Duration = 0
	}
	return spec, err
}

// InEffect returns the settings for a summary. A default that another setting has set aside is left out.
func InEffect(flags *config.Flags) map[string]any {
	all := flags.InEffect()
	anyOf := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return all[name] != nil })
	}
	leaveOut := func(setAside bool, names ...string) {
		for _, name := range names {
			if setAside && !flags.Given(name) {
				delete(all, name)
			}
		}
	}
	leaveOut(anyOf("url", "server", "server-cmd"), embeddedNames()...)
	leaveOut(!anyOf("server-cmd") && flags.Lookup("server") == nil, "start-timeout")
	leaveOut(anyOf("scenarios", "scenario"), "trains", "world", "seed", "churn")
	leaveOut(anyOf("scenarios", "scenario", "fault"), "rules")
	leaveOut(anyOf("stage", "find-capacity"), "bots")
	leaveOut(anyOf("stage", "find-capacity", "ticks"), "duration")
	leaveOut(!anyOf("find-capacity"), "step-duration")
	return all
}
