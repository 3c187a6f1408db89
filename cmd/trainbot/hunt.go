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
	"example.com/trainbot/internal/jobs/hunt"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/report/live"
)

const (
	maxJobs = 256
	// huntMaxOutage is shorter than other commands', since every trial of a server that drops its bots would wait it out.
	huntMaxOutage = 10 * time.Second
)

type huntFlags struct {
	bot    botFlags
	server serverFlags
	target targetFlags
	output outputFlags

	duration          time.Duration
	maxFindings, jobs int
}

func (a *app) huntCommand() *cobra.Command {
	var f huntFlags
	cmd := &cobra.Command{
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
				return errors.New("hunt takes no URL, because each episode needs a fresh server; give the command that starts one with --server-cmd")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			s := a.startSession("hunt", f.output)
			return s.end(s.hunt(cmd.Context(), &f, cmd.Flags()))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.target.add(cmd, "the `URL` at which the server of --server-cmd will listen, if it does not print one", "episode")
	flags.DurationVar(&f.duration, "duration", 0, fmt.Sprintf("stop exploring after this long; a finding in hand is shrunk for up to %s more (default: until interrupted)", hunt.Grace))
	flags.IntVar(&f.maxFindings, "max-findings", 0, "stop after this many findings (default: no limit)")
	flags.IntVar(&f.jobs, "jobs", 0, "how many episodes run at once (default: one for each core, or in real time as many as fit, up to 32)")
	inGroup(cmd, groupOutput, f.output.add)
	flags.Lookup("out").Usage = "write each repro-N.yaml with its recording, and summary.json, summary.md, junit.xml and report.html, to this `DIR` " +
		"(without it, only the findings are written, to " + defaultOutDir + ")"
	f.bot.add(cmd)
	f.bot.options.MaxOutage, flags.Lookup("max-outage").DefValue = huntMaxOutage, huntMaxOutage.String()
	f.server.addEmbedded(cmd)
	return cmd
}

func (f *huntFlags) check() error {
	switch {
	case f.target.url != "" && strings.TrimSpace(f.target.command) == "":
		return errors.New("a hunt needs a fresh server for each episode, so --server goes with --server-cmd, which starts one; " +
			"trainbot soak URL --actions plays on a server that is already running")
	case f.duration < 0 || f.maxFindings < 0:
		return errors.New("--duration and --max-findings cannot be negative")
	case f.jobs < 0 || f.jobs > maxJobs:
		return fmt.Errorf("--jobs must be from 1 to %d", maxJobs)
	case f.bot.options.Seed > math.MaxInt32:
		return fmt.Errorf("--seed must be at most %d, as a scenario's seed is", math.MaxInt32)
	case f.bot.verify == "order":
		return errors.New("a hunt aims its bots by the simulated world, so it cannot go with --verify order")
	}
	return nil
}

func (s *session) hunt(ctx context.Context, f *huntFlags, flags *pflag.FlagSet) (err error) {
	if err := f.check(); err != nil {
		return err
	}
	var reading sync.Mutex
	config := hunt.Config{
		Seed: f.bot.options.Seed, PlayFlags: playFlagsOf(flags), Duration: f.duration, MaxFindings: f.maxFindings, Jobs: f.jobs,
		Machine: procMachine{}, OutDir: cmp.Or(f.output.out, defaultOutDir), Note: s.console.Log, Warning: s.console.Warn,
		Found: func(finding *result.Finding) { s.console.Log(report.FindingLine(finding)) },
		Spec: func(scenario *scenario.Scenario) (engine.Spec, error) {
			reading.Lock()
			defer reading.Unlock()
			spec, err := f.target.spec(&f.bot)
			if spec.Scenario = scenario; err != nil {
				return spec, err
			}
			return spec, f.server.apply(&spec, f.target.realtime)
		},
		Progress: func(r result.Result) {
			progress := live.Progress{Command: s.command, Result: r, Done: -1}
			if f.duration > 0 {
				progress.Done = r.Elapsed.Seconds() / f.duration.Seconds()
			}
			s.console.Show(progress)
			s.folder.Update(r)
		},
	}
	if f.target.command == "" {
		config.World = f.server.worldYAML()
	}
	defer context.AfterFunc(ctx, func() { s.console.Log("finishing with the best so far; interrupt again to quit without a report") })()
	s.total, err = hunt.Run(ctx, config)
	return err
}

// playFlagsOf writes out the flags by which play would meet the same server. The command is left out, since it may
// hold a secret and a scenario is meant to be committed.
func playFlagsOf(flags *pflag.FlagSet) string {
	var words []string
	flags.VisitAll(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, is := flag.Value.(pflag.SliceValue); is {
			values = list.GetSlice()
		}
		switch {
		case !flag.Changed: // Visit would miss the flags that came from a config file
		case flag.Name == "server-cmd":
			words = append(words, "--server-cmd CMD")
		case flag.Name == "server":
			words = append(words, "--server URL")
		case flag.Name == "realtime":
			words = append(words, "--realtime="+values[0])
		case slices.Contains([]string{"fault", "hash", "wire", "tps", "train-data", "skip-event", "gap-window", "net"}, flag.Name):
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
