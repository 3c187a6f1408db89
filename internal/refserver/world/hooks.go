package world

import (
	"iter"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// Hooks are the points at which what the server does can be changed. Any may be nil.
type Hooks struct {
	// From is the first tick in which the hooks run. TickEnded runs before it too.
	From uint32

	// TickEnded sees the state that a tick's hash covers.
	TickEnded func()
	// TickBegan runs once the riders' input is in. BeforeMove runs after every TickBegan, and may change the state.
	TickBegan, BeforeMove func()
	// Step takes the place of a train's motion step.
	Step func(t *Train) (int32, error)
	// KeepsSpeed is asked when a train reaches a dead end.
	KeepsSpeed func(t *Train) bool
	// Desyncs is asked where the game would desync itself. Unless one says yes, a snapshot puts the clients right.
	Desyncs func(rule Desync, t *Train) bool
	// EditHash gets each bundle, with the tick that its hash entry closes.
	EditHash func(b *protocol.TickDiffBundle, tick uint32)
	// EditBundle gets each bundle just before it goes out.
	EditBundle  func(b *protocol.TickDiffBundle)
	AfterBundle func()

	// These return what is hashed, or sent to clients, in place of a state. They must not change their argument.
	HashTrains, SendTrains func(trains []protocol.Train) []protocol.Train
	HashRails              func(rails *sim.Graph) *sim.Graph
	// OnBroadcast sees each broadcast event, and EditFrame changes its bytes.
	OnBroadcast func(event protocol.Message)
	EditFrame   func(encoding protocol.Encoding, event protocol.Message, frame []byte) []byte
	// Withholds is asked for each client and broadcast event.
	Withholds func(c *Client, event protocol.Message) bool

	// BeforeSnapshot runs before a full snapshot is taken for a join or a request.
	BeforeSnapshot func(c *Client)
	EditJoin       func(j *JoinState)
	// BeforeRequest sees a joined player's request. What it returns, unless nil, runs once that has been served.
	BeforeRequest func(c *Client, request protocol.Request) (after func())
}

// Desync is a way in which the game desyncs itself, by the name of its rule.
type Desync string

// The game's desyncs.
const (
	AutoRunGaveUp     Desync = "game/auto-run-gave-up"
	LastStopRemoved   Desync = "game/last-stop-removed"
	AutoRunOffCommand Desync = "game/auto-run-off-command"
	LateReversal      Desync = "game/late-reversal"
	OtherRoute        Desync = "game/other-route"
	// TractionOverflow is never asked about, since no train that players can make here is strong enough.
	TractionOverflow Desync = "game/traction-overflow"
)

// JoinState is what one joiner is about to get. A hook may change it, but must replace the rails, not edit them.
type JoinState struct {
	Client *Client
	Rails  *sim.Graph
	Trains []protocol.Train
	Seq    uint32
}

// AddHooks adds hooks, which run after those that are there.
func (w *World) AddHooks(h *Hooks) { w.Stream.hooks = append(w.Stream.hooks, h) }

// dueHooks yields the hooks whose tick has come.
func (s *Stream) dueHooks() iter.Seq[*Hooks] {
	return func(yield func(*Hooks) bool) {
		for _, h := range s.hooks {
			if h.From <= s.Tick && !yield(h) {
				return
			}
		}
	}
}

// anyHook asks the hooks whose tick has come, until one says yes.
func (s *Stream) anyHook(says func(*Hooks) bool) bool {
	return slices.ContainsFunc(s.hooks, func(h *Hooks) bool { return h.From <= s.Tick && says(h) })
}

func call(hook func()) {
	if hook != nil {
		hook()
	}
}

func (w *World) beforeSnapshot(c *Client) {
	for h := range w.Stream.dueHooks() {
		if h.BeforeSnapshot != nil {
			h.BeforeSnapshot(c)
		}
	}
}

func (w *World) step(t *Train) (int32, error) {
	for h := range w.Stream.dueHooks() {
		if h.Step != nil {
			return h.Step(t)
		}
	}
	return t.Body.Step(&t.Motion, t.Mascon)
}

func (w *World) desyncs(rule Desync, t *Train) bool {
	return w.Stream.anyHook(func(h *Hooks) bool { return h.Desyncs != nil && h.Desyncs(rule, t) })
}

// asSent returns trains in the form in which they go out.
func (s *Stream) asSent(trains []protocol.Train) []protocol.Train {
	for h := range s.dueHooks() {
		if h.SendTrains != nil {
			trains = h.SendTrains(trains)
		}
	}
	return trains
}

// TrainsHash returns the hash that clients get for some trains.
func (w *World) TrainsHash(trains []protocol.Train) uint32 {
	for h := range w.Stream.dueHooks() {
		if h.HashTrains != nil {
			trains = h.HashTrains(trains)
		}
	}
	return sim.HashTrains(w.Scheme, trains)
}

func (w *World) hashRails(rails *sim.Graph) uint32 {
	for h := range w.Stream.dueHooks() {
		if h.HashRails != nil {
			rails = h.HashRails(rails)
		}
	}
	return rails.Hash(w.Scheme)
}
