package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/jobs/locust"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/report/live"
	"example.com/trainbot/scenarios"
)

// jobHostVariable is how the locustfile passes the host, which other users could read in a command line.
const jobHostVariable = "TRAINBOT_JOB_HOST"

type workerFlags struct {
	URL string `is:"argument url target" help:"the [URL] of the Locust master"`

	Locustfile bool `is:"prints" help:"print the master's locustfile"`
	PackJob    bool `is:"prints" help:"print these flags and their files as a job; the locustfile runs this"`

	// The master speaks once a second.
	MasterTimeout time.Duration `default:"15s" least:"2s" help:"stop the bots if the master is silent this long"`

	settings.Job
	_ config.Heading `help:"Reports"`

	Out string      `writes:"workers" default:"trainbot-out" help:"write recordings to this [DIR], and if"`
	_   config.More `help:"the flag is given, this worker's reports to worker-INDEX inside it"`
	metricsFlags
	runFlags

	// lastTest holds this worker's own folder, from the start of a test to the start of the next.
	lastTest *userfile.Plan
	// lostReport is set once a report of any test could not be written.
	lostReport atomic.Bool
}

func (a *app) workerCommand() *cobra.Command {
	var f workerFlags
	cmd := a.define(&cobra.Command{
		Use:   "worker tcp://HOST:5557",
		Short: "Bots for a Locust master",
		Long: `Work for a Locust master, which ramps the users and gathers the statistics. One user is
one bot. The master takes the flags that say what bots do and how they connect, and hands
them to its workers with the files that they name. A worker may have such flags of its own.`,
		Example: `  trainbot worker --locustfile > locustfile.py
  locust -f locustfile.py --master --host ws://game:8080 -u 50000 -r 500 --scenario rush-hour
  trainbot worker tcp://master:5557`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case f.Locustfile:
				program, _ := os.Executable() // without it, the master looks on PATH
				_, err := io.WriteString(a.stdout, locust.Locustfile(program))
				return err
			case f.PackJob:
				return a.printJob()
			}
			return a.work(cmd.Context(), &f)
		},
	}, &f)
	cmd.Flag("pack-job").Hidden = true
	return cmd
}

func (a *app) side() locust.Side { return locust.Side{Flags: a.flags, Bundled: scenarios.Bundled()} }

// packedJob is what the locustfile gets. It hands Job to the workers as it is.
type packedJob struct {
	Job       string `json:"job"`
	ShownHost string `json:"shown_host"`
}

// printJob gives the locustfile its job, sealed if there is a key.
func (a *app) printJob() error {
	host, given := os.LookupEnv(jobHostVariable)
	if !given {
		return errors.New("this locustfile is from another version; make one with trainbot worker --locustfile")
	}
	job, err := a.side().Pack()
	if err != nil {
		return err
	}
	job.Host, job.Labels = strings.TrimSpace(host), a.labels
	sealed, err := job.Seal(locust.KeyFromEnvironment())
	if err != nil {
		return err
	}
	return json.NewEncoder(a.stdout).Encode(packedJob{Job: sealed, ShownHost: job.ShownHost()})
}

func (a *app) work(ctx context.Context, f *workerFlags) error {
	master, err := masterAddress(f.URL)
	if err := cmp.Or(err, a.side().Check(), f.checkMetrics()); err != nil {
		return err
	}
	if !f.Given("out") {
		f.Out = "" // as for the other commands, which then write only recordings
	}
	console := live.NewConsole(a.stderr)
	defer console.Close()
	a.exitCode = locust.Worker{
		Master: master, Key: locust.KeyFromEnvironment(), Silence: f.MasterTimeout, Log: console.Log,
		Prepare: func(job locust.Job) (engine.Spec, locust.Started, error) { return a.prepareJob(f, job, console) },
	}.Run(ctx)
	f.lastTest.Close()
	if a.exitCode == 0 && f.lostReport.Load() {
		a.exitCode = verdict.Inconclusive.ExitCode()
	}
	return nil
}

// prepareJob connects a job's run to this worker's console, reports and metrics.
func (a *app) prepareJob(f *workerFlags, job locust.Job, console *live.Console) (engine.Spec, locust.Started, error) {
	spec, inEffect, err := a.side().Unpack(job)
	if err != nil {
		return spec, nil, err
	}
	connect(&spec, console, f.Out)
	folder := &report.Folder{Warn: console.Warn, Summarise: func(r result.Result) *report.Summary {
		summary := report.New("worker", r)
		summary.Settings, summary.Labels = inEffect, shownLabels(a.labels, job.Labels)
		return summary
	}}
	var own userfile.Folder
	if f.Out != "" {
		own = userfile.WorkerFolder("--out", f.Out, job.Worker)
	}
	folder.Dir = own.Path
	f.lastTest.Close()
	if f.lastTest, err = userfile.Open(userfile.Request{Folder: own}); err != nil {
		return spec, nil, err
	}
	spec.Hooks.Progress = folder.Update
	return spec, func(r *engine.Run) func() {
		stopMetrics := f.serve(r, console)
		return func() {
			stopMetrics()
			result, _ := r.Wait() // the master has been told of a bot that could not start
			folder.Wait()
			if err := folder.Summarise(result).SaveFinal(folder.Dir); err != nil {
				console.Warn(err.Error())
				f.lostReport.Store(true)
			}
		}
	}, nil
}

func masterAddress(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "tcp" || u.Hostname() == "" {
		return "", errors.New("name the Locust master as tcp://HOST:5557")
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "5557")), nil
}
