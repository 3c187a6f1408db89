package main

import (
	"cmp"
	"context"
	"net"
	"slices"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/internal/report/live"
)

// session is one command's runs, from the first report to its verdict.
type session struct {
	*app
	command string
	output  outputFlags
	console *live.Console
	folder  report.Folder
	// metrics, if set, is where the run in hand serves Prometheus.
	metrics net.Listener
	total   result.Result
}

func (a *app) startSession(command string, output outputFlags) *session {
	s := &session{app: a, command: command, output: output, console: live.NewConsole(a.stderr)}
	s.folder = report.Folder{Dir: output.Out, Summarise: s.summarise, Warn: s.console.Warn}
	return s
}

func (s *session) summarise(r result.Result) *report.Summary { return s.app.summarise(s.command, r) }

// connect sends a run's news to a console, and its recordings to the folder that the flags name.
func connect(spec *engine.Spec, console *live.Console, output outputFlags) {
	spec.OutDir, spec.RecordExpected = cmp.Or(output.Out, defaultOutDir), output.Out != ""
	behaviour.Chain(&spec.Hooks.Incident, console.Incident)
	behaviour.Chain(&spec.Hooks.Warning, console.Warn)
	behaviour.Chain(&spec.Hooks.Note, console.Log)
	behaviour.Chain(&spec.Hooks.Interval, new(joinGarbage).release)
}

func serveMetrics(listener net.Listener, r *engine.Run, console *live.Console) (stop func()) {
	console.Log("metrics at http://" + listener.Addr().String() + "/metrics")
	return live.ServeMetrics(listener, r)
}

// run carries out one spec, and adds its result to the session's.
func (s *session) run(ctx context.Context, spec engine.Spec) (result.Result, error) {
	connect(&spec, s.console, s.output)
	behaviour.Chain(&spec.Hooks.Progress, func(r result.Result) {
		r.Incidents = slices.Concat(s.total.Incidents, r.Incidents)
		r.Scenarios = slices.Concat(s.total.Scenarios, r.Scenarios)
		s.folder.Update(r)
	})
	r, err := engine.Start(ctx, spec)
	if err != nil {
		return result.Result{}, err
	}
	if s.metrics != nil {
		defer serveMetrics(s.metrics, r, s.console)()
	}
	defer context.AfterFunc(ctx, func() { s.console.Log("finishing; interrupt again to quit without a report") })()
	result, err := r.Wait()
	s.total.Add(result)
	return result, err
}

// end prints the verdict and writes the reports, unless there is an error and nothing ran.
func (s *session) end(err error) error {
	if s.metrics != nil {
		_ = s.metrics.Close()
	}
	s.folder.Wait()
	s.console.Close()
	err = report.KeepFindings(&s.total, err)
	if err == nil {
		summary := s.summarise(s.total)
		if s.total.LostOutput != nil {
			summary.LostOutput("", s.total.LostOutput)
		}
		s.conclude(summary, s.output)
	}
	return err
}
