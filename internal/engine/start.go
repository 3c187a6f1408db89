package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/base/host"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/base/version"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine/botset"
	"example.com/trainbot/internal/engine/incidents"
	"example.com/trainbot/internal/engine/stepper"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

// plays reports whether the scenario sets the number of bots and the end of the run.
func (s *Spec) plays() bool { return s.Search == nil && s.Shape == nil && !s.Steered }

// plannedBots is the most that the run is sure to want.
func (s *Spec) plannedBots() int {
	if s.plays() {
		return s.Scenario.Bots()
	}
	return s.Shape.Peak()
}

// Check returns the error that Start would give for a spec, without starting anything.
func (s *Spec) Check() error {
	if s.plays() && s.Scenario == nil {
		return errors.New("the run has no bots")
	}
	if s.Scenario != nil && s.Scenario.NeedsWorld && s.Bot.OrderOnly {
		return scenario.ErrNeedsWorld
	}
	if s.Scenario != nil && s.MasterFolder != "" {
		if err := s.Scenario.UseMod(userfile.Disk{}, filepath.ToSlash(s.MasterFolder)); err != nil {
			return err
		}
	}
	groups := append([]string{result.Unimpaired}, s.Groups...)
	for _, t := range s.Thresholds {
		if t.Group() != "" && !slices.Contains(groups, t.Group()) {
			return fmt.Errorf("the threshold %q: no group of bots is called %q; the groups are %s",
				t, t.Group(), strings.Join(groups, ", "))
		}
	}
	if _, err := s.Target.check(s.Bot); err != nil {
		return err
	}
	if s.Search != nil {
		return s.admit(s.Search.MaxBots)
	}
	return s.admit(s.plannedBots())
}

func (s *Spec) stallAfter() time.Duration { return cmp.Or(s.Bot.StallAfter, client.DefaultStallAfter) }

func (s *Spec) admit(bots int) error {
	if err := host.CheckLimits(bots, s.SourceAddresses, s.Target.URL == ""); err != nil || s.Admit == nil {
		return err
	}
	return s.Admit(bots)
}

// Start begins a run. An error means that nothing ran. Ending the context cuts the run short, in good order.
func Start(ctx context.Context, spec Spec) (*Run, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	spec.Bot.Name = cmp.Or(spec.Bot.Name, client.DefaultName)
	if spec.Target.Command.Text != "" {
		return startWithCommand(ctx, spec)
	}
	r := &Run{spec: spec, clock: clock.Start(), done: make(chan struct{})}
	r.storms = slices.Sorted(slices.Values(spec.Storms))
	if server := spec.Target.started; server != nil {
		r.stepper = server.stepper
	}
	if r.stepper != nil || spec.Target.Stepped() {
		r.clock = clock.StartStepped(botset.TickTime)
	}
	if err := r.assemble(); err != nil {
		r.closeServer()
		return nil, err
	}
	warnings, _ := spec.Target.check(spec.Bot) // Check has passed
	for _, warning := range slices.Concat(spec.Warnings, warnings) {
		r.Warn(warning)
	}
	if spec.Scenario != nil && spec.Scenario.HasWorld && r.server == nil {
		const skipped = "note: %s: its world is skipped, because the server has one of its own"
		call(spec.Hooks.Note, fmt.Sprintf(skipped, spec.Scenario.Path))
	}
	if r.server != nil && r.stepper == nil {
		first := max(1, spec.Shape.At(0))
		if spec.plays() {
			first = spec.Scenario.Bots()
		}
		if len(spec.Groups) > 0 {
			first = 1 // or the wait for bots on slow links would be a gap for the rest
		}
		r.server.tickLive(spec.Target.TPS, first)
	}
	go r.run(ctx)
	return r, nil
}

