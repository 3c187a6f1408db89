package sim_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// WHY_NEW_IMPLEMENTATION: the manual's hashes are worked out here as it states them, to be compared with package sim.

// hashedField is a value, and the words that it becomes.
type hashedField struct {
	name  string
	words []uint32
}

func intField[N int | int32](name string, n N) hashedField {
	return hashedField{fmt.Sprint(name, " ", n), []uint32{uint32(n)}}
}

func boolField(name string, b bool) hashedField {
	var word uint32
	if b {
		word = 1
	}
	return hashedField{fmt.Sprint(name, " ", b), []uint32{word}}
}

func wideField(name string, bits uint64) hashedField {
	return hashedField{name, []uint32{uint32(bits), uint32(bits >> 32)}}
}

func guidField(name string, g protocol.GUID) hashedField {
	f := hashedField{name: name}
	for _, at := range [][4]int{{0, 1, 2, 3}, {6, 7, 4, 5}, {11, 10, 9, 8}, {15, 14, 13, 12}} {
		f.words = append(f.words, uint32(g[at[0]])<<24|uint32(g[at[1]])<<16|uint32(g[at[2]])<<8|uint32(g[at[3]]))
	}
	return f
}

func destField(name string, d protocol.Dest) hashedField {
	p := d.BlockPosition
	return hashedField{name, []uint32{uint32(p.X), uint32(p.Y), uint32(p.Z), uint32(d.ComponentIndex),
		boolField("", d.IsFrontSide).words[0]}}
}

func vectorField(name string, v protocol.Vec3) hashedField {
	return hashedField{name, []uint32{math.Float32bits(v.X), math.Float32bits(v.Y), math.Float32bits(v.Z)}}
}

// hashChain is one chain of the additive scheme.
type hashChain struct {
	name   string
	seed   uint32
	fields []hashedField
}

func (c hashChain) words() (words []uint32) {
	for _, f := range c.fields {
		words = append(words, f.words...)
	}
	return words
}

// run returns the chain's result, and a table of each step on the way.
func (c hashChain) run() (uint32, string) {
	h := c.seed
	text := fmt.Sprintf("%-32s%-10s%s\n  %-40s%08x\n", c.name, "word", "h", "seed", h)
	for _, f := range c.fields {
		for _, word := range f.words {
			h = (h ^ word) * 0x85EBCA6B
			h ^= h >> 15
			text, f.name = text+fmt.Sprintf("  %-30s%08x  %08x\n", f.name, word, h), ""
		}
	}
	h *= 0xC2B2AE35
	h ^= h >> 16
	return h, text + fmt.Sprintf("  %-40s%08x\n", "result", h)
}

// nodeChains returns a node's own chain, and that of its edges, which may have no fields.
func nodeChains(n protocol.RailNode) (node, edges hashChain) {
	spread := uint32(n.ID) * 0x9E3779B1
	node = hashChain{fmt.Sprint("node ", n.ID), 0x7261696C ^ spread, []hashedField{
		guidField("NodeGuid", n.GUID), destField("ConnectionDestination", n.Dest),
		vectorField("OriginPoint", n.OriginPoint),
		vectorField("FrontControlPoint", n.FrontControlPoint), vectorField("BackControlPoint", n.BackControlPoint),
	}}
	edges = hashChain{name: fmt.Sprint("edges of ", n.ID), seed: 0x65646765 ^ spread}
	for _, e := range exampleRails().Connections {
		if e.FromNodeID == n.ID {
			edges.fields = append(edges.fields,
				intField("ToNodeId", e.ToNodeID), intField("Distance", e.Distance),
				guidField("RailTypeGuid", e.RailType), boolField("IsDrawable", e.IsDrawable))
		}
	}
	return node, edges
}

