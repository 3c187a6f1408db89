package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/jobs/locust"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/report/live"
)

type workerFlags struct {
	job                      *jobFlags
	out, metricsAddr         string
	silence                  time.Duration
	printLocustfile, packJob bool
	// lastTest holds this worker's own folder, from the start of a test to the start of the next.
	lastTest *userfile.Plan
	// lostReport is set once a report of any test could not be written.
	lostReport atomic.Bool
}

func (a *app) workerCommand() *cobra.Command {
	f := workerFlags{job: newJobFlags()}
	cmd := &cobra.Command{
		Use:   "worker tcp://HOST:5557",
		Short: "Bots for a Locust master",
		Long: `Work for a Locust master, which ramps the users and gathers the statistics. One user is
one bot. The master takes the flags that say what bots do and how they connect, and hands
them to its workers with the files that they name. A worker may have such flags of its own.`,
		Example: `  trainbot worker --locustfile > locustfile.py
  locust -f locustfile.py --master --host ws://game:8080 -u 50000 -r 500 --scenario rush-hour
  trainbot worker tcp://master:5557`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case f.printLocustfile:
				program, _ := os.Executable() // without it, the master looks on PATH
				_, err := io.WriteString(a.stdout, locust.Locustfile(program, masterOptions()))
				return err
			case f.packJob:
				return a.printJob(f.job)
			}
			return a.work(cmd, &f, args)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.printLocustfile, "locustfile", false, "print the master's locustfile")
	flags.BoolVar(&f.packJob, "pack-job", false, "print these flags and their files as a job; the locustfile runs this")
	_ = flags.MarkHidden("pack-job") // it exists
	flags.DurationVar(&f.silence, "master-timeout", 15*time.Second, "stop the bots when the master has been silent for this long")
	inGroup(cmd, groupOutput, func(flags *pflag.FlagSet) {
		flags.StringVar(&f.out, "out", defaultOutDir,
			"write recordings to this `DIR`, and if the flag is given, this worker's reports to worker-INDEX inside it")
		flags.StringVar(&f.metricsAddr, "metrics-addr", "", "serve Prometheus metrics at this `HOST:PORT` during a test")
	})
	flags.AddFlagSet(f.job.flags)
	return cmd
}

func (a *app) work(cmd *cobra.Command, f *workerFlags, args []string) error {
	master, err := masterAddress(args)
	if _, flagErr := f.job.check(); err != nil || flagErr != nil {
		return cmp.Or(err, flagErr)
	}
	if !cmd.Flags().Changed("out") {
		f.out = "" // as for the other commands, which then write only recordings
	}
	if f.silence < 2*time.Second {
		return errors.New("--master-timeout must be at least 2s, since the master speaks once a second")
	}
	if f.metricsAddr != "" {
		listener, err := live.ListenMetrics(f.metricsAddr)
		if err != nil {
			return err
		}
		_ = listener.Close() // each test opens it again
	}
	console := live.NewConsole(a.stderr)
	defer console.Close()
	a.exitCode = locust.Worker{
		Master: master, Key: locust.KeyFromEnvironment(), Silence: f.silence, Log: console.Log,
		Prepare: func(job locust.Job) (engine.Spec, locust.Started, error) { return a.prepareJob(f, job, console) },
	}.Run(cmd.Context())
	f.lastTest.Close()
	if a.exitCode == 0 && f.lostReport.Load() {
		a.exitCode = verdict.Inconclusive.ExitCode()
	}
	return nil
}

// prepareJob connects a job's run to this worker's console, reports and metrics.
func (a *app) prepareJob(f *workerFlags, job locust.Job, console *live.Console) (engine.Spec, locust.Started, error) {
	spec, inEffect, err := f.job.unpack(job, cmp.Or(f.out, defaultOutDir))
	if err != nil {
		return spec, nil, err
	}
	connect(&spec, console, outputFlags{out: f.out})
	folder := &report.Folder{Warn: console.Warn, Summarise: func(r result.Result) *report.Summary {
		summary := report.New("worker", r)
		summary.Settings, summary.Labels = inEffect, shownLabels(a.config.labels, job.Labels)
		return summary
	}}
	var own userfile.Folder
	if f.out != "" {
		own = userfile.WorkerFolder("--out", f.out, job.Worker)
	}
	folder.Dir = own.Path
	warn := func(err error) {
		if err != nil {
			console.Warn(err.Error())
		}
	}
	f.lastTest.Close()
	if f.lastTest, err = userfile.Open(userfile.Request{Folder: own}); err != nil {
		return spec, nil, err
	}
	behaviour.Chain(&spec.Hooks.Progress, folder.Update)
	return spec, func(r *engine.Run) func() {
		stopMetrics := func() {}
		if f.metricsAddr != "" {
			listener, err := live.ListenMetrics(f.metricsAddr)
			if warn(err); err == nil {
				stopMetrics = live.ServeMetrics(listener, r)
				console.Log("metrics at http://" + listener.Addr().String() + "/metrics")
			}
		}
		return func() {
			stopMetrics()
			result, _ := r.Wait() // the master has been told of a bot that could not start
			folder.Wait()
			if err := folder.Summarise(result).SaveFinal(folder.Dir); err != nil {
				warn(err)
				f.lostReport.Store(true)
			}
		}
	}, nil
}

func masterAddress(args []string) (string, error) {
	const form = "name the Locust master as tcp://HOST:5557"
	if len(args) == 0 {
		return "", errors.New(form)
	}
	u, err := url.Parse(args[0])
	if err != nil || u.Scheme != "tcp" || u.Hostname() == "" {
		return "", fmt.Errorf("%q will not do: %s", args[0], form)
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "5557")), nil
}
