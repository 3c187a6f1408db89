package dial

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/dial/link"
	"example.com/trainbot/protocol/wire"
)

// botNetwork is one bot's way to the server. It is used on the bot's goroutine, as Dial and OnEvent are.
type botNetwork struct {
	run      *Run
	identity identity
	options  *client.Options
	// dialing is the latest dial, as the bot announced it.
	dialing client.Dialing
	// spec is nil if the bot is unimpaired, and link until it first dials.
	spec *link.Spec
	link *link.Link

	// address is that of the open connection, and joinedAt those at which the bot has ever joined.
	address  string
	joinedAt []string
}

// allowFor lengthens a bot's time-outs by its link's latency, so that they still measure the server. They stand
// still while a freeze or the rate holds it up.
func allowFor(spec link.Spec, o *client.Options) {
	// TCP, a tunnel, TLS, the upgrade and the handshake take up to this many round trips.
	const toJoin = 8
	join := toJoin * spec.RoundTrip()
	o.StallAfter = cmp.Or(o.StallAfter, client.DefaultStallAfter) + spec.RoundTrip()
	o.RequestTimeout = cmp.Or(o.RequestTimeout, client.DefaultRequestTimeout) + join
	o.JoinTimeout = cmp.Or(o.JoinTimeout, client.DefaultJoinTimeout) + join
	o.MaxOutage = cmp.Or(o.MaxOutage, client.DefaultMaxOutage) + join
}

func (b *botNetwork) dial(ctx context.Context, started wire.Address) (wire.Conn, error) {
	try := b.dialing
	if b.spec != nil && b.link == nil && try.Witness == "" {
		options := link.Options{
			Seed: b.options.Seed, Bot: b.identity.number, Lifted: try.Finishing, OnHold: b.options.Clock.Hold,
		}
		b.link = link.New(*b.spec, options)
	}
	id, impairment := b.identity, b.link
	if try.Witness != "" {
		id, impairment = b.run.witness(try.Witness, id), nil // it serves all bots, so it is never impaired
	}
	address, err := b.run.plan.address(id, started)
	if err != nil {
		return nil, err
	}
	dialer := b.run.plan.dialer(id)
	dialer.Connect = func(ctx context.Context, dialer *net.Dialer, hostPort string) (net.Conn, error) {
		if impairment != nil {
			impairment.Prepare(dialer)
		}
		socket, address, err := b.connect(ctx, *dialer, hostPort)
		if try.Witness == "" {
			b.address = address
		}
		if err != nil || impairment == nil {
			return socket, err
		}
		try.EndTurn()
		return impairment.Wrap(ctx, socket)
	}
	conn, err := dialer.Dial(ctx, address)
	if refusal, refused := errors.AsType[*wire.RefusedError](err); refused && try.Witness == "" {
		b.noteRefusal(refusal)
	}
	return conn, err
}

func (b *botNetwork) onEvent(event client.Event) {
	switch e := event.(type) {
	case client.Joined:
		if !slices.Contains(b.joinedAt, b.address) {
			b.joinedAt = append(b.joinedAt, b.address)
			b.count(connections.Address{Address: b.address, Bots: 1})
		}
	case client.JoinFailed:
		b.noteEnd(e.Err, connections.Address{Address: b.address, FailedJoins: 1})
	case client.Disconnected:
		b.noteEnd(e.Err, connections.Address{Address: b.address, Lost: 1})
	}
}

// noteEnd counts a failure against the address, unless the bot left or was cut off on purpose.
func (b *botNetwork) noteEnd(err error, failure connections.Address) {
	b.address = ""
	if err != nil && !errors.Is(err, client.ErrDropped) && failure.Address != "" {
		b.count(failure)
	}
	if frame, ok := errors.AsType[*wire.CloseError](err); ok {
		b.run.mu.Lock()
		first := b.run.counts.AddClose(connections.Close{Code: frame.Code, Reason: frame.Reason, Count: 1})
		b.run.mu.Unlock()
		if first {
			b.warn("a connection was " + frame.Error())
		}
	}
}

func (b *botNetwork) noteRefusal(e *wire.RefusedError) {
	b.run.mu.Lock()
	first := b.run.counts.AddRefusal(connections.Refusal{
		Status: e.Status, ByProxy: e.ByProxy, Location: e.Location, Body: e.Body,
		RetryAfterSeconds: e.RetryAfter.Seconds(), Count: 1,
	})
	b.run.mu.Unlock()
	if first {
		b.warn(e.Error())
	}
}

func (b *botNetwork) count(a connections.Address) {
	b.run.mu.Lock()
	defer b.run.mu.Unlock()
	b.run.counts.AddAddress(a)
}

func (b *botNetwork) warn(text string) { behaviour.Warn(b.options, text) }
