package world

import (
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// snapshots is the whole world at one watermark. All who ask at that watermark are served from one encoding.
type snapshots struct {
	watermark    [2]uint32
	graph, units sharedEvent
}

func (w *World) currentSnapshots() *snapshots {
	if w.snapshots == nil || w.snapshots.watermark != [2]uint32{w.Stream.Tick, w.Stream.Seq} {
		w.snapshots = w.newSnapshots(w.Rails, w.TrainSnapshots(), w.Stream.Seq)
	}
	return w.snapshots
}

func (w *World) newSnapshots(rails *sim.Graph, trains []protocol.Train, seq uint32) *snapshots {
	tick, graph := w.Stream.Tick, rails.Snapshot()
	graph.GraphHash, graph.GraphTick, graph.GraphTickSequenceID = w.hashRails(rails), tick, seq
	return &snapshots{
		watermark: [2]uint32{tick, seq},
		graph:     sharedEvent{event: &protocol.RailFullSnapshot{Snapshot: graph}},
		units: sharedEvent{event: &protocol.TrainFullSnapshot{
			Snapshots: w.Stream.asSent(trains), UnitsHash: w.TrainsHash(trains),
			ServerTick: tick, WatermarkTickSequenceID: seq,
		}},
	}
}

// Join connects the player of an identity, sends it the world, and subscribes it to the stream.
func (w *World) Join(link Link, identity string) *Client {
	c := &Client{Link: link, Player: w.connect(identity)}
	encoding, snapshots := c.Encoding(), w.joinSnapshots(c)
	if encoding == protocol.CBOR {
		c.Send(encoding.EncodeEvent(&protocol.TrainData{Text: w.Data.Text()}))
	}
	c.Send(snapshots.graph.frame(encoding))
	c.Send(snapshots.units.frame(encoding))
	w.Stream.Subscribers = append(w.Stream.Subscribers, c)
	return c
}

// joinSnapshots returns the snapshots for a joiner: the shared ones, unless a hook edits them.
func (w *World) joinSnapshots(c *Client) *snapshots {
	w.beforeSnapshot(c)
	if !w.Stream.anyHook(func(h *Hooks) bool { return h.EditJoin != nil }) {
		return w.currentSnapshots()
	}
	j := &JoinState{Client: c, Rails: w.Rails, Trains: w.TrainSnapshots(), Seq: w.Stream.Seq}
	for h := range w.Stream.dueHooks() {
		if h.EditJoin != nil {
			h.EditJoin(j)
		}
	}
	return w.newSnapshots(j.Rails, j.Trains, j.Seq)
}

// ServeSnapshot answers a snapshot request, and reports whether it was one. A desync brings one from every bot at once,
// so the reply is the event's body, already encoded, under a new head.
func (w *World) ServeSnapshot(c *Client, request protocol.Request, id int32) bool {
	_, wantsRails := request.(*protocol.GetRailSnapshot)
	_, wantsTrains := request.(*protocol.GetTrainSnapshots)
	if (!wantsRails && !wantsTrains) || c.Encoding() != protocol.CBOR {
		return wantsRails || wantsTrains
	}
	var snapshot *sharedEvent
	if wantsRails {
		w.beforeSnapshot(c) // this is the first of the pair that a client asks for
		snapshot = &w.currentSnapshots().graph
	} else {
		snapshot = &w.currentSnapshots().units
	}
	head := func(tag string, id int32) []byte {
		frame := protocol.CBOR.EncodeCall(tag, id, new(protocol.Unknown))
		return frame[:len(frame)-1] // less its empty body
	}
	body := snapshot.frame(protocol.CBOR)[len(head(snapshot.event.Tag(), 0)):]
	c.Send(append(head(request.Tag(), id), body...))
	return true
}
