package settings

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/behaviour/packetlog"
	"example.com/trainbot/internal/bots/behaviour/player"
	"example.com/trainbot/internal/bots/behaviour/playerload"
	"example.com/trainbot/internal/bots/dial"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/protocol"
)

// Job is what a crowd of bots does, but not how many there are or for how long. A Locust master hands all of it to
// its workers.
type Job struct {
	_ config.Heading `help:"Bots and time"`

	StormAt []time.Duration `help:"cut every connection at these [times], to see them all come back"`

	_ config.Heading `help:"What the bots do"`

	Churn    time.Duration `least:"0" help:"bots leave and rejoin after this much game time on average; 0 is never"`
	Audit    time.Duration `least:"0" help:"compare the first bot with a fresh snapshot this often, in game time;"`
	_        config.More   `help:"0 is never"`
	Actions  bool          `help:"bots ride, drive, edit timetables and build"`
	_        config.More   `help:"(the default only for soak on the embedded server)"`
	RailTool string        `is:"public" help:"the [GUID] of the connect tool that --actions lays rails with"`

	Scenario string `is:"input or-name public" help:"give the bots the roles of a scenario [FILE], or of a bundled one"`
	Variables

	Profile string      `of:"watcher|player" help:"a watcher sends only its handshake;"`
	_       config.More `help:"a player joins and reports its position as the game's client does"`
	Players string      `is:"input" help:"replay real players' requests from this [PATH]: the game's packets_*.bin,"`
	_       config.More `help:"sessions from tap, a folder of either, or a capture"`

	_ config.Heading `help:"Thresholds and capacity"`

	Threshold []string    `is:"public" help:"fail the run unless ['METRIC:STAT<LIMIT'] holds,"`
	_         config.More `help:"as in 'tick_gap:p(99)<100ms'"`

	EachBot

	// Soak makes only every second bot churn, watches the routes, and lets the bots act on an embedded server.
	Soak bool
	// ActionLog is set by Spec, if a soak acts on a server that can be started afresh.
	ActionLog *action.Log
}

// Spec is a run against a target that still needs its number of bots.
func (s *Job) Spec(target engine.Target) (engine.Spec, error) {
	spec, err := s.EachBot.Spec(target)
	if err != nil {
		return spec, err
	}
	spec.Storms = s.StormAt
	spec.Group.Unpaced = spec.Group.Unpaced || s.userTimesJoins()
	spec.Thresholds, err = ParseEach("--threshold", s.Threshold, metrics.ParseThreshold)
	err = cmp.Or(err, s.addScenario(&spec), s.addActions(&spec))
	s.addChecks(&spec)
	err = cmp.Or(err, s.addPlayers(&spec))
	return spec, err
}

// userTimesJoins reports whether the user has said when bots join, so that they do not wait for each other.
func (s *Job) userTimesJoins() bool {
	return s.Given("spawn-rate") || s.Given("stage") || len(s.StormAt) > 0
}

// CheckAlone finds what is wrong with a Locust master's or a worker's share of a job, and leaves the settings unfit
// for a run. The placeholders and the credentials that fill them may lie on different sides, so they are not matched.
func (s *Job) CheckAlone() error {
	if err := s.readOnce(); err != nil {
		return err
	}
	if s.read.Credentials == nil {
		s.read.Header = nil
	}
	_, err := s.Spec(engine.Target{})
	if errors.Is(err, dial.ErrCredentialsUnused) {
		s.read.Credentials = nil
		_, err = s.Spec(engine.Target{})
	}
	return err
}

func (s *Job) addScenario(spec *engine.Spec) error {
	if s.Scenario == "" {
		return nil
	}
	scenario, err := s.LoadScenario(s.Files("scenario"), s.Scenario)
	if err != nil {
		return err
	}
	s.UseScenario(spec, scenario)
	if spec.MasterFolder == "" {
		return nil
	}
	folder := filepath.ToSlash(spec.MasterFolder)
	spec.MasterFolder = "" // or the engine would read it again, from the disk
	return scenario.UseMod(s.Files("train-data"), folder)
}

