package playback

import (
	"errors"
	"io"
	"math"
	"os"

	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

// position is where a record is in a file.
type position struct {
	// block is the offset of the record's block, and inBlock the number of records before it there.
	block   int64
	inBlock int
	// number counts the file's records from 0.
	number int
}

// after returns the position of the record that follows p.
func (p position) after() position { return position{p.block, p.inBlock + 1, p.number + 1} }

// file is a recording that can be read from any position, by several goroutines at once.
type file struct {
	disk *os.File
	// isCopy is set if disk is a temporary copy of a trace or a pipe, and isTrace if that had no header.
	isCopy, isTrace bool
	// copyEnd is why the copy ends early, if it does.
	copyEnd error
}

func openFile(path string, skips []protocol.SkipRule) (*file, error) {
	disk, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var first recording.Record
	source, err := recording.Open(disk, skips)
	if err == nil {
		first, err = source.Next()
	}
	if info, statErr := disk.Stat(); statErr == nil && info.Mode().IsRegular() && first.Kind == recording.KindHeader {
		return &file{disk: disk}, nil
	}
	defer func() { _ = disk.Close() }()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty")
	} else if err != nil {
		return nil, err
	}
	return copyToRecording(first, source, skips)
}

func copyToRecording(first recording.Record, rest recording.Source, skips []protocol.SkipRule) (*file, error) {
	disk, err := os.CreateTemp("", "trainbot-*.tbrec")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(disk.Name()) // where an open file can be removed, not even a killed process leaves it behind
	f := &file{disk: disk, isCopy: true, isTrace: first.Kind != recording.KindHeader}
	var w *recording.Writer
	if f.isTrace {
		w = recording.NewWriter(disk, recording.Header{Skips: skips})
		w.Add(first)
	} else {
		w = recording.NewWriter(disk, *first.Header)
	}
	record, err := rest.Next()
	for ; err == nil; record, err = rest.Next() {
		w.Add(record)
	}
	if !errors.Is(err, io.EOF) {
		f.copyEnd = err
	}
	if err := w.Close(); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func (f *file) close() error {
	err := f.disk.Close()
	if f.isCopy {
		_ = os.Remove(f.disk.Name())
	}
	return err
}

// reader gives records with their positions. It is a recording.Source.
type reader struct {
	source recording.Source
	// at is the position of the last record given.
	at position
}

func (r *reader) Next() (recording.Record, error) {
	record, err := r.source.Next()
	if r.at = r.at.after(); record.Offset != r.at.block {
		r.at.block, r.at.inBlock = record.Offset, 0
	}
	return record, err
}

// shifted corrects the offsets of a source that has had some blocks left out.
type shifted struct {
	recording.Source
	by int64
}

func (s shifted) Next() (recording.Record, error) {
	record, err := s.Source.Next()
	record.Offset += s.by
	return record, err
}

// readAll starts at the first record. A trace gives no header, since a replay tells it from a recording by that.
func (f *file) readAll() (recording.Source, error) {
	source, err := recording.Open(io.NewSectionReader(f.disk, 0, math.MaxInt64), nil)
	if err == nil && f.isTrace {
		_, err = source.Next()
	}
	return source, err
}

// readFrom starts at a position. Blocks stand alone, so the header's block and any later ones make a recording.
// headerEnd is where the second block starts.
func (f *file) readFrom(at position, headerEnd int64) (*reader, error) {
	from := max(at.block, headerEnd)
	source, err := recording.Open(io.MultiReader(
		io.NewSectionReader(f.disk, 0, headerEnd), io.NewSectionReader(f.disk, from, math.MaxInt64-from)), nil)
	if err != nil {
		return nil, err
	}
	skip := at.inBlock
	if at.block >= headerEnd {
		skip++
	}
	for range skip {
		if _, err := source.Next(); err != nil {
			return nil, err
		}
	}
	return &reader{shifted{source, from - headerEnd}, position{from, at.inBlock - 1, at.number - 1}}, nil
}

const maxBatch = 32

// readAhead decodes on a goroutine of its own, which stop ends.
type readAhead struct {
	batches chan []recording.Record
	done    chan struct{}
	batch   []recording.Record
	// end is set before batches is closed.
	end error
}

func startReadAhead(source recording.Source) *readAhead {
	r := &readAhead{batches: make(chan []recording.Record, 2), done: make(chan struct{})}
	go func() {
		defer close(r.batches)
		for r.end == nil {
			select {
			case r.batches <- r.readBatch(source):
			case <-r.done:
				return
			}
		}
	}()
	return r
}

// readBatch stops at the start of a block, so that large snapshots do not pile up.
// A block of a file that trainbot did not write may hold any number of records, so that is bounded too.
func (r *readAhead) readBatch(source recording.Source) (batch []recording.Record) {
	for len(batch) == 0 || (len(batch) < maxBatch && batch[0].Offset == batch[len(batch)-1].Offset) {
		var record recording.Record
		if record, r.end = source.Next(); r.end != nil {
			break
		}
		batch = append(batch, record)
	}
	return batch
}

func (r *readAhead) Next() (record recording.Record, err error) {
	for len(r.batch) == 0 {
		var open bool
		if r.batch, open = <-r.batches; !open {
			return record, r.end
		}
	}
	record, r.batch = r.batch[0], r.batch[1:]
	return record, nil
}

func (r *readAhead) stop() {
	close(r.done)
	for range r.batches { // this waits for the goroutine
	}
}
