// Package behaviour is what bots do beside watching: they play, leave and rejoin, audit snapshots and follow routes.
package behaviour

import (
	"example.com/trainbot/client"
)

// Behaviour sets up what one bot does, by changing its options. It adds its hooks with the functions of this file,
// which keep those that are already there. The function that it returns, if any, runs once the bot has ended.
type Behaviour func(index int, options *client.Options) (ended func())

// OnTick adds a tick hook after any that the options have.
func OnTick(options *client.Options, hook func(client.Tick)) { Chain(&options.OnTick, hook) }

// OnEvent adds an event hook after any that the options have.
func OnEvent(options *client.Options, hook func(client.Event)) { Chain(&options.OnEvent, hook) }

// Warn tells the user something, once for the run however many bots say it. Call it from a hook, or once the bot has
// ended.
func Warn(options *client.Options, text string) { warn(options, client.Warning{Text: text}) }

// WarnUnchecked is Warn for something that was planned and did not happen, which reports show next to the verdict.
func WarnUnchecked(options *client.Options, text string) {
	warn(options, client.Warning{Text: text, Unchecked: true})
}

func warn(options *client.Options, warning client.Warning) {
	if options.OnEvent != nil {
		options.OnEvent(warning)
	}
}

// Chain makes a hook call next, after whatever it called before.
func Chain[A any](hook *func(A), next func(A)) {
	first := *hook
	if *hook = next; first != nil {
		*hook = func(a A) { first(a); next(a) }
	}
}

// Chain2 is Chain for a hook with two arguments.
func Chain2[A, B any](hook *func(A, B), next func(A, B)) {
	first := *hook
	if *hook = next; first != nil {
		*hook = func(a A, b B) { first(a, b); next(a, b) }
	}
}

// Chain3 is Chain for a hook with three arguments.
func Chain3[A, B, C any](hook *func(A, B, C), next func(A, B, C)) {
	first := *hook
	if *hook = next; first != nil {
		*hook = func(a A, b B, c C) { first(a, b, c); next(a, b, c) }
	}
}
