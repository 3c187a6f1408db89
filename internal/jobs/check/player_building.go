package check

import (
	"cmp"
	"context"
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

func (t *trial) refuseTrack(ctx context.Context) {
	ends := protocol.Ends(&sim.Node{ID: noSuchNode, GUID: noSuchGUID}, &sim.Node{ID: noSuchNode - 2, GUID: noSuchGUID})
	t.expect(ctx, "an unknown node", lifting(ends), protocol.ErrRailBadNode)
}

func lifting(ends protocol.RailEnds) *protocol.EditRail {
	return &protocol.EditRail{RailEnds: ends, Mode: protocol.ModeDisconnect}
}

func (p *player) tryTrack(ctx context.Context) {
	const laying, byDest = "laying a track", "laying one by dest"
	t := p.begin(ctx, ruleRailEdit)
	if t == nil || t.untried != "" {
		return
	}
	tool := p.visit.RailTool
	var unlocks protocol.UnlockState
	asked := p.send(new(protocol.GetUnlockState))
	if p.settle(ctx) && asked.read(&unlocks) && len(unlocks.UnlockedTools) > 0 {
		tool = cmp.Or(tool, unlocks.UnlockedTools[0])
	}
	if t.worldFor(laying) == nil {
		return
	}
	track := findShortcut(t.world())
	if track == nil {
		t.leaveOut(laying, "there is no free place for one")
		return
	}
	ends, tool := protocol.Ends(track.from, track.to), cmp.Or(tool, track.railType)
	defer p.liftLeftTrack(ctx, ends)
	t.expect(ctx, "an unknown mode", &protocol.EditRail{RailEnds: ends, Mode: 7, Tool: tool}, protocol.ErrRailBadMode)
	laid := t.expect(ctx, laying, &protocol.EditRail{RailEnds: ends, Tool: tool}) != nil
	if !laid || !t.confirmTrack("both its edges", ends, 2) || !t.lift(ctx, ends) {
		return
	}
	laid = t.tell(ctx, byDest, &protocol.ConnectByDest{From: track.from.Dest, To: track.to.Dest, Tool: tool})
	if laid && t.confirmTrack(byDest, ends, 2) {
		t.lift(ctx, ends)
	}
}

func (t *trial) lift(ctx context.Context, ends protocol.RailEnds) bool {
	reply := t.expect(ctx, "lifting it", lifting(ends), nil, protocol.ErrRailTrainOnIt)
	if reply != nil && protocol.Refusal(reply) != nil {
		t.leaveOut("lifting it", "a train had run onto it")
		return false
	}
	return reply != nil && t.confirmTrack("both their removals", ends, 0)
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

func (t *trial) confirmTrack(what string, ends protocol.RailEnds, want int) bool {
	if t.worldFor(what) == nil {
		return false
	}
	edges := edgesOf(t.world(), ends)
	f := problem("the edit of the track from node %d to node %d was not announced in time, "+
		"with an event for each direction", ends.FromNodeID, ends.ToNodeID)
	return t.confirm(edges == want, what, f.want(text.Plural(want, "edge"), text.Plural(edges, "edge")))
}

func (p *player) liftLeftTrack(ctx context.Context, ends protocol.RailEnds) {
	ctx, cancel := tidying(ctx)
	defer cancel()
	p.settle(ctx)
	if world := p.world(); world != nil && edgesOf(world, ends) == 0 {
		return
	}
	var reply protocol.RailEditReply
	if !p.fetch(ctx, lifting(ends), &reply) || (!reply.OK && reply.Reason != protocol.ErrRailBadNode) {
		p.noteLeftover("the track from node %d to node %d, which the check laid, may still be there",
			ends.FromNodeID, ends.ToNodeID)
	}
}

// fetch sends a request whose reply is not judged, and reports whether one came and decoded.
func (p *player) fetch(ctx context.Context, request protocol.Request, reply protocol.Message) bool {
	asked := p.send(request)
	return p.awaitReply(ctx, asked) && asked.read(reply)
}

func (t *trial) refuseBlocks(ctx context.Context) {
	block := protocol.Placement{Position: noSuchBlock, Block: 1, RailDirection: new(protocol.North.Vector())}
	pier := &protocol.ConnectWithPier{FromNodeID: noSuchNode, FromGUID: noSuchGUID, Pier: block, Tool: noSuchGUID}
	t.expect(ctx, "removing no block", &protocol.RemoveBlock{Position: noSuchBlock}, protocol.ErrBlockOther)
	t.expect(ctx, "a pier from an unknown node", pier, protocol.ErrRefused)
	t.expect(ctx, "unknown research", &protocol.CompleteResearch{Research: noSuchGUID}, protocol.ErrRefused)
}

// tryBlock places a block high above one that stands. A new player can seldom pay for it, and the refusal serves too.
func (p *player) tryBlock(ctx context.Context) {
	const what, above = "placing a block", 100
	t := p.begin(ctx, ruleBlocks)
	if t == nil || t.untried != "" {
		return
	}
	var before, after protocol.WorldData
	if !p.fetch(ctx, new(protocol.GetWorldData), &before) || len(before.Blocks) == 0 {
		t.leaveOut(what, "va:getWorldData shows no block to copy")
		return
	}
	model := before.Blocks[0]
	block := protocol.Placement{Position: model.Position, Direction: model.Direction, Block: model.ID}
	block.RailDirection = new(protocol.North.Vector())
	for _, taken := before.At(block.Position); taken; _, taken = before.At(block.Position) {
		block.Position.Y += above
	}
	asked := p.send(&protocol.PlaceBlocks{Placements: []protocol.Placement{block}})
	listed := p.fetch(ctx, new(protocol.GetWorldData), &after)
	denies := func(n *protocol.Notification) bool {
		return n.MessageID == protocol.DeniedBlockLocked || n.MessageID == protocol.DeniedBlockCost
	}
	switch _, placed := after.At(block.Position); {
	case slices.ContainsFunc(eventsIn[*protocol.Notification](p.messages[asked.messages:]), denies):
		t.note("a block that the player may not place")
		return
	case listed && !placed:
		t.leaveOut(what, "it was neither placed nor denied")
		return
	case listed:
		t.note(what)
	}
	tidy, cancel := tidying(ctx)
	defer cancel()
	if t.expect(tidy, "removing it", &protocol.RemoveBlock{Position: block.Position}) == nil {
		p.noteLeftover("the block that the check placed at %v may still be there", block.Position)
	}
}
