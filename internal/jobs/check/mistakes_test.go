package check_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/jobs/check"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

// frame is a message of the native wire, loosely typed so that a test can spoil it.
type frame struct {
	_    struct{} `cbor:",toarray"`
	Tag  string
	ID   int32
	Body []any
	// client is the number of its receiver. Setting drop or hangUp does that in place of sending it.
	client       int
	drop, hangUp bool
	// before is sent ahead of it, if it is set.
	before []byte
}

// mistake changes the frames whose tag ends in some text.
type mistake struct {
	wire.Conn
	client int
	tag    string
	spoil  func(*frame)
}

func (m mistake) WriteFrame(sent []byte) error {
	f := frame{client: m.client}
	if !strings.Contains(string(sent[:min(len(sent), 48)]), m.tag) || cbor.Unmarshal(sent, &f) != nil {
		return m.Conn.WriteFrame(sent)
	}
	if m.spoil(&f); f.hangUp {
		return m.Close()
	} else if f.drop {
		return nil
	}
	if f.before != nil {
		_ = m.Conn.WriteFrame(f.before) // the next write fails too
	}
	spoilt, err := cbor.Marshal(f)
	if err != nil {
		panic(err)
	}
	return m.Conn.WriteFrame(spoilt)
}

func at(array any, keys ...int) []any {
	for _, key := range keys {
		array = array.([]any)[key]
	}
	return array.([]any)
}

func drop(f *frame) { f.drop = true }

