package check

import (
	"maps"
	"slices"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// judgeSnapshots looks at the snapshots of every join, each by itself. A half is judged even if the other is missing.
func (j *judge) judgeSnapshots() {
	if len(wrongHashes(j.watcher.snapshot, sim.FNV)) < len(wrongHashes(j.watcher.snapshot, sim.Additive)) {
		j.scheme = sim.FNV
	}
	var nodes, trains []int
	for _, c := range j.connections {
		s := c.snapshot
		for broken, f := range j.snapshotFailures(s) {
			hash := wrongHashes(s, j.scheme)[broken]
			if hash != nil && !hash.misplaced() && s.Complete() && !j.failed(broken) {
				// A flaw of the ids may halt the replica first, and says nothing of a hash.
				if found := j.cause(j.replayOf(c).incident); !found.Is(cause.IDs) {
					f.Cause = found
				}
			}
			j.fail(broken, f)
		}
		if s.Rails != nil {
			nodes = append(nodes, len(s.Rails.Snapshot.Nodes))
		}
		if s.Trains != nil {
			trains = append(trains, len(s.Trains.Snapshots))
		}
	}
	j.passSnapshots(ruleRailSnapshot, ruleRailHash, nodes, "node")
	j.passSnapshots(ruleTrainSnapshot, ruleTrainHash, trains, "train")
}

func (j *judge) passSnapshots(shape, hash rule, sizes []int, noun string) {
	if len(sizes) == 0 {
		return
	}
	snapshots, most := text.Plural(len(sizes), "snapshot"), slices.Max(sizes)
	j.pass(shape, "%s of up to %s", snapshots, text.Plural(most, noun))
	if most == 0 {
		j.skip(hash, "the hash is right for a world with no %s, which shows nothing of how one is hashed", noun)
	}
	j.pass(hash, "the %s hash fits the content of %s", j.scheme, snapshots)
}

// ownHash is the hash of one half of a snapshot, beside the hash and the watermark that came with it.
type ownHash struct {
	reconcile.HashPair
	field     string
	tick, seq uint32
}

func (h *ownHash) misplaced() bool { return h.Local != 0 && (h.Local == h.tick || h.Local == h.seq) }

func wrongHashes(s reconcile.Snapshot, scheme sim.Scheme) map[rule]*ownHash {
	hashes := map[rule]*ownHash{}
	if s.Rails != nil {
		sent := &s.Rails.Snapshot
		pair := reconcile.HashPair{Local: sim.NewGraph(sent).Hash(scheme), Server: sent.GraphHash}
		hashes[ruleRailHash] = &ownHash{pair, "snapshot.graphHash", sent.GraphTick, sent.GraphTickSequenceID}
	}
	if sent := s.Trains; sent != nil {
		pair := reconcile.HashPair{Local: sim.HashTrains(scheme, sent.Snapshots), Server: sent.UnitsHash}
		hashes[ruleTrainHash] = &ownHash{pair, "unitsHash", sent.ServerTick, sent.WatermarkTickSequenceID}
	}
	maps.DeleteFunc(hashes, func(_ rule, hash *ownHash) bool { return !hash.Differs() })
	return hashes
}

// sound reports whether nothing is wrong with a snapshot by itself.
func (j *judge) sound(s reconcile.Snapshot) bool { return len(j.snapshotFailures(s)) == 0 }

func (j *judge) snapshotFailures(s reconcile.Snapshot) map[rule]*failure {
	failures := map[rule]*failure{}
	for broken, hash := range wrongHashes(s, j.scheme) {
		f := problem("the snapshot of tick %d does not fit its own %s hash", hash.tick, j.scheme)
		if hash.misplaced() {
			f = problem("the snapshot's fields are in the wrong order: " +
				"the right hash stands in a place of the watermark")
		}
		failures[broken] = f.at("%s", hash.field).wantHash(hash.HashPair)
	}
	var graph *sim.Graph
	if s.Rails != nil {
		graph = sim.NewGraph(&s.Rails.Snapshot)
		if f := railFlaw(&s.Rails.Snapshot, graph); f != nil {
			failures[ruleRailSnapshot], graph = f, nil
		}
	}
	if s.Trains != nil {
		if f := j.trainFlaw(s.Trains.Snapshots, graph); f != nil {
			failures[ruleTrainSnapshot] = f
		}
	}
	return failures
}

func railFlaw(sent *protocol.RailGraph, graph *sim.Graph) *failure {
	for i := range sent.Nodes {
		node := &sent.Nodes[i]
		if graph.Node(node.ID) != node {
			return problem("two nodes have one id").at("snapshot.nodes[%d].nodeId", i).want("an id of its own", node.ID)
		}
		if other := graph.Find(node.Dest); other != node && node.Dest != protocol.DefaultDest() {
			const format = "nodes %d and %d have one dest, so a train's position cannot tell them apart"
			return problem(format, node.ID, other.ID).
				at("snapshot.nodes[%d].connectionDestination", i).want("a dest of its own", node.Dest)
		}
	}
	const path, aNode = "snapshot.connections[%d].%s", "the id of a node"
	for i, edge := range sent.Connections {
		switch {
		case graph.Node(edge.FromNodeID) == nil:
			return problem("an edge starts at no node").at(path, i, "fromNodeId").want(aNode, edge.FromNodeID)
		case graph.Node(edge.ToNodeID) == nil:
			return problem("an edge leads to no node").at(path, i, "toNodeId").want(aNode, edge.ToNodeID)
		case edge.Distance < 0:
			return problem("an edge has a negative length").at(path, i, "distance").want("0 or more", edge.Distance)
		}
	}
	return nil
}

// trainFlaw leaves out what needs the graph or the train data, if there is none.
func (j *judge) trainFlaw(trains []protocol.Train, graph *sim.Graph) *failure {
	seen := map[protocol.GUID]bool{{}: true}
	for i := range trains {
		train := &trains[i].Simulation
		if seen[train.TrainID] {
			return problem("a train's id is zero or another train's").
				at("snapshots[%d].simulation.trainUnitInstanceId", i).want("an id of its own", train.TrainID)
		}
		seen[train.TrainID] = true
		for k, car := range train.Cars {
			if j.data == nil {
				break
			} else if _, known := j.data.CarType(car.TypeID); !known {
				return problem("a car's type is not in the train data").
					at("snapshots[%d].simulation.cars[%d].trainCarMasterId", i, k).
					want("a trainCarGuid of the train data, with its bytes in the order of its text", car.TypeID)
			}
		}
		if f := positionFlaw(trains[i].RailPosition, graph); f != nil {
			f.Text = names.Train(train.TrainID) + " " + f.Text
			return f.at("snapshots[%d].railPosition%s", i, f.Path)
		}
	}
	return nil
}

func positionFlaw(p *protocol.RailPosition, graph *sim.Graph) *failure {
	if p == nil || len(p.RailNodes) == 0 {
		return problem("lies nowhere").want("a position with nodes", "none")
	} else if graph == nil {
		return nil
	}
	for i, dest := range p.RailNodes {
		switch node, ahead := graph.Find(dest), graph.Find(p.RailNodes[max(i-1, 0)]); {
		case node == nil:
			return problem("lies on a node that the rail snapshot lacks").
				at(".railNodes[%d]", i).want("the dest of a node", dest)
		case i > 0 && graph.Distance(node, ahead) < 0:
			return problem("lies where there is no track; its nodes have to run head first").
				at(".railNodes[%d]", i).want("a node with an edge to "+names.Node(ahead.ID), names.Node(node.ID))
		}
	}
	if _, err := sim.NewPosition(graph, p); err != nil {
		return problem("does not fit on its nodes").
			at(".railNodes").want("nodes from ahead of the nose to behind the tail", err)
	}
	return nil
}
