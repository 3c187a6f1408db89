package dial

import (
	"cmp"
	"net/http/cookiejar"
	"sync"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/dial/link"
)

// Run is a Plan in use by the bots of one run. Its methods fit the hooks of the engine's Spec, and are safe for
// concurrent use.
type Run struct {
	plan *Plan

	mu     sync.Mutex
	counts connections.Counts
	// admitted is the most bots that were planned. The witness takes the next row of credentials.
	admitted int
	// groups holds the group of each impaired bot that has been started.
	groups map[int]string
	// firstJar has the first bot's cookies, which lead the probe to its server.
	firstJar *cookiejar.Jar
}

// NewRun returns a run with no bots yet.
func (p *Plan) NewRun() *Run {
	r := &Run{plan: p, groups: map[int]string{}}
	r.counts.Proxy, r.counts.Links = p.shownProxy, map[string]string{}
	for _, spec := range p.config.Links {
		r.counts.Links[spec.Name] = spec.String()
	}
	return r
}

// Admit refuses a number of bots for which there are no credentials.
func (r *Run) Admit(bots int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.plan.check(bots)
	if err == nil {
		r.admitted = max(r.admitted, bots)
	}
	return err
}

// Attach makes a bot connect as the plan says, and counts its connections. Admit must have let its index in,
// and the options must have their Clock.
func (r *Run) Attach(index int, options *client.Options) (ended func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.connect(index, options.Name, options)
	r.firstJar = cmp.Or(r.firstJar, b.identity.jar)
	b.spec = link.Assign(r.plan.config.Links, options.Seed, index)
	if b.spec != nil {
		allowFor(*b.spec, options)
		r.groups[index] = b.spec.Name
	}
	options.Observe(client.Observer{Event: b.onEvent})
	return nil
}

// AttachProbe makes a probe connect as the first bot's witness would.
func (r *Run) AttachProbe(firstBot string, options *client.Options) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.connect(0, firstBot, options)
	b.identity.jar = cmp.Or(r.firstJar, b.identity.jar)
}

func (r *Run) connect(index int, name string, options *client.Options) *botNetwork {
	b := &botNetwork{run: r, identity: r.plan.identity(r.plan.number(index), name), options: options}
	options.Dial = b.dial
	options.Observe(client.Observer{Dialing: func(dialing client.Dialing) { b.dialing = dialing }})
	return b
}

// GroupOf names the group of an attached bot whose link is impaired. It is empty for any other.
func (r *Run) GroupOf(index int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.groups[index]
}

// Observe adds the counts so far to a result.
func (r *Run) Observe(result *result.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	result.Network = r.counts.Plus(connections.Counts{})
	if r.plan.config.URL == "" { // a server that trainbot started has a new port each time
		result.Network.Addresses = result.Network.Addresses[:0]
	}
}

// witness is who the witness connects as, when that bot asks for it. A gateway may allow a token one connection at a
// time, so it takes a spare row of credentials if there is one. Where bots are numbered across processes, none is known
// to be spare.
func (r *Run) witness(name string, asker identity) identity {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.plan.config.BotNumber != nil || r.plan.checkRow(r.admitted) != nil {
		return asker
	}
	spare := r.plan.identity(r.admitted, name)
	spare.jar = asker.jar // it has to reach the same server
	return spare
}
