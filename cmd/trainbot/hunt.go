package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/jobs/hunt"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/report/live"
	"example.com/trainbot/protocol"
	"example.com/trainbot/scenarios"
)

const (
	maxJobs = 256
	// huntMaxOutage is shorter than other commands', since each trial of a server that drops its bots waits it out.
	huntMaxOutage = 10 * time.Second
)

type huntFlags struct {
	Duration    time.Duration `help:"stop exploring after this long; a finding in hand is shrunk for a while more"`
	_           config.More   `help:"(default: until interrupted)"`
	MaxFindings int           `help:"stop after this many findings (default: no limit)"`
	Jobs        int           `help:"how many episodes run at once"`
	_           config.More   `help:"(default: one for each core, or 8 in real time)"`

	From string `is:"input or-name" help:"shrink this [SCENARIO] if it fails, and otherwise explore on from its end"`

	settings.Variables
	settings.Scripted
	outputFlags
	runFlags
}

func (a *app) huntCommand() *cobra.Command {
	var f huntFlags
	f.MaxOutage, f.Bundled = huntMaxOutage, scenarios.Bundled()
	cmd := a.define(&cobra.Command{
		Use:   "hunt",
		Short: "Search for a desync, and shrink it to a short scenario",
		Long: `Play seeded episodes, each against a fresh server, in which bots aim at rare combinations
of actions. Each desync or crash is shrunk to the shortest scenario that brings its cause
back, and saved as repro-N.yaml. trainbot play fails on that file until the bug is fixed.

Without --server-cmd, the reference server runs in this process.`,
		Example: `  trainbot hunt --fault bug-3 --max-findings 1 --out found
  trainbot hunt --server-cmd './my-server --port 0' --duration 10m --out found
  trainbot hunt --server-cmd './my-server --port 0' --from failing.yaml
  trainbot hunt --server-cmd './my-server' --server ws://127.0.0.1:8080 --out found`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("hunt takes no URL, because each episode needs a fresh server; give the command " +
					"that starts one with --server-cmd")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.inSession(f.outputFlags, func(s *session) error { return s.hunt(cmd.Context(), &f, cmd.Flags()) })
		},
	}, &f)
	cmd.Flag("server").Usage = "the `URL` at which the server of --server-cmd will listen, if it does not print one"
	cmd.Flag("out").Usage = "write each repro-N.yaml with its recording, and summary.json, summary.md, junit.xml " +
		"and report.html, to this `DIR` (without it, only the findings are written, to " + defaultOutDir + ")"
	return cmd
}

func (f *huntFlags) check() error {
	switch {
	case f.Server != "" && strings.TrimSpace(f.ServerCmd) == "":
		return errors.New("a hunt needs a fresh server for each episode, so --server goes with --server-cmd, " +
			"which starts one; trainbot soak URL --actions plays on a server that is already running")
	case f.Duration < 0 || f.MaxFindings < 0:
		return errors.New("--duration and --max-findings cannot be negative")
	case f.Jobs < 0 || f.Jobs > maxJobs:
		return fmt.Errorf("--jobs must be from 1 to %d", maxJobs)
	case f.Seed > math.MaxInt32:
		return fmt.Errorf("--seed must be at most %d, as a scenario's seed is", math.MaxInt32)
	case f.OrderOnly():
		return errors.New("a hunt aims its bots by the simulated world, so it cannot go with --verify order")
	}
	return nil
}

// start loads the scenario of --from, if there is one, and takes its seed.
func (f *huntFlags) start() (from *scenario.Scenario, err error) {
	if f.From != "" {
		from, err = f.LoadScenario(userfile.Disk{}, f.From)
	}
	if from != nil && !f.Given("seed") {
		f.Seed = from.Seed
	}
	return from, err
}

