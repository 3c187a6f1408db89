package recording

import (
	"errors"
	"reflect"

	"github.com/fxamacker/cbor/v2"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// pairsLookahead is how many records past its incident a replay looks for the pairs that were fetched after it.
const pairsLookahead = 20_000

// savedPair holds frames of the native wire. From is empty if it is the To of the pair before.
type savedPair struct {
	_        struct{} `cbor:",toarray"`
	From, To savedSnapshot
	Messages [][]byte
}

// savedSnapshot has no Rails if they are those of the snapshot before.
type savedSnapshot struct {
	_             struct{} `cbor:",toarray"`
	Rails, Trains []byte
}

func encodePairs(pairs []reconcile.Pair) ([]byte, error) {
	var last reconcile.Snapshot
	save := func(s reconcile.Snapshot) (saved savedSnapshot) {
		if s == last {
			return saved
		}
		saved.Trains = protocol.CBOR.EncodeEvent(s.Trains)
		if last.Rails == nil || !reflect.DeepEqual(s.Rails, last.Rails.At(s.Trains)) {
			saved.Rails = protocol.CBOR.EncodeEvent(s.Rails)
		}
		last = s
		return saved
	}
	var out []byte
	for _, pair := range pairs {
		saved := savedPair{From: save(pair.From), To: save(pair.To)}
		for _, message := range pair.Messages {
			saved.Messages = append(saved.Messages, protocol.CBOR.EncodeEvent(message))
		}
		item, err := cbor.Marshal(saved)
		if err != nil {
			return nil, err
		}
		out = append(out, item...)
	}
	return out, nil
}

func parsePairs(body []byte, skips []protocol.SkipRule) (pairs []reconcile.Pair, err error) {
	for last := (reconcile.Pair{}); len(body) > 0; pairs = append(pairs, last) {
		var saved savedPair
		if body, err = cbor.UnmarshalFirst(body, &saved); err != nil {
			return nil, err
		}
		if last, err = saved.parse(last.To, skips); err != nil {
			return nil, err
		}
	}
	return pairs, nil
}

func (s savedPair) parse(before reconcile.Snapshot, skips []protocol.SkipRule) (pair reconcile.Pair, err error) {
	if pair.From, err = s.From.parse(before); err != nil {
		return pair, err
	}
	for _, frame := range s.Messages {
		message, err := parseEvent(frame, skips)
		if err != nil {
			return pair, err
		}
		pair.Messages = append(pair.Messages, message)
	}
	pair.To, err = s.To.parse(pair.From)
	return pair, err
}

func (s savedSnapshot) parse(before reconcile.Snapshot) (reconcile.Snapshot, error) {
	snapshot := before
	for _, frame := range [][]byte{s.Rails, s.Trains} {
		if len(frame) == 0 {
			continue
		}
		half, err := parseEvent(frame, nil)
		if err != nil {
			return snapshot, err
		}
		snapshot.Take(half)
	}
	if !snapshot.Complete() {
		return snapshot, errors.New("a snapshot lacks its rails or its trains")
	}
	if len(s.Rails) == 0 {
		snapshot.Rails = snapshot.Rails.At(snapshot.Trains)
	}
	return snapshot, nil
}

// takePairs adds to the evidence of the incidents that wait for pairs.
func (c *Cursor) takePairs(pairs []reconcile.Pair) {
	for _, incident := range []*reconcile.Incident{c.result.Incident, c.latest} {
		if awaitsPairs(incident) {
			incident.Evidence.Pairs = pairs
		}
	}
}

func awaitsPairs(i *reconcile.Incident) bool {
	return i != nil && i.Kind == reconcile.KindMismatch && i.Evidence != nil && i.Evidence.Pairs == nil
}

// seekPairs reads on past the incident at which a replay has stopped, and replays nothing.
func (c *Cursor) seekPairs() {
	for n := 0; n < pairsLookahead && c.hasHeader && c.stop == nil && awaitsPairs(c.result.Incident); n++ {
		record, err := c.source.Next()
		if err != nil {
			return
		}
		c.takePairs(record.Pairs)
	}
}
