package network

import (
	"fmt"
	"sync"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/network/link"
	"example.com/trainbot/internal/observe/connections"
)

// Run is a Plan in use by the bots of one run. It is safe for concurrent use.
type Run struct {
	plan        *Plan
	seed        uint64
	witnessName string
	lifted      chan struct{}
	lift        func()

	mu     sync.Mutex
	counts connections.Counts
	// bots is the most that were planned or started. The witness takes the next row of credentials.
	bots int
	// warned holds the addresses that have been reported as unreachable.
	warned map[string]bool
}

// Start begins a run of up to so many bots, or of a number that is not known yet, given as zero.
func (p *Plan) Start(seed uint64, bots int, witnessName string) *Run {
	r := &Run{plan: p, seed: seed, bots: bots, witnessName: witnessName, lifted: make(chan struct{}), warned: map[string]bool{}}
	r.lift = sync.OnceFunc(func() { close(r.lifted) })
	r.counts.Proxy = p.shownProxy
	for _, spec := range p.config.Links {
		if r.counts.Links == nil {
			r.counts.Links = map[string]string{}
		}
		r.counts.Links[spec.Name] = spec.String()
	}
	return r
}

// Group names the impaired group of the bot with that index. It is empty for an unimpaired bot.
func (r *Run) Group(index int) string {
	if spec := link.Assign(r.plan.config.Links, r.seed, index); spec != nil {
		return spec.Name
	}
	return ""
}

// Attach makes the bot with that index connect as the plan says, and counts its connections. The options must have
// their name and time-outs. onHold is told, from any goroutine, when the bot's link starts and stops holding it up.
func (r *Run) Attach(index int, options *client.Options, onHold func(held bool)) error {
	if err := r.plan.Check(index + 1); err != nil {
		return err
	}
	r.mu.Lock()
	r.bots = max(r.bots, index+1)
	r.mu.Unlock()
	b := &botNetwork{run: r, identity: r.plan.identity(index, options.Name), next: options.OnEvent}
	if spec := link.Assign(r.plan.config.Links, r.seed, index); spec != nil {
		b.link = link.New(*spec, link.Options{Seed: r.seed, Bot: index, Lifted: r.lifted, OnHold: onHold})
		allowFor(*spec, options)
	}
	options.Dial, options.OnEvent = b.dial, b.onEvent
	return nil
}

// Lift ends all impairment. A run calls it as it starts to finish, so that no bot waits out a freeze or a backlog.
func (r *Run) Lift() { r.lift() }

// Counts returns what has happened so far.
func (r *Run) Counts() connections.Counts {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts.Plus(connections.Counts{})
}

// Warnings says which groups have had no bot, so that nobody takes the run for a test of them.
func (r *Run) Warnings() []string {
	r.mu.Lock()
	bots := r.bots
	r.mu.Unlock()
	used := map[string]bool{}
	for index := 0; index < bots && len(r.plan.config.Links) > 0; index++ {
		used[r.Group(index)] = true
	}
	var warnings []string
	for _, spec := range r.plan.config.Links {
		if !used[spec.Name] {
			warnings = append(warnings, fmt.Sprintf("the --net group %s got no bot: its share is too small for %d", spec.Name, bots))
		}
	}
	return warnings
}

// witness is who the witness connects as, when that bot asks for it. A gateway may allow a token one connection at a
// time, so it takes a spare row of credentials if there is one.
func (r *Run) witness(asker identity) identity {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.plan.Check(r.bots+1) != nil {
		return asker
	}
	return r.plan.identity(r.bots, r.witnessName)
}
