package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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
				if to != nil && !exists && to.OriginPoint != from.OriginPoint && !busy[from.ID] && !busy[to.ID^1] && (best == nil || length < shortest) {
					best, shortest = &shortcut{from, to, cmp.Or(first.RailType, second.RailType)}, length
				}
			}
		}
	}
	return best
}

func (p *player) tryTrack(ctx context.Context) {
	t := p.begin(ctx, ruleRailEdit)
	if t == nil || len(t.untried) > 0 {
		return
	}
	tool := p.visit.RailTool
	var unlocks protocol.UnlockState
	if asked := p.send(new(protocol.GetUnlockState)); p.settle(ctx) && locked(p.connection, func() bool { return asked.reply != nil }) &&
		asked.reply.DecodeReply(&unlocks) == nil && len(unlocks.UnlockedTools) > 0 {
		tool = cmp.Or(tool, unlocks.UnlockedTools[0])
	}
	var track *shortcut
	if !t.look("laying a track", func(world *sim.World) { track = findShortcut(world) }) {
		return
	} else if track == nil {
		t.leaveOut("laying a track", "there is no free place for one")
		return
	}
	ends, tool := protocol.Ends(track.from, track.to), cmp.Or(tool, track.railType)
	lift := &protocol.EditRail{RailEnds: ends, Mode: protocol.ModeDisconnect}
	defer p.liftLeftTrack(ctx, lift)
	t.expect(ctx, "an unknown mode", &protocol.EditRail{RailEnds: ends, Mode: 7, Tool: tool}, protocol.ErrRailBadMode)
	if t.expect(ctx, "laying a track", &protocol.EditRail{RailEnds: ends, Tool: tool}) == nil || !t.confirmTrack("both its edges", ends, 2) ||
		!t.lift(ctx, lift) {
		return
	}
	asked := p.send(&protocol.ConnectByDest{From: track.from.Dest, To: track.to.Dest, Tool: tool})
	switch {
	case !p.settle(ctx):
		t.afterSilence("laying one by dest")
	case locked(p.connection, func() bool { return asked.reply != nil }):
		t.leaveOut("laying one by dest", "the server answered with "+asked.reply.tag)
	case t.confirmTrack("laying one by dest", ends, 2):
		t.lift(ctx, lift)
	}
}

func (t *trial) lift(ctx context.Context, request *protocol.EditRail) bool {
	reply := t.expect(ctx, "lifting it", request, nil, protocol.ErrRailTrainOnIt)
	if reply != nil && protocol.Refusal(reply) != nil {
		t.leaveOut("lifting it", "a train had run onto it")
		return false
	}
	return reply != nil && t.confirmTrack("both their removals", request.RailEnds, 0)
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
	var edges int
	return t.look(what, func(world *sim.World) { edges = edgesOf(world, ends) }) && t.confirm(edges == want, what, failure{
		Text:     fmt.Sprintf("the edit of the track from node %d to node %d was not announced in time, with an event for each direction", ends.FromNodeID, ends.ToNodeID),
		Expected: counted(want, "edge"), Received: counted(edges, "edge"),
	})
}

func (p *player) liftLeftTrack(ctx context.Context, lift *protocol.EditRail) {
	ctx, cancel := tidying(ctx)
	defer cancel()
	gone := func() (gone bool) {
		p.view(func(world *sim.World) { gone = edgesOf(world, lift.RailEnds) == 0 })
		return gone
	}
	if p.settle(ctx); gone() {
		return
	}
	var reply protocol.RailEditReply
	if asked := p.send(lift); !p.awaitReply(ctx, asked) || asked.reply.DecodeReply(&reply) != nil || (!reply.OK && reply.Reason != protocol.ErrRailBadNode) {
		p.update(func() {
			p.leftovers = append(p.leftovers, fmt.Sprintf("the track from node %d to node %d, which the check laid, may still be there", lift.FromNodeID, lift.ToNodeID))
		})
	}
}

// tryBlock places a block high above one that stands. A new player can seldom pay for it, and the refusal serves as well.
func (p *player) tryBlock(ctx context.Context) {
	const above = 100
	t := p.begin(ctx, ruleBlocks)
	if t == nil || len(t.untried) > 0 {
		return
	}
	blocks := func() *protocol.WorldData {
		world := new(protocol.WorldData)
		if asked := p.send(new(protocol.GetWorldData)); !p.awaitReply(ctx, asked) || asked.reply.DecodeReply(world) != nil {
			return nil
		}
		return world
	}
	world := blocks()
	if world == nil || len(world.Blocks) == 0 {
		t.leaveOut("placing a block", "va:getWorldData shows no block to copy")
		return
	}
	model := world.Blocks[0]
	at := model.Position
	for _, taken := world.At(at); taken; _, taken = world.At(at) {
		at.Y += above
	}
	mark := p.mark()
	p.send(&protocol.PlaceBlocks{Placements: []protocol.Placement{{Position: at, Direction: model.Direction, Block: model.ID, RailDirection: new(protocol.North.Vector())}}})
	world = blocks()
	denied := slices.ContainsFunc(p.since(mark), func(m *message) bool {
		n, ok := m.Event.(*protocol.Notification)
		return ok && (n.MessageID == protocol.DeniedBlockLocked || n.MessageID == protocol.DeniedBlockCost)
	})
	if denied {
		t.right = append(t.right, "a block that the player may not place")
		return
	} else if world != nil {
		if _, placed := world.At(at); !placed {
			t.leaveOut("placing a block", "it was neither placed nor denied")
			return
		}
		t.right = append(t.right, "placing a block")
	}
	tidy, cancel := tidying(ctx)
	defer cancel()
	if t.expect(tidy, "removing it", &protocol.RemoveBlock{Position: at}) == nil {
		p.update(func() {
			p.leftovers = append(p.leftovers, fmt.Sprintf("the block that the check placed at %v may still be there", at))
		})
	}
}