// assemble connects the parts of a run: its server, its recorder, its list of incidents and its bots.
func (r *Run) assemble() (err error) {
	spec := &r.spec
	spec.Group.WitnessName = cmp.Or(spec.Group.WitnessName, spec.Bot.Name+"-witness")
	spec.Bot.Group = cmp.Or(spec.Bot.Group, client.NewGroup(spec.Group))
	r.groups = []*client.Group{spec.Bot.Group}
	config := botset.Config{
		URL: spec.Target.URL, Bot: spec.Bot, GroupOf: spec.GroupOf, Clock: r.clock, Warn: r.warn,
		Behaviours: append(slices.Clip(spec.Behaviours), behaviour.WatchDocking), TPS: spec.Target.intendedTPS(),
	}
	list := incidents.Config{OnIncident: r.announce, Stepped: r.clock.Stepped(), StartProbe: r.startProbe}
	list.RecordExpected, list.Known = spec.RecordExpected, spec.Known
	if spec.Scenario != nil {
		mode := scenario.Mode{Mixed: !spec.plays(), Stepped: r.clock.Stepped(), NoTurns: spec.NoTurns}
		r.roles = spec.Scenario.Roles(mode)
		config.Behaviours, list.Expected = append(config.Behaviours, r.roles.Behaviour), spec.Scenario.Expects
	}
	if config.URL == "" {
		if err := r.embed(&config); err != nil {
			return err
		}
	}
	if r.stepper != nil {
		config.Behaviours = append(config.Behaviours, r.stepBot)
	}
	if r.address, err = wire.ParseAddress(config.URL); err != nil {
		return err
	}
	files := recorder.Config{
		Dir: spec.OutDir, WholeRun: spec.RecordTo, Header: r.header,
		FirstBot: botset.Name(config.Bot.Name, 0), Warn: r.Warn,
	}
	if r.recorder, err = recorder.New(files); err != nil {
		return err
	}
	list.Recorder = r.recorder
	r.incidents = incidents.New(list)
	config.Recorder, config.Incidents = r.recorder, r.incidents
	r.bots = botset.New(config)
	return nil
}

func (r *Run) embed(config *botset.Config) error {
	target := r.spec.Target
	e, err := startEmbedded(target, r.spec.Hooks.Note)
	if err != nil {
		return err
	}
	r.server, config.URL = e, e.url
	if target.Wire == "tcp" {
		config.Bot.TrainData = cmp.Or(config.Bot.TrainData, world.TrainData())
	}
	if target.Stepped() {
		r.stepper, err = stepper.Start(context.Background(), wire.Dialer{}.Dial, e.url, r.spec.stepTimeout())
	}
	return err
}

func (r *Run) closeServer() {
	if r.stepper != nil {
		r.stepper.Close()
	}
	if r.server != nil {
		r.server.close()
	}
}

func (r *Run) header(bot string) recording.Header {
	return recording.Header{
		Trainbot: version.String(), Time: time.Now().UTC(), URL: r.address.String(), Bot: bot,
		Skips: r.spec.Group.Skips, GapWindow: cmp.Or(r.spec.Bot.GapWindow, reconcile.DefaultGapWindow),
		BufferLimit: r.spec.Bot.BufferLimit, Scheme: r.scheme(),
	}
}

// asProbe connects as the first bot does, but with none of its hooks, so that it counts in no figure.
func (s *Spec) asProbe(run *clock.Run) *client.Options {
	options := &client.Options{
		Name: s.Bot.Name, Seed: s.Bot.Seed, Group: s.Bot.Group, RequestTimeout: s.Bot.RequestTimeout,
		Dial: s.Bot.Dial, Sleep: s.Bot.Sleep, Clock: &clock.Bot{Run: run},
	}
	if options.Dial == nil {
		options.Dial = wire.Dialer{}.Dial
	}
	if s.ConnectProbe != nil {
		s.ConnectProbe(botset.Name(s.Bot.Name, 0), options)
	}
	return options
}

func (r *Run) startProbe() *client.Probe {
	options := r.spec.asProbe(r.clock)
	if r.stepper != nil {
		r.stepper.Add(options, r.spec.Group)
	}
	return client.StartProbe(r.address, *options)
}
