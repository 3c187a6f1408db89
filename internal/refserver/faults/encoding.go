package faults

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// The faults in a hash's input rearrange a copy of the state, so that the one hash function gives the wrong value.
func encodingFaults() []*faultType {
	return []*faultType{
		{name: "hashes-swapped", help: "a bundle has the rail hash first",
			install: inBundleHashes(func(h world.Hashes) world.Hashes {
				return world.Hashes{Trains: h.Rails, Rails: h.Trains}
			})},
		{name: "hash-bytes-reversed", help: "a bundle's hashes have their bytes reversed",
			install: inBundleHashes(func(h world.Hashes) world.Hashes {
				return world.Hashes{Trains: bits.ReverseBytes32(h.Trains), Rails: bits.ReverseBytes32(h.Rails)}
			})},
		{name: "hash-31-bits", help: "a bundle's hashes lose their top bit",
			install: inBundleHashes(func(h world.Hashes) world.Hashes {
				return world.Hashes{Trains: h.Trains & math.MaxInt32, Rails: h.Rails & math.MaxInt32}
			})},
		{name: "hash-signed", help: "a bundle's train hash is sent as a signed number", install: sendHashSigned},
		{name: "hash-guid-order", help: "guids are hashed in the byte order of their text",
			install: inHashedGUIDs(textOrder)},
		{name: "hash-guid-words", help: "a guid's four words are hashed last to first",
			install: inHashedGUIDs(wordsReversed)},
		{name: "hash-double-words", help: "a double's high word is hashed first",
			install: inHash(func(t *protocol.Train) {
				s := &t.Simulation
				s.CurrentSpeed, s.AccumulatedDistance = swapWords(s.CurrentSpeed), swapWords(s.AccumulatedDistance)
			})},
		{name: "hash-car-id-words", help: "a car id's high word is hashed first",
			install: inHash(func(t *protocol.Train) {
				for i, car := range t.Simulation.Cars {
					t.Simulation.Cars[i].ID = protocol.CarID(bits.RotateLeft64(uint64(car.ID), 32))
				}
			})},
		{name: "hash-nodes-tail-first", help: "a train's nodes are hashed tail first", install: inHash(nodesTailFirst)},
		{name: "hash-cars-tail-first", help: "a train's cars are hashed tail first", install: inHash(carsTailFirst)},
		{name: "hash-speed-float32", help: "speeds are rounded to float32 for the hash",
			install: inHash(speedAsFloat32)},
		{name: "hash-fields-swapped", help: "a train's distance is hashed before its length",
			install: inHash(func(t *protocol.Train) {
				p := t.RailPosition
				p.TrainLength, p.DistanceToNextNode = p.DistanceToNextNode, p.TrainLength
			})},
		{name: "send-nodes-tail-first", help: "snapshots list nodes tail first",
			install: inSnapshots("nodes", nodesTailFirst)},
		{name: "send-cars-tail-first", help: "snapshots list cars tail first",
			install: inSnapshots("cars", carsTailFirst)},
		{name: "send-speed-float32", help: "snapshots round speeds to float32",
			install: inSnapshots("speed", speedAsFloat32)},
		{name: "send-fields-swapped", help: "snapshots swap the speed and the accumulated distance",
			install: inSnapshots("", func(t *protocol.Train) {
				s := &t.Simulation
				s.CurrentSpeed, s.AccumulatedDistance = s.AccumulatedDistance, s.CurrentSpeed
			})},
	}
}

func nodesTailFirst(t *protocol.Train) { slices.Reverse(t.RailPosition.RailNodes) }
func carsTailFirst(t *protocol.Train)  { slices.Reverse(t.Simulation.Cars) }

func speedAsFloat32(t *protocol.Train) {
	t.Simulation.CurrentSpeed = float64(float32(t.Simulation.CurrentSpeed))
}

func swapWords(x float64) float64 {
	return math.Float64frombits(bits.RotateLeft64(math.Float64bits(x), 32))
}

// textOrder converts between the order of a guid's text and .NET's, in which the first three groups are little-endian.
func textOrder(g *protocol.GUID) {
	slices.Reverse(g[:4])
	slices.Reverse(g[4:6])
	slices.Reverse(g[6:8])
}

func wordsReversed(g *protocol.GUID) {
	textOrder(g)
	slices.Reverse(g[:])
	for word := range slices.Chunk(g[:], 4) {
		slices.Reverse(word)
	}
	textOrder(g)
}

func inBundleHashes(change func(world.Hashes) world.Hashes) func(*fault) {
	return func(f *fault) {
		f.replaceHashes(func(b *protocol.TickDiffBundle) world.Hashes {
			return change(world.Hashes{Trains: b.UnitsHash, Rails: b.RailGraphHash})
		})
	}
}

func inHash(change func(*protocol.Train)) func(*fault) {
	return func(f *fault) {
		f.HashTrains = func(trains []protocol.Train) []protocol.Train {
			hashed := edited(trains, change)
			f.replaceHash(sim.HashTrains(f.world.Scheme, trains), sim.HashTrains(f.world.Scheme, hashed), f.tick())
			return hashed
		}
	}
}

func inHashedGUIDs(change func(*protocol.GUID)) func(*fault) {
	return func(f *fault) {
		inHash(func(t *protocol.Train) {
			change(&t.Simulation.TrainID)
			for i := range t.Simulation.Cars {
				change(&t.Simulation.Cars[i].TypeID)
			}
		})(f)
		f.HashRails = func(rails *sim.Graph) *sim.Graph {
			graph := rails.Snapshot()
			for i := range graph.Nodes {
				change(&graph.Nodes[i].GUID)
			}
			for i := range graph.Connections {
				change(&graph.Connections[i].RailType)
			}
			hashed := sim.NewGraph(&graph)
			f.replaceHash(rails.Hash(f.world.Scheme), hashed.Hash(f.world.Scheme), f.tick())
			return hashed
		}
	}
}

// inSnapshots changes every train that goes out, under the hash of the true state.
func inSnapshots(field string, change func(*protocol.Train)) func(*fault) {
	return func(f *fault) {
		f.SendTrains = func(trains []protocol.Train) []protocol.Train {
			sent := edited(trains, change)
			if !slices.EqualFunc(trains, sent, sameTrain) {
				f.report(f.effect(nil, field))
			}
			return sent
		}
	}
}

// sendHashSigned patches the frame, since the protocol's types cannot hold a negative hash. Both encodings write such
// a number as a marker and four bytes, with a sign or without.
func sendHashSigned(f *fault) {
	const cborUint32, cborNegative32, msgpackUint32, msgpackInt32 = 0x1a, 0x3a, 0xce, 0xd2
	number := func(marker byte, value uint32) []byte { return binary.BigEndian.AppendUint32([]byte{marker}, value) }
	f.EditFrame = func(encoding protocol.Encoding, event protocol.Message, frame []byte) []byte {
		b, isBundle := event.(*protocol.TickDiffBundle)
		if !isBundle || b.ServerTick <= f.Tick || b.UnitsHash <= math.MaxInt32 {
			return frame
		}
		f.report(Report{Tick: b.ServerTick - 1})
		if encoding == protocol.CBOR {
			return bytes.Replace(frame, number(cborUint32, b.UnitsHash), number(cborNegative32, ^b.UnitsHash), 1)
		}
		return bytes.Replace(frame, number(msgpackUint32, b.UnitsHash), number(msgpackInt32, b.UnitsHash), 1)
	}
}