func trainChain() hashChain {
	s, p := exampleTrains()[0].Simulation, exampleTrains()[0].RailPosition
	car := s.Cars[0]
	return hashChain{"the train", 0x756E6974, []hashedField{
		guidField("TrainUnitInstanceId", s.TrainID),
		wideField(fmt.Sprint("CurrentSpeed ", s.CurrentSpeed), math.Float64bits(s.CurrentSpeed)),
		wideField(fmt.Sprint("AccumulatedDistance ", s.AccumulatedDistance), math.Float64bits(s.AccumulatedDistance)),
		intField("MasconLevel", s.MasconLevel), intField("ManualBranchSelectionIndex", s.ManualBranchSelectionIndex),
		intField("cars", len(s.Cars)),
		wideField(fmt.Sprint("TrainCarInstanceId ", int64(car.ID)), uint64(car.ID)),
		guidField("TrainCarMasterId", car.TypeID),
		boolField("IsFacingForward", car.IsFacingForward), intField("Weight", car.Weight),
		intField("TrainLength", p.TrainLength), intField("DistanceToNextNode", p.DistanceToNextNode),
		intField("nodes", len(p.RailNodes)),
		destField("the dest of node 2", p.RailNodes[0]), destField("the dest of node 0", p.RailNodes[1]),
	}}
}

// wordLines writes words in rows of nine, each after an indent.
func wordLines(words []uint32) (text string) {
	for row := range slices.Chunk(words, 9) {
		text += "  " + strings.Trim(fmt.Sprintf("%08x", row), "[]") + "\n"
	}
	return text
}

func guidVector(*testing.T) string {
	id := exampleTrains()[0].Simulation.TrainID
	return id.String() + " is" + wordLines(guidField("", id).words)[1:]
}

func nodeChainsVector(*testing.T) string {
	node, edges := nodeChains(exampleRails().Nodes[2])
	_, first := node.run()
	_, second := edges.run()
	return first + second
}

func railHashVector(t *testing.T) (text string) {
	var sum uint32
	for _, n := range exampleRails().Nodes {
		node, edges := nodeChains(n)
		for _, c := range []hashChain{node, edges} {
			if result, _ := c.run(); len(c.fields) > 0 {
				sum, text = sum+result,
					text+fmt.Sprintf("%s: seed %08x, result %08x\n%s", c.name, c.seed, result, wordLines(c.words()))
			}
		}
	}
	require.Equal(t, exampleRails().GraphHash, sum)
	return text + fmt.Sprintf("rail hash: %08x, which is %[1]d", sum)
}

func trainHashVector(t *testing.T) string {
	train, trainSteps := trainChain().run()
	count, countSteps := hashChain{name: "the count", seed: 0x756E6974 ^ 1}.run()
	require.Equal(t, sim.HashTrains(sim.Additive, exampleTrains()), train+count)
	return trainSteps + countSteps + fmt.Sprintf("train hash: %08x, which is %[1]d", train+count)
}

func fnvVector(t *testing.T) string {
	var text string
	var h uint32
	take := func(marker uint32, c hashChain) {
		for _, word := range append([]uint32{marker}, c.words()...) {
			h = (h ^ word) * 0x01000193
		}
		text += fmt.Sprintf("  %-44sh = %08x\n",
			strings.TrimSuffix(fmt.Sprintf("%08x, then the words of %s", marker, c.name), ", then the words of "), h)
	}
	text, h = "rail hash\n", 0x811C9DC5
	for _, n := range exampleRails().Nodes {
		node, _ := nodeChains(n)
		take(0x17F15C3D^uint32(n.ID), node)
	}
	take(0x3F6A2B1D, hashChain{})
	for _, n := range exampleRails().Nodes {
		if _, edges := nodeChains(n); len(edges.fields) > 0 {
			take(0x7F00^uint32(n.ID), edges)
		}
	}
	require.Equal(t, sim.NewGraph(exampleRails()).Hash(sim.FNV), h)
	text, h = text+"train hash\n", 0x811C9DC5
	take(1, hashChain{})
	take(0, trainChain())
	require.Equal(t, sim.HashTrains(sim.FNV, exampleTrains()), h)
	return text
}