func (s *session) hunt(ctx context.Context, f *huntFlags, flags *pflag.FlagSet) (err error) {
	if err := f.check(); err != nil {
		return err
	}
	from, err := f.start()
	if err != nil {
		return err
	}
	var reading sync.Mutex
	asked := hunt.Config{
		From: from, Seed: f.Seed, PlayFlags: playFlagsOf(flags),
		Duration: f.Duration, MaxFindings: f.MaxFindings, Jobs: f.Jobs,
		OutDir: cmp.Or(f.Out, defaultOutDir), Note: s.console.Log, Warning: s.console.Warn,
		Found: func(finding *result.Finding) { s.console.Log(report.FindingLine(finding)) },
		Spec: func(scenario *scenario.Scenario) (engine.Spec, error) {
			reading.Lock()
			defer reading.Unlock()
			spec, err := f.Spec()
			spec.Scenario = scenario
			if err != nil {
				return spec, err
			}
			return spec, f.Embed(&spec, f.Realtime)
		},
		Progress: func(r result.Result) {
			progress := live.Progress{Command: s.command, Result: r, Done: -1}
			if f.Duration > 0 {
				progress.Done = r.Elapsed.Seconds() / f.Duration.Seconds()
			}
			s.console.Show(progress)
			s.folder.Update(r)
		},
	}
	stop := context.AfterFunc(ctx, func() {
		s.console.Log("finishing with the best so far; interrupt again to quit without a report")
	})
	defer stop()
	s.total, err = hunt.Run(ctx, asked)
	return err
}

var sharedWithPlay = []string{
	"fault", "hash", "wire", "tps", "train-data", "skip-event", "gap-window", "known", "net", "rules",
	"world", "trains", "nodes", "blocks",
}

// playFlagsOf writes out the flags by which play would meet the same server. The command is left out, since it may
// hold a secret and a scenario is meant to be committed.
func playFlagsOf(flags *pflag.FlagSet, except ...string) string {
	var words []string
	flags.VisitAll(func(flag *pflag.Flag) {
		values := config.Texts(flag)
		switch {
		case !flag.Changed: // Visit would miss the flags that came from a config file
		case slices.Contains(except, flag.Name):
		case flag.Name == "server-cmd":
			words = append(words, "--server-cmd CMD")
		case flag.Name == "server":
			words = append(words, "--server URL")
		case flag.Name == "realtime":
			words = append(words, "--realtime="+values[0])
		case slices.Contains(sharedWithPlay, flag.Name):
			for _, value := range values {
				words = append(words, "--"+flag.Name, text.ShellWord(value))
			}
		}
	})
	return strings.Join(words, " ")
}

const offerTop = `# Found by trainbot soak: what its bots did up to a desync. This shrinks it:
#   trainbot hunt --from THIS_FILE %s
seed: %d
start_tick: %d
allow_refusals: true
`

// offerScenario saves what a soak's bots did up to the first desync, if there was one.
func (s *session) offerScenario(log *action.Log, given *pflag.FlagSet) {
	r := &s.total
	at := slices.IndexFunc(r.Incidents, func(i result.Incident) bool { return i.Kind.IsDesync() && i.Counts() })
	if at < 0 || log == nil {
		return
	}
	bad := r.Incidents[at].FirstBadTick
	plan := log.Plan(bad)
	if len(plan.Steps) == action.MostLogged {
		s.console.Log(fmt.Sprintf("the desync came after %d actions or more, too many for a scenario", len(plan.Steps)))
		return
	}
	plan.Watchers, plan.Wait = 1, plan.Wait+protocol.TicksPerSecond
	flags := text.Line(playFlagsOf(given, "tps"))
	content := fmt.Sprintf(offerTop, flags, r.Seed%(1<<31), log.Begin(bad)) + plan.YAML()
	path, err := userfile.WriteNumbered(cmp.Or(s.output.Out, defaultOutDir), "repro-", ".yaml", []byte(content))
	if err != nil {
		s.console.Warn(err.Error())
		return
	}
	s.console.Log(fmt.Sprintf("to shrink what the bots did: trainbot hunt --from %s %s", text.ShellWord(path), flags))
}
