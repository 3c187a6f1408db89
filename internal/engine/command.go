package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/engine/process"
	"example.com/trainbot/internal/engine/stepper"
	"example.com/trainbot/reconcile"
)

// crashGrace lets the bots see that their server has gone, and save its last moments, before they are ended.
const crashGrace = 200 * time.Millisecond

// startWithCommand starts the target's server, then a run against it. The run ends the server.
func startWithCommand(ctx context.Context, spec Spec) (*Run, error) {
	server, err := spec.startServer(ctx)
	if err != nil {
		return nil, err
	}
	spec.Target = Target{URL: server.URL, started: server}
	r, err := Start(ctx, spec)
	if err != nil {
		server.Stop()
		return nil, err
	}
	go r.endAtCrash(server.Server)
	return r, nil
}

// startedServer is a command's server while it runs.
type startedServer struct {
	*process.Server
	command Command
	// stepper is nil if the server keeps its own time.
	stepper *stepper.Stepper
}

// Start starts the command's server, which listens at url or else prints where.
func (c Command) Start(ctx context.Context, url string) (*process.Server, error) {
	secret.Add(secret.OfCommand(c.Text)...)
	secret.Add(secret.OfTyped(url)...)
	return process.Start(ctx, c.Text, url, c.Stepped, cmp.Or(c.StartTimeout, DefaultStartTimeout))
}

func (r *Run) endAtCrash(server *process.Server) {
	select {
	case <-r.done:
	case <-server.Exited():
		if server.Crash() != "" {
			r.Stop()
			time.Sleep(crashGrace)
			r.bots.Abort()
		}
	}
}

// failure has no detail if the server is well.
func (s *startedServer) failure() (kind reconcile.Kind, detail string) {
	if how := s.Crash(); how != "" {
		return reconcile.KindOutage, "the server crashed (" + how + ")"
	}
	switch {
	case s.stepper == nil || s.stepper.Failure() == nil:
		return "", ""
	case errors.Is(s.stepper.Failure(), stepper.ErrHangs):
		return reconcile.KindStall, s.stepper.Failure().Error()
	}
	return reconcile.KindOutage, s.stepper.Failure().Error()
}

// stopCommand ends the run's server, if a command started it. A crash, or a step that failed, takes the place of the
// outage or the stall that it caused.
func (r *Run) stopCommand(res *result.Result) {
	server := r.spec.Target.started
	if server == nil {
		return
	}
	kind, detail := server.failure()
	call(server.command.OnOutput, server.Stop())
	if detail == "" {
		return
	}
	crash := result.Incident{Time: time.Now().UTC(), Bots: res.Bots.Started}
	if at := slices.IndexFunc(res.Incidents, func(i result.Incident) bool { return i.Kind == kind }); at >= 0 {
		crash = res.Incidents[at]
		res.Incidents = slices.Delete(res.Incidents, at, at+1)
	}
	for _, absence := range slices.Backward(res.Away) {
		crash.Recording = cmp.Or(crash.Recording, absence.Recording)
	}
	crash.Starved, crash.Incident = false, reconcile.Incident{
		Kind: kind, Detail: detail, Diff: []reconcile.Difference{},
		LastGoodTick: r.ending.tick, FirstBadTick: r.ending.tick + 1,
	}
	crash.Expected = r.spec.Scenario != nil && r.spec.Scenario.Expects(&crash)
	res.Incidents = append(res.Incidents, crash)
	for i := range res.Scenarios {
		res.Scenarios[i].Passed = res.Scenarios[i].Passed && crash.Expected
	}
	call(r.spec.Hooks.Incident, crash)
}