func TestAFirstAttemptsMistakesAreNamed(t *testing.T) {
	const bundle, rails, trains = "TickDiffBundle", "railGraphFullSnapshot", "trainUnitFullSnapshot"
	actionRules := []string{"ride", "place-car", "attach-car", "timetable", "rail-edit", "blocks"}
	for _, c := range []struct {
		name, tag string
		spoil     func(*frame)
		// rules are all that may fail. The first of them has to say the rest, as "text | path | expected | received".
		rules, says string
	}{
		{"no reply", "initialHandshake", drop, "handshake", "the reply to va:initialHandshake, with id 1 did not come"},
		{"reply with id 0", "initialHandshake", func(f *frame) { f.ID = 0 },
			"handshake events", "in the form of an event"},
		{"reply with another id", "initialHandshake", func(f *frame) { f.ID = 7 },
			"handshake", "a reply came with id 7"},
		{"rejected", "initialHandshake", func(f *frame) { f.Body = []any{1, nil} },
			"handshake", "rejection | 0 | 1 (handshake refused"},
		{"player 0", "initialHandshake", func(f *frame) { at(f.Body, 1)[0] = 0 },
			"handshake", "accepted.id | a positive number | 0"},
		{"one player id", "initialHandshake", func(f *frame) { at(f.Body, 1)[0] = 1 },
			"handshake", "were given the same id"},
		{"later clients go silent", bundle, func(f *frame) { f.drop = f.client > 0 && f.Body[0].(uint64) > 80 },
			"broadcasts late-join", "stopped sending to"},
		{"no train data", "trainData", drop, "train-data", "tb:event:trainData before the snapshots | none"},
		{"train data that is no train.json", "trainData", func(f *frame) { f.Body[0] = "{}" },
			"train-data", `it needs "trainCars"`},
		{"no rail snapshot", rails, drop, "rail-snapshot", "va:event:railGraphFullSnapshot did not come"},
		{"no train snapshot", trains, drop, "train-snapshot", "va:event:trainUnitFullSnapshot did not come"},
		{"misspelt snapshot", trains, func(f *frame) { f.Tag = "va:event:trainFullSnapshot" },
			"train-snapshot", `nearest known tag is "va:event:trainUnitFullSnapshot"`},
		{"rail snapshot not nested", rails, func(f *frame) { f.Body = at(f.Body, 0) },
			"rail-snapshot", "snapshot.nodes[0]"},
		{"guid as text", rails, func(f *frame) { at(f.Body, 0, 0, 3)[1] = "guid" },
			"rail-snapshot", "| snapshot.nodes[3].nodeGuid |"},
		{"edge to nowhere", rails, func(f *frame) { at(f.Body, 0, 1, 2)[1] = 9999 },
			"rail-snapshot rail-hash", "connections[2].toNodeId | the id of a node | 9999"},
		{"rail hash of 0", rails, func(f *frame) { at(f.Body, 0)[2] = 0 }, "rail-hash", "snapshot.graphHash"},
		{"watermark left off", trains, func(f *frame) { f.Body = f.Body[:3] },
			"train-snapshot watermarks", "watermarkTickSequenceId | an array of 4 items | an array of 3 items"},
		{"hash after the watermark", trains, func(f *frame) { f.Body[2], f.Body[3] = f.Body[3], f.Body[2] },
			"train-hash watermarks", "fields are in the wrong order"},
		{"ids of a bundle swapped", bundle, func(f *frame) { f.Body[1], f.Body[2] = f.Body[2], f.Body[1] },
			"ids", "hashTickSequenceId"},
		{"misplaced field", bundle, func(f *frame) { f.Body[3], f.Body[5] = f.Body[5], f.Body[3] },
			"events", "| unitsHash | an integer | an array"},
		{"misspelt bundle", bundle, func(f *frame) { f.Tag = "va:event:trainUnitTickDiffBundel" },
			"events bundle-cadence", "tag | va:event:trainUnitTickDiffBundle"},
		{"bundle with an id", bundle, func(f *frame) { f.ID = 5 }, "events bundle-cadence", "in the form of a reply"},
		{"one frame that is no CBOR", bundle, func(f *frame) {
			if f.Body[0] == uint64(50) {
				f.before = []byte(`{"hello": 1}`)
			}
		}, "frames", "what looks like JSON"},
		{"no bundles", bundle, drop, "bundle-cadence", "no bundle came"},
		{"bundles only now and then", bundle, func(f *frame) { f.drop = f.Body[0].(uint64)%5 != 0 },
			"bundle-cadence", "every tick needs one"},
		{"only dummy hashes", bundle, func(f *frame) { f.Body[3], f.Body[4] = protocol.DummyHash, protocol.DummyHash },
			"hash-timing", "no real hash"},
		{"one dummy hash", bundle, func(f *frame) { f.Body[4] = protocol.DummyHash },
			"bundle-hashes", "both have to be real"},
		{"hashes of 0", bundle, func(f *frame) { f.Body[3], f.Body[4] = 0, 0 }, "bundle-hashes", "| 0x00000000 (0)"},
		{"bundles for the first client only", bundle, func(f *frame) { f.drop = f.client > 0 },
			"late-join", "then no bundle"},
		{"no snapshot requests", "va:getRailGraphSnapshot", drop,
			"snapshot-requests", "the reply to va:getRailGraphSnapshot"},
		{"hangs up on an unknown request", "tb:error", func(f *frame) { f.hangUp = true },
			"unknown-request", "hung up"},
		{"error with id 0", "tb:error", func(f *frame) { f.ID = 0 },
			"unknown-request", "does not have its request's id"},
		{"wrong reason", "va:rideAction", func(f *frame) {
			if f.Body[0] == uint64(protocol.ErrNotRiding) {
				f.Body[0] = protocol.ErrCarNotFound
			}
		}, "ride", "reason | 4 (ride refused: not riding) | 2 (ride refused: car not found)"},
		{"ride not announced", "ridingState", drop, "ride", "a ride was not announced"},
		{"no reply to an attachment", "va:attachTrainCar", drop, "attach-car", "did not come"},
		{"misshapen timetable reply", "va:trainScheduleEdit", func(f *frame) { f.Body = []any{"x"} },
			"timetable", "| ok | true or false |"},
		{"any rail may be edited", "va:railConnectionEdit", func(f *frame) { f.Body[0] = true },
			"rail-edit", "an unknown node"},
		{"any block may be removed", "va:removeBlock", func(f *frame) { f.Body[0] = true },
			"blocks", "removing no block"},
		{"anything may be placed", "va:placeTrainCar", func(f *frame) { f.Body = []any{true, 0} },
			"place-car", "3 (place refused: unknown car type) | success"},
	} {
		t.Run(c.name, func(t *testing.T) {
			allowed := strings.Fields(c.rules)
			o := setup{
				check: check.Config{Actions: slices.Contains(actionRules, c.rules)},
				wrap:  func(client int, conn wire.Conn) wire.Conn { return mistake{conn, client, c.tag, c.spoil} },
			}.run(t)
			broken := o.rule(allowed[0])
			require.Equal(t, result.RuleFailed, broken.Result, o.String())
			assert.Subset(t, allowed, o.rules(result.RuleFailed), o.String())
			assert.Contains(t, describe(broken), c.says)
		})
	}
}

func TestTicksThatGoBackAreTracedToAJoinThatWasServedLate(t *testing.T) {
	var joined atomic.Bool
	goBack := func(f *frame) {
		if joined.Load() {
			f.Body[0] = f.Body[0].(uint64) - 30
		}
	}
	o := setup{wrap: func(client int, conn wire.Conn) wire.Conn {
		if client == 0 {
			return mistake{conn, client, "TickDiffBundle", goBack}
		}
		time.Sleep(320 * time.Millisecond)
		return mistake{conn, client, "trainUnitFullSnapshot", func(*frame) { joined.Store(true) }}
	}}.run(t)
	assert.Contains(t, o.rule("bundle-cadence").Text, "went back, right after another client joined", o.String())
}
