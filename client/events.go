package client

import (
	"time"

	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

// Event is something that happened to a bot. It is one of the types in this file; later releases may add more.
type Event interface{ isEvent() }

// Joined says that the bot has a connection and a world.
type Joined struct {
	Player protocol.Player
	Tick   uint32
	// Took is the time since this attempt to join was due.
	Took time.Duration
}

// JoinFailed says that one attempt to join failed. The bot tries again.
type JoinFailed struct{ Err error }

// Disconnected says that a joined bot's connection ended. Err is nil if the bot left on purpose, or to resync.
type Disconnected struct{ Err error }

// Resynced says that the bot has a fresh world after a desync.
type Resynced struct {
	Tick uint32
	Took time.Duration
}

// Incident reports a desync or a broken server.
type Incident struct{ *reconcile.Incident }

// Warning is something that the user should know, but that is no incident.
type Warning struct {
	Text string
	// Unchecked is set if it is about something that was to be checked and could not be.
	Unchecked bool
}

// TrainChanged says that a snapshot has created, replaced or deleted a train.
type TrainChanged struct {
	Train   protocol.GUID
	Deleted bool
}

// RailsChanged says that a rail event has been applied.
type RailsChanged struct{ Event protocol.Ordered }

// CarAdded says that a car is now in a train. Each car of the first snapshot gets one.
type CarAdded struct {
	Car   protocol.CarID
	Train protocol.GUID
}

// CarRemoved says that a car is no longer in a train. After a split, a CarAdded for its new train follows.
type CarRemoved CarAdded

// RidingChanged says that some player took or left a seat.
type RidingChanged struct{ protocol.RidingState }

// Notified carries a server's notification, such as the refusal of a request that has no reply.
type Notified struct{ protocol.Notification }

func (Joined) isEvent()        {}
func (JoinFailed) isEvent()    {}
func (Disconnected) isEvent()  {}
func (Resynced) isEvent()      {}
func (Incident) isEvent()      {}
func (Warning) isEvent()       {}
func (TrainChanged) isEvent()  {}
func (RailsChanged) isEvent()  {}
func (CarAdded) isEvent()      {}
func (CarRemoved) isEvent()    {}
func (RidingChanged) isEvent() {}
func (Notified) isEvent()      {}

// Events returns the bot's queue of events, which is closed when the bot ends. While it is full, new events are
// dropped and counted in Stats.
func (b *Bot) Events() <-chan Event { return b.events }

// Warn passes a warning to the bot's observers. Call it from a hook.
func (b *Bot) Warn(warning Warning) { b.emit(warning) }

func (b *Bot) emit(event Event) {
	b.options.Emit(event)
	if b.options.OnEvent != nil {
		return
	}
	select {
	case b.events <- event:
	default:
		b.dropped.Add(1)
	}
}

func (b *Bot) report(incident *reconcile.Incident) {
	bare := *incident
	bare.Evidence = nil // it is large, and whoever wants it keeps the event
	b.lastIncident.Store(&bare)
	b.incidents.Add(1)
	wire.UnparkAll() // the others may hold the same frames, and their evidence is best while it is fresh
	b.emit(Incident{incident})
}

func (b *Bot) carChanged(change reconcile.CarChange) {
	if change.Added {
		b.emit(CarAdded{change.Car, change.Train})
	} else {
		b.emit(CarRemoved{change.Car, change.Train})
	}
}

func (b *Bot) applied(event protocol.Ordered) {
	if b.followsRoutes.Load() {
		b.routes.observe(event)
	}
	switch e := event.(type) {
	case *protocol.TickDiffBundle:
		if b.drives.Load() {
			b.driver.watchLever(b, e)
		}
	case *protocol.Skipped:
	case *protocol.TrainSnapshot:
		b.emit(TrainChanged{e.Subject(), e.IsDeleted})
	default:
		b.emit(RailsChanged{event})
	}
}
