package world

import "example.com/trainbot/protocol"

// HashInterval is the number of ticks from one real hash to the next.
const HashInterval = 4

// Tick runs one tick up to the point where requests are served.
func (w *World) Tick() {
	for _, h := range w.Stream.hooks {
		call(h.TickEnded)
	}
	bundle := &protocol.TickDiffBundle{UnitsHash: protocol.DummyHash, RailGraphHash: protocol.DummyHash}
	if w.Stream.Tick%HashInterval == 0 {
		hashes := w.Hashes()
		bundle.UnitsHash, bundle.RailGraphHash = hashes.Trains, hashes.Rails
	}
	_, bundle.HashTickSequenceID = w.Stream.NextID()
	w.Stream.Tick++
	w.Stream.Seq = 0
	w.vote()
	for h := range w.Stream.dueHooks() {
		call(h.TickBegan)
	}
	for h := range w.Stream.dueHooks() {
		call(h.BeforeMove)
	}

	var needsSnapshot []*Train
	bundle.Diffs, needsSnapshot = w.moveTrains()
	bundle.ServerTick, bundle.DiffTickSequenceID = w.Stream.NextID()
	for h := range w.Stream.dueHooks() {
		if h.EditHash != nil && h.From < bundle.ServerTick {
			h.EditHash(bundle, bundle.ServerTick-1)
		}
		if h.EditBundle != nil {
			h.EditBundle(bundle)
		}
	}
	w.Stream.broadcast(bundle)
	for _, t := range needsSnapshot {
		w.Announce(t)
	}
	for h := range w.Stream.dueHooks() {
		call(h.AfterBundle)
	}
	w.runBackgroundEvents()
	w.broadcastStates()
}

// Hashes is the two hashes of a bundle.
type Hashes struct{ Trains, Rails uint32 }

// Hashes returns the hashes as clients get them.
func (w *World) Hashes() Hashes {
	return Hashes{w.TrainsHash(w.TrainSnapshots()), w.hashRails(w.Rails)}
}
