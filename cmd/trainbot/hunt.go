package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/jobs/hunt"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/report/live"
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

	settings.Scripted
	outputFlags
	runFlags
}

func (a *app) huntCommand() *cobra.Command {
	var f huntFlags
	f.MaxOutage = huntMaxOutage
	cmd := a.define(&cobra.Command{
		Use:   "hunt",
		Short: "Search for a desync, and shrink it to a short scenario",
		Long: `Play seeded episodes, each against a fresh server, in which bots aim at rare combinations
of actions. Each desync or crash is shrunk to the shortest scenario that brings its cause
back, and saved as repro-N.yaml. trainbot play fails on that file until the bug is fixed.

Without --server-cmd, the reference server runs in this process.`,
		Example: `  trainbot hunt --fault bug-3 --max-findings 1 --out found
  trainbot hunt --server-cmd './my-server --port 0' --duration 10m --out found
  trainbot hunt --server-cmd './my-server' --server ws://127.0.0.1:8080 --out found`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("hunt takes no URL, because each episode needs a fresh server; give the command " +
					"that starts one with --server-cmd")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			s := a.startSession("hunt", f.outputFlags)
			return s.end(s.hunt(cmd.Context(), &f, cmd.Flags()))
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

func (s *session) hunt(ctx context.Context, f *huntFlags, flags *pflag.FlagSet) (err error) {
	if err := f.check(); err != nil {
		return err
	}
	var reading sync.Mutex
	asked := hunt.Config{
		Seed: f.Seed, PlayFlags: playFlagsOf(flags), Duration: f.Duration, MaxFindings: f.MaxFindings, Jobs: f.Jobs,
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
	"fault", "rules", "hash", "wire", "tps", "train-data", "skip-event", "gap-window", "known", "net",
}

// playFlagsOf writes out the flags by which play would meet the same server. The command is left out, since it may
// hold a secret and a scenario is meant to be committed.
func playFlagsOf(flags *pflag.FlagSet) string {
	var words []string
	flags.VisitAll(func(flag *pflag.Flag) {
		values := config.Texts(flag)
		switch {
		case !flag.Changed: // Visit would miss the flags that came from a config file
		case flag.Name == "server-cmd":
			words = append(words, "--server-cmd CMD")
		case flag.Name == "server":
			words = append(words, "--server URL")
		case flag.Name == "realtime":
			words = append(words, "--realtime="+values[0])
		case slices.Contains(sharedWithPlay, flag.Name):
			for _, value := range values {
				words = append(words, "--"+flag.Name, shellWord(value))
			}
		}
	})
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
