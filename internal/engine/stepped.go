package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/engine/stepper"
	"example.com/trainbot/protocol"
)

// firstStepWait is how long a server has to show that it knows tb:step.
const firstStepWait = 2 * time.Second

// knowsSteps holds what each command has shown of that, so that only its first server is waited for.
var knowsSteps sync.Map

// stepTimeout leaves the bots the time to report a stall first, with its recording.
func (s *Spec) stepTimeout() time.Duration { return s.stallAfter() + time.Second/2 }

// startServer starts the target's command, and finds out whether its server can be stepped.
func (s *Spec) startServer(ctx context.Context) (*startedServer, error) {
	command := s.Target.Command
	knows, asked := knowsSteps.Load(command.Text)
	command.Stepped = command.Stepped && knows != false
	process, err := command.Start(ctx, s.Target.URL)
	server := &startedServer{Server: process, command: command}
	if err != nil || !command.Stepped {
		return server, err
	}
	wait := firstStepWait
	if asked {
		wait = DefaultStartTimeout
	}
	asking, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	server.stepper, err = stepper.Start(asking, s.asProbe(clock.Start()).Dial, server.URL, s.stepTimeout())
	if _, refused := errors.AsType[*protocol.ErrorReply](err); err == nil || refused {
		knowsSteps.LoadOrStore(command.Text, !refused)
		return server, nil
	}
	// This one may have its clock stopped and be slow, or have been harmed by the question. A fresh one is neither.
	server.Stop()
	if ctx.Err() == nil {
		knowsSteps.LoadOrStore(command.Text, false)
	}
	server.command.Stepped = false
	server.Server, err = server.command.Start(ctx, s.Target.URL)
	return server, err
}

// stepBot is the behaviour that has the server wait for a bot.
func (r *Run) stepBot(_ int, options *client.Options) func() {
	r.stepper.Add(options, r.spec.Group)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.groups = append(r.groups, options.Group)
	return nil
}

// step lets one tick of a stepped server go by.
func (r *Run) step(ctx context.Context) {
	quiet := 0
	if r.roles != nil {
		// A fault that is planted is there to be looked at in its own tick.
		if r.spec.plays() && (len(r.spec.Target.Server.Faults) == 0 || r.spec.LeapsPastFaults) {
			quiet = r.roles.Quiet()
		}
		r.roles.TickOffline()
	}
	r.clock.Step()
	r.stepper.Tick(ctx, quiet)
	r.stepper.Serve(ctx)
	r.clock.Pause(r.incidents.Settle)
	if r.stepper.Failure() != nil {
		r.Abort()
	}
}
