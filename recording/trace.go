package recording

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// trace reads JSON Lines: the train data, then events. A pair of full snapshots becomes one KindLoad.
type trace struct {
	lines    *bufio.Scanner
	line     int
	started  bool
	skips    []protocol.SkipRule
	snapshot reconcile.Snapshot
}

func openTrace(in *bufio.Reader, skips []protocol.SkipRule) (Source, error) {
	var text io.Reader = in
	if start, _ := in.Peek(2); bytes.Equal(start, []byte{0x1f, 0x8b}) {
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return nil, fmt.Errorf("unreadable gzip: %w", err)
		}
		text = unpacked
	}
	lines := bufio.NewScanner(userfile.Decode(text))
	lines.Buffer(nil, maxUnpackedBytes)
	lines.Split(scanLinesOnce())
	return &trace{lines: lines, skips: skips}, nil
}

// scanLinesOnce is bufio.ScanLines, which would search a long line from its start again after every read.
func scanLinesOnce() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

func (t *trace) Next() (Record, error) {
	for t.lines.Scan() {
		t.line++
		line := bytes.TrimSpace(t.lines.Bytes())
		if len(line) == 0 {
			continue
		}
		record, err := t.parse(line)
		if err != nil && t.lines.Err() != nil { // the scanner gives what it has of the line that it could not finish
			return record, fmt.Errorf("line %d cannot be read to its end: %w", t.line, t.lines.Err())
		} else if err != nil {
			return record, fmt.Errorf("line %d: %w", t.line, err)
		}
		if record.Kind != 0 {
			return record, nil
		}
	}
	switch err := t.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Record{}, fmt.Errorf("line %d is longer than the limit of %d bytes", t.line+1, maxUnpackedBytes)
	case err != nil:
		return Record{}, fmt.Errorf("after line %d: %w", t.line, err)
	}
	return Record{}, io.EOF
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
