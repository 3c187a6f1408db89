package recording

import (
	"encoding/json"
	"fmt"
	"io"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// trace reads JSON Lines: the train data, then events. A pair of full snapshots becomes one KindLoad.
type trace struct {
	lines    *userfile.Lines
	started  bool
	skips    []protocol.SkipRule
	snapshot reconcile.Snapshot
}

func openTrace(in io.Reader, skips []protocol.SkipRule) (Source, error) {
	lines, err := userfile.NewLines(in)
	if err != nil {
		return nil, err
	}
	return &trace{lines: lines, skips: skips}, nil
}

func (t *trace) Next() (record Record, err error) {
	for record.Kind == 0 {
		line, err := t.lines.Next()
		if err != nil {
			return record, err
		}
		record, err = t.parse(line)
		if err != nil {
			return record, fmt.Errorf("line %d: %w", t.lines.Number, err)
		}
	}
	return record, nil
}

func (t *trace) parse(line []byte) (Record, error) {
	if !t.started {
		t.started = true
		var first struct{ Master json.RawMessage }
		if err := json.Unmarshal(line, &first); err != nil {
			return Record{}, fmt.Errorf("this is neither a recording nor a trace in JSON Lines: %w", err)
		}
		if first.Master != nil {
			data, err := sim.ParseTrainData(first.Master)
			if err != nil {
				return Record{}, fmt.Errorf("its train data: %w", err)
			}
			return Record{Kind: KindTrainData, Data: data}, nil
		}
	}
	event, err := protocol.UnmarshalEvent(line, t.skips)
	if err != nil || !t.snapshot.Take(event) {
		return Record{Kind: KindMessage, Message: event}, err
	}
	if !t.snapshot.Complete() {
		return Record{}, nil
	}
	record := Record{Kind: KindLoad, Snapshot: t.snapshot}
	t.snapshot = reconcile.Snapshot{}
	return record, nil
}
