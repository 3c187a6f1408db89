package check

import (
	"cmp"
	"slices"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// shortcut is a track that is not there yet.
type shortcut struct {
	from, to *sim.Node
	railType protocol.GUID
}

// findShortcut picks the shortest way past one node that no train is near, so that none can take it while it is there.
func findShortcut(world *sim.World) (best *shortcut) {
	rails, busy, shortest := world.Rails(), map[int32]bool{}, int32(0)
	for train := range world.Trains() {
		for _, node := range train.Position.Nodes {
			busy[node.ID] = true
		}
	}
	for from := range rails.Nodes() {
		for _, first := range rails.Edges(from.ID) {
			for _, second := range rails.Edges(first.ToNodeID) {
				to, length := rails.Node(second.ToNodeID), first.Distance+second.Distance
				_, exists := rails.Edge(from.ID, second.ToNodeID)
				free := to != nil && !exists && to.OriginPoint != from.OriginPoint && !busy[from.ID] && !busy[to.ID^1]
				if free && (best == nil || length < shortest) {
					best, shortest = &shortcut{from, to, cmp.Or(first.RailType, second.RailType)}, length
				}
			}
		}
	}
	return best
}

func (t *trial) refuseTrack() {
	ends := protocol.Ends(&sim.Node{ID: noSuchNode, GUID: noSuchGUID}, &sim.Node{ID: noSuchNode - 2, GUID: noSuchGUID})
	t.expect("an unknown node", lifting(ends), protocol.ErrRailBadNode)
}

func lifting(ends protocol.RailEnds) *protocol.EditRail {
	return &protocol.EditRail{RailEnds: ends, Mode: protocol.ModeDisconnect}
}

func (t *trial) layTrack() {
	const laying, byDest = "laying a track", "laying one by dest"
	t.stopIf(t.untried != "", laying, "the server does not know the request")
	tool := t.visit.RailTool
	var unlocks protocol.UnlockState
	asked := t.send(new(protocol.GetUnlockState))
	if t.settle(t.ctx) && asked.read(&unlocks) && len(unlocks.UnlockedTools) > 0 {
		tool = cmp.Or(tool, unlocks.UnlockedTools[0])
	}
	track := findShortcut(t.worldFor(laying))
	t.stopIf(track == nil, laying, "there is no free place for one")
	ends, tool := protocol.Ends(track.from, track.to), cmp.Or(tool, track.railType)
	defer t.liftLeftTrack(ends)
	t.expect("an unknown mode", &protocol.EditRail{RailEnds: ends, Mode: 7, Tool: tool}, protocol.ErrRailBadMode)
	t.require(laying, &protocol.EditRail{RailEnds: ends, Tool: tool})
	t.confirmTrack("both its edges", ends, 2)
	t.lift(ends)
	t.tell(byDest, &protocol.ConnectByDest{From: track.from.Dest, To: track.to.Dest, Tool: tool})
	t.confirmTrack(byDest, ends, 2)
	t.lift(ends)
}

func (t *trial) lift(ends protocol.RailEnds) {
	reply := t.require("lifting it", lifting(ends), nil, protocol.ErrRailTrainOnIt)
	t.stopIf(protocol.Refusal(reply) != nil, "lifting it", "a train had run onto it")
	t.confirmTrack("both their removals", ends, 0)
}

// edgesOf counts which of a track's two edges exist.
func edgesOf(world *sim.World, ends protocol.RailEnds) (n int) {
	for _, pair := range [][2]int32{{ends.FromNodeID, ends.ToNodeID}, {ends.ToNodeID ^ 1, ends.FromNodeID ^ 1}} {
		if _, exists := world.Rails().Edge(pair[0], pair[1]); exists {
			n++
		}
	}
	return n
}

func (t *trial) confirmTrack(what string, ends protocol.RailEnds, want int) {
	edges := edgesOf(t.worldFor(what), ends)
	f := problem("the edit of the track from node %d to node %d was not announced in time, "+
		"with an event for each direction", ends.FromNodeID, ends.ToNodeID)
	t.confirm(edges == want, what, f.want(text.Plural(want, "edge"), text.Plural(edges, "edge")))
}

func (p *player) liftLeftTrack(ends protocol.RailEnds) {
	p.settle(p.tidy)
	if world := p.world(); world != nil && edgesOf(world, ends) == 0 {
		return
	}
	var reply protocol.RailEditReply
	if !p.fetch(p.tidy, lifting(ends), &reply) || (!reply.OK && reply.Reason != protocol.ErrRailBadNode) {
		p.visit.warn("the track from node %d to node %d, which the check laid, may still be there",
			ends.FromNodeID, ends.ToNodeID)
	}
}

func (t *trial) refuseBlocks() {
	block := protocol.Placement{Position: noSuchBlock, Block: 1, RailDirection: new(protocol.North.Vector())}
	pier := &protocol.ConnectWithPier{FromNodeID: noSuchNode, FromGUID: noSuchGUID, Pier: block, Tool: noSuchGUID}
	t.expect("removing no block", &protocol.RemoveBlock{Position: noSuchBlock}, protocol.ErrBlockOther)
	t.expect("a pier from an unknown node", pier, protocol.ErrRefused)
	t.expect("unknown research", &protocol.CompleteResearch{Research: noSuchGUID}, protocol.ErrRefused)
}

// placeBlock puts one high above a block that stands. A new player can seldom pay for it, and the refusal serves too.
func (t *trial) placeBlock() {
	const what, above = "placing a block", 100
	t.stopIf(t.untried != "", what, "the server does not know the request")
	var before, after protocol.WorldData
	t.stopIf(!t.fetch(t.ctx, new(protocol.GetWorldData), &before) || len(before.Blocks) == 0,
		what, "va:getWorldData shows no block to copy")
	model := before.Blocks[0]
	block := protocol.Placement{Position: model.Position, Direction: model.Direction, Block: model.ID}
	block.RailDirection = new(protocol.North.Vector())
	for _, taken := before.At(block.Position); taken; _, taken = before.At(block.Position) {
		block.Position.Y += above
	}
	asked := t.send(&protocol.PlaceBlocks{Placements: []protocol.Placement{block}})
	listed := t.fetch(t.ctx, new(protocol.GetWorldData), &after)
	denies := func(n *protocol.Notification) bool {
		return n.MessageID == protocol.DeniedBlockLocked || n.MessageID == protocol.DeniedBlockCost
	}
	if slices.ContainsFunc(eventsIn[*protocol.Notification](t.messages[asked.messages:]), denies) {
		t.note("a block that the player may not place")
		return
	}
	if _, placed := after.At(block.Position); listed {
		t.stopIf(!placed, what, "it was neither placed nor denied")
		t.note(what)
	}
	var removed protocol.Message
	t.run(t.tidy, func(t *trial) { removed = t.expect("removing it", &protocol.RemoveBlock{Position: block.Position}) })
	if removed == nil {
		t.visit.warn("the block that the check placed at %v may still be there", block.Position)
	}
}
