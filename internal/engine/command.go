package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/engine/process"
	"example.com/trainbot/reconcile"
)

// crashGrace lets the bots see that their server has gone, and save its last moments, before they are ended.
const crashGrace = 200 * time.Millisecond

// startWithCommand starts the target's server, then a run against it. The run ends the server.
func startWithCommand(ctx context.Context, spec Spec) (*Run, error) {
	command := spec.Target.Command
	secret.Add(secret.OfCommand(command.Text)...)
	secret.Add(secret.OfTyped(spec.Target.URL)...)
	server, err := process.Start(ctx, command.Text, spec.Target.URL, cmp.Or(command.StartTimeout, DefaultStartTimeout))
	if err != nil {
		return nil, err
	}
	spec.Target = Target{URL: server.URL, started: &startedServer{server, command}}
	r, err := Start(ctx, spec)
	if err != nil {
		server.Stop()
		return nil, err
	}
	go r.endAtCrash(server)
	return r, nil
}

// startedServer is a command's server while it runs.
type startedServer struct {
	*process.Server
	command Command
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

// stopCommand ends the run's server, if a command started it. A crash takes the place of the outage that it caused.
func (r *Run) stopCommand(res *result.Result) {
	server := r.spec.Target.started
	if server == nil {
		return
	}
	how := server.Crash()
	call(server.command.OnOutput, server.Stop())
	if how == "" {
		return
	}
	crash := result.Incident{Time: time.Now().UTC(), Bots: res.Bots.Started}
	isOutage := func(i result.Incident) bool { return i.Kind == reconcile.KindOutage }
	if at := slices.IndexFunc(res.Incidents, isOutage); at >= 0 {
		crash, res.Incidents = res.Incidents[at], slices.Delete(res.Incidents, at, at+1)
	}
	for _, absence := range slices.Backward(res.Away) {
		crash.Recording = cmp.Or(crash.Recording, absence.Recording)
	}
	crash.Starved, crash.Incident = false, reconcile.Incident{
		Kind: reconcile.KindOutage, Detail: "the server crashed (" + how + ")", Diff: []reconcile.Difference{},
		LastGoodTick: r.ending.tick, FirstBadTick: r.ending.tick + 1,
	}
	crash.Expected = r.spec.Scenario != nil && r.spec.Scenario.Expects(&crash)
	res.Incidents = append(res.Incidents, crash)
	for i := range res.Scenarios {
		res.Scenarios[i].Passed = res.Scenarios[i].Passed && crash.Expected
	}
	call(r.spec.Hooks.Incident, crash)
}
