package check

import (
	"fmt"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const misplacedHash = "the snapshot's fields are in the wrong order: the right hash stands in a place of the watermark"

// judgeSnapshots looks at the snapshots of every join, each by itself. A half is judged even if the other is missing.
func (j *judge) judgeSnapshots() {
	j.scheme = likelyScheme(j.watcher.snapshot())
	var rails, trains, nodes, mostTrains int
	for _, c := range j.connections() {
		s := c.snapshot()
		for name, f := range j.snapshotFailures(s) {
			if (name == ruleRailHash || name == ruleTrainHash) && !j.failed(name) && s.Complete() && f.Text != misplacedHash {
				// A flaw of the ids may halt the replica first, and says nothing of a hash.
				if found := j.cause(j.replay(s, c.stream(), nil).incident); !found.Is(cause.IDs) {
					f.Cause = found
				}
			}
			j.fail(name, f)
		}
		if s.Rails != nil {
			rails, nodes = rails+1, max(nodes, len(s.Rails.Snapshot.Nodes))
		}
		if s.Trains != nil {
			trains, mostTrains = trains+1, max(mostTrains, len(s.Trains.Snapshots))
		}
	}
	j.passSnapshots(ruleRailSnapshot, ruleRailHash, rails, nodes, "node")
	j.passSnapshots(ruleTrainSnapshot, ruleTrainHash, trains, mostTrains, "train")
}

func (j *judge) passSnapshots(shape, hash rule, snapshots, most int, noun string) {
	if snapshots == 0 {
		return
	}
	if j.pass(shape, "%s of up to %s", counted(snapshots, "snapshot"), counted(most, noun)); most == 0 {
		j.skip(hash, "the hash is right for a world with no %s, which shows nothing of how one is hashed", noun)
	}
	j.pass(hash, "the %s hash fits the content of %s", j.scheme, counted(snapshots, "snapshot"))
}

// likelyScheme is the one under which either hash fits.
func likelyScheme(s reconcile.Snapshot) sim.Scheme {
	if (s.Rails != nil && sim.NewGraph(&s.Rails.Snapshot).Hash(sim.FNV) == s.Rails.Snapshot.GraphHash) ||
		(s.Trains != nil && sim.HashTrains(sim.FNV, s.Trains.Snapshots) == s.Trains.UnitsHash) {
		return sim.FNV
	}
	return sim.Additive
}

func (j *judge) snapshotFailures(s reconcile.Snapshot) map[rule]failure {
	failures := map[rule]failure{}
	ownHash := func(name rule, path string, tick, seq, computed, sent uint32) {
		if computed == sent {
			return
		}
		text := fmt.Sprintf("the snapshot of tick %d does not fit its own %s hash", tick, j.scheme)
		if computed != 0 && (computed == tick || computed == seq) {
			text = misplacedHash
		}
		failures[name] = failure{Text: text, Path: path, Expected: describeHash(computed), Received: describeHash(sent)}
	}
	var graph *sim.Graph
	if s.Rails != nil {
		sent := &s.Rails.Snapshot
		graph = sim.NewGraph(sent)
		ownHash(ruleRailHash, "snapshot.graphHash", sent.GraphTick, sent.GraphTickSequenceID, graph.Hash(j.scheme), sent.GraphHash)
		if f := railFlaw(sent, graph); f != nil {
			failures[ruleRailSnapshot], graph = *f, nil
		}
	}
	if s.Trains != nil {
		if f := j.trainFlaw(s.Trains.Snapshots, graph); f != nil {
			failures[ruleTrainSnapshot] = *f
		}
		ownHash(ruleTrainHash, "unitsHash", s.Trains.ServerTick, s.Trains.WatermarkTickSequenceID, sim.HashTrains(j.scheme, s.Trains.Snapshots), s.Trains.UnitsHash)
	}
	return failures
}

func describeHash(hash uint32) string { return fmt.Sprintf("0x%s (%d)", names.Hash(hash), hash) }

func railFlaw(sent *protocol.RailGraph, graph *sim.Graph) *failure {
	for i := range sent.Nodes {
		node, path := &sent.Nodes[i], fmt.Sprintf("snapshot.nodes[%d].", i)
		if graph.Node(node.ID) != node {
			return &failure{Text: "two nodes have one id", Path: path + "nodeId", Expected: "an id of its own", Received: fmt.Sprint(node.ID)}
		}
		if other := graph.Find(node.Dest); other != node && node.Dest != protocol.DefaultDest() {
			return &failure{
				Text: fmt.Sprintf("nodes %d and %d have one dest, so a train's position cannot tell them apart", node.ID, other.ID),
				Path: path + "connectionDestination", Expected: "a dest of its own", Received: node.Dest.String(),
			}
		}
	}
	for i, edge := range sent.Connections {
		path := fmt.Sprintf("snapshot.connections[%d].", i)
		switch {
		case graph.Node(edge.FromNodeID) == nil:
			return &failure{Text: "an edge starts at no node", Path: path + "fromNodeId", Expected: "the id of a node", Received: fmt.Sprint(edge.FromNodeID)}
		case graph.Node(edge.ToNodeID) == nil:
			return &failure{Text: "an edge leads to no node", Path: path + "toNodeId", Expected: "the id of a node", Received: fmt.Sprint(edge.ToNodeID)}
		case edge.Distance < 0:
			return &failure{Text: "an edge has a negative length", Path: path + "distance", Expected: "0 or more", Received: fmt.Sprint(edge.Distance)}
		}
	}
	return nil
}

// trainFlaw leaves out what needs the graph or the train data, if there is none.
func (j *judge) trainFlaw(trains []protocol.Train, graph *sim.Graph) *failure {
	seen := map[protocol.GUID]bool{{}: true}
	for i := range trains {
		train, path := &trains[i].Simulation, fmt.Sprintf("snapshots[%d].", i)
		if seen[train.TrainID] {
			return &failure{Text: "a train's id is zero or another train's", Path: path + "simulation.trainUnitInstanceId", Expected: "an id of its own", Received: train.TrainID.String()}
		}
		seen[train.TrainID] = true
		for k, car := range train.Cars {
			if j.data == nil {
				break
			} else if _, known := j.data.CarType(car.TypeID); !known {
				return &failure{
					Text: "a car's type is not in the train data", Path: fmt.Sprintf("%ssimulation.cars[%d].trainCarMasterId", path, k),
					Expected: "a trainCarGuid of the train data, with its bytes in the order of its text", Received: car.TypeID.String(),
				}
			}
		}
		if f := positionFlaw(trains[i].RailPosition, graph); f != nil {
			f.Text, f.Path = names.Train(train.TrainID)+" "+f.Text, path+"railPosition"+f.Path
			return f
		}
	}
	return nil
}

func positionFlaw(p *protocol.RailPosition, graph *sim.Graph) *failure {
	if p == nil || len(p.RailNodes) == 0 {
		return &failure{Text: "lies nowhere", Expected: "a position with nodes", Received: "none"}
	} else if graph == nil {
		return nil
	}
	for i, dest := range p.RailNodes {
		path := fmt.Sprintf(".railNodes[%d]", i)
		if node := graph.Find(dest); node == nil {
			return &failure{Text: "lies on a node that the rail snapshot lacks", Path: path, Expected: "the dest of a node", Received: dest.String()}
		} else if ahead := graph.Find(p.RailNodes[max(i-1, 0)]); i > 0 && graph.Distance(node, ahead) < 0 {
			return &failure{
				Text: "lies where there is no track; its nodes have to run head first", Path: path,
				Expected: "a node with an edge to " + names.Node(ahead.ID), Received: names.Node(node.ID),
			}
		}
	}
	if _, err := sim.NewPosition(graph, p); err != nil {
		return &failure{Text: "does not fit on its nodes", Path: ".railNodes", Expected: "nodes from ahead of the nose to behind the tail", Received: err.Error()}
	}
	return nil
}
