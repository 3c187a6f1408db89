// Package behaviour is what bots do beside watching: they play, leave and rejoin, audit snapshots and follow routes.
package behaviour

import (
	"math/rand/v2"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/behaviour/random"
	"example.com/trainbot/protocol"
)

// Behaviour sets up what one bot does, by changing its options. It adds its hooks with Options.Observe.
// The function that it returns, if any, runs once the bot has ended.
type Behaviour func(index int, options *client.Options) (ended func())

// RandomPlay makes every bot play at random.
type RandomPlay = random.Play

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

// overdueTicks is how long a bot may take to leave before its rejoins count as stopped.
const overdueTicks = 2 * protocol.TicksPerSecond

// Churn makes every nth bot, but never the first, leave and rejoin. It stays for meanTicks on average.
func Churn(meanTicks, nth int) Behaviour {
	return func(index int, options *client.Options) func() {
		if index == 0 || index%nth != nth-1 {
			return nil
		}
		random := rand.New(rand.NewPCG(options.Seed, 1<<32|uint64(index)))
		stay := func() int { return 1 + meanTicks/2 + random.IntN(meanTicks+1) }
		left := stay()
		options.Observe(client.Observer{Tick: func(tick client.Tick) {
			left--
			if left == 0 {
				tick.Bot.Leave()
				tick.Bot.Rejoin()
			}
		}})
		options.Observe(client.Observer{Event: func(event client.Event) {
			if _, gone := event.(client.Disconnected); gone && left <= 0 {
				left = stay()
			}
		}})
		return func() {
			if left < -max(overdueTicks, meanTicks) {
				WarnUnchecked(options,
					"some bots stopped rejoining: a bot leaves only when it has no reply or missing id to wait for")
			}
		}
	}
}

// Audit makes the first bot compare its replica with a fresh snapshot every so many ticks.
func Audit(everyTicks uint32) Behaviour {
	return func(index int, options *client.Options) func() {
		if index == 0 {
			options.AuditEvery = everyTicks
		}
		return nil
	}
}