func (s *Job) addActions(spec *engine.Spec) error {
	byDefault := s.Soak && !s.Given("actions") && spec.Target.Embedded() && !spec.Bot.OrderOnly && s.Scenario == ""
	if !s.Actions && !byDefault {
		return nil
	}
	s.Actions = true // for the summary
	if spec.Bot.OrderOnly {
		return errors.New("--actions needs the world, which --verify order does not simulate")
	}
	tool, err := ParseRailTool(s.RailTool)
	if s.Soak && (spec.Target.Embedded() || spec.Target.Command.Text != "") {
		s.ActionLog = new(action.Log)
	}
	actions := &behaviour.RandomPlay{RailTool: tool, Log: s.ActionLog}
	spec.Behaviours = append(spec.Behaviours, actions.Behaviour)
	spec.Observers = append(spec.Observers, actions.Observe)
	return err
}

// ParseRailTool gives the zero GUID for no text.
func ParseRailTool(text string) (tool protocol.GUID, err error) {
	if text == "" {
		return tool, nil
	}
	if tool, err = protocol.ParseGUID(text); err != nil {
		return tool, fmt.Errorf("--rail-tool: %w", err)
	}
	return tool, nil
}

// addChecks adds the rejoins and audits that bring a hidden desync to light.
func (s *Job) addChecks(spec *engine.Spec) {
	everyNth := 1
	if s.Soak {
		everyNth = 2
	}
	// A scenario says for itself when its bots leave, and a rejoin would cut across its steps.
	if s.Churn > 0 && (s.Scenario == "" || s.Given("churn")) {
		spec.Behaviours = append(spec.Behaviours, behaviour.Churn(inTicks(s.Churn), everyNth))
	}
	if s.Audit > 0 {
		spec.Behaviours = append(spec.Behaviours, behaviour.Audit(uint32(max(inTicks(s.Audit), 1))))
	}
	if s.Soak {
		spec.Behaviours = append(spec.Behaviours, behaviour.WatchRoutes)
	}
}

func inTicks(d time.Duration) int { return int(min(d/(time.Second/protocol.TicksPerSecond), 1<<30)) }

const (
	profileWarning = "--profile player puts a real player's load on the world: each join makes the server broadcast " +
		"every block's state to everyone, so people who are playing there will feel it"
	playersWarning = "--players changes the world: the bots repeat all that the logged players did, " +
		"building and removing included, so run it on a copy"
)

// addPlayers gives the bots the load of real players.
func (s *Job) addPlayers(spec *engine.Spec) error {
	if s.Profile != "player" && s.Players == "" {
		return nil
	}
	warnOfRealWorld := func(text string) {
		if spec.Target.URL != "" {
			spec.Warnings = append(spec.Warnings, text)
		}
	}
	measured := new(playerload.Collector)
	spec.Behaviours = append(spec.Behaviours, measured.Behaviour)
	spec.Observers = append(spec.Observers, func(r *result.Result) { r.PlayerLoad = measured.Result() })
	if s.Profile == "player" {
		warnOfRealWorld(profileWarning)
		profile := player.Profile{JoinOnly: s.Players != "", TakeTurns: !s.userTimesJoins()}
		spec.Behaviours = append(spec.Behaviours, profile.Behaviour(measured))
	}
	if s.Players != "" {
		log, err := packetlog.Read(s.Files("players"), filepath.ToSlash(s.Players))
		if err != nil {
			return fmt.Errorf("--players: %w", err)
		}
		warnOfRealWorld(playersWarning)
		spec.Warnings = append(spec.Warnings, log.Warnings...)
		spec.Behaviours = append(spec.Behaviours, log.Replay(measured))
	}
	return nil
}
