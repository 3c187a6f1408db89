package engine

import (
	"example.com/trainbot/client"
	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/engine/botset"
)

// startProbe connects as the bots do, but with none of their hooks, so that it counts in no figure.
func (r *Run) startProbe(bots client.Options) *client.Probe {
	options := client.Options{
		Name: bots.Name, Seed: bots.Seed, Group: bots.Group, RequestTimeout: bots.RequestTimeout,
		Dial: bots.Dial, Sleep: bots.Sleep, Clock: &clock.Bot{Run: r.clock},
	}
	if r.spec.ConnectProbe != nil {
		r.spec.ConnectProbe(botset.Name(bots.Name, 0), &options)
	}
	if r.stepper != nil {
		r.stepper.Add(&options, r.spec.Group)
	}
	return client.StartProbe(r.address, options)
}
