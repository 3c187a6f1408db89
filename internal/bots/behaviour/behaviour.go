// Package behaviour is what bots do beside watching: they play, leave and rejoin, audit snapshots and follow routes.
package behaviour

import (
	"example.com/trainbot/client"
)

// Behaviour sets up what one bot does, by changing its options. It adds its hooks with Options.Observe.
// The function that it returns, if any, runs once the bot has ended.
type Behaviour func(index int, options *client.Options) (ended func())

// Warn tells the user something, once for the run however many bots say it. Call it from a hook, or once the bot has
// ended.
func Warn(options *client.Options, text string) { options.Emit(client.Warning{Text: text}) }

// WarnUnchecked is Warn for something that was planned and did not happen, which reports show next to the verdict.
func WarnUnchecked(options *client.Options, text string) {
	options.Emit(client.Warning{Text: text, Unchecked: true})
}

// Chain makes a hook call next, after whatever it called before.
func Chain[A any](hook *func(A), next func(A)) {
	first := *hook
	*hook = next
	if first != nil {
		*hook = func(a A) {
			first(a)
			next(a)
		}
	}
}
