package main

import (
	"cmp"
	"context"
	"slices"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/report/live"
)

// session is one command's runs, from the first report to its verdict.
type session struct {
	*app
	output  outputFlags
	console *live.Console
	folder  report.Folder
	total   result.Result
	// serverOutput is what the server of --server-cmd wrote during the last run.
	serverOutput []byte
}

// inSession prints the verdict of some work and writes its reports, unless there is an error and nothing ran.
func (a *app) inSession(output outputFlags, work func(*session) error) error {
	s := &session{app: a, output: output, console: live.NewConsole(a.stderr)}
	s.folder = report.Folder{Dir: output.Out, Summarise: a.summarise, Warn: s.console.Warn}
	err := work(s)
	s.folder.Wait()
	s.console.Close()
	if err := report.KeepFindings(&s.total, err); err != nil {
		return err
	}
	summary := a.summarise(s.total)
	if s.total.LostOutput != nil {
		summary.LostOutput("", s.total.LostOutput)
	}
	a.conclude(summary, output)
	return nil
}

// connect sends a run's news to a console, and its recordings to the folder of --out.
func connect(spec *engine.Spec, console *live.Console, out string) {
	spec.OutDir, spec.RecordExpected = cmp.Or(out, defaultOutDir), out != ""
	spec.Hooks.Incident, spec.Hooks.Warning, spec.Hooks.Note = console.Incident, console.Warn, console.Log
	spec.Hooks.Interval = new(joinGarbage).release
}

// run carries out one spec, and adds its result to the session's.
func (s *session) run(ctx context.Context, spec engine.Spec, metrics metricsFlags) (result.Result, error) {
	connect(&spec, s.console, s.output.Out)
	spec.Target.Command.OnOutput = func(output []byte) { s.serverOutput = output }
	behaviour.Chain(&spec.Hooks.Progress, func(r result.Result) {
		r.Incidents = slices.Concat(s.total.Incidents, r.Incidents)
		r.Scenarios = slices.Concat(s.total.Scenarios, r.Scenarios)
		s.folder.Update(r)
	})
	r, err := engine.Start(ctx, spec)
	if err != nil {
		return result.Result{}, err
	}
	defer metrics.serve(r, s.console)()
	defer context.AfterFunc(ctx, func() { s.console.Log("finishing; interrupt again to quit without a report") })()
	result, err := r.Wait()
	s.total.Add(result)
	return result, err
}

// metricsFlags are those of the commands that Prometheus can watch.
type metricsFlags struct {
	_ config.Heading `help:"Reports"`

	MetricsAddr string `help:"serve Prometheus metrics at this [HOST:PORT] during a run"`
}

// checkMetrics refuses an address that cannot be listened on, before any bot joins.
func (f metricsFlags) checkMetrics() error {
	if f.MetricsAddr == "" {
		return nil
	}
	listener, err := live.ListenMetrics(f.MetricsAddr)
	if err != nil {
		return err
	}
	return listener.Close()
}

func (f metricsFlags) serve(r *engine.Run, console *live.Console) (stop func()) {
	if f.MetricsAddr == "" {
		return func() {}
	}
	listener, err := live.ListenMetrics(f.MetricsAddr)
	if err != nil {
		console.Warn(err.Error())
		return func() {}
	}
	console.Log("metrics at http://" + listener.Addr().String() + "/metrics")
	return live.ServeMetrics(listener, r)
}
