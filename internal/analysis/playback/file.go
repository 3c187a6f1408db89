package playback

import (
	"errors"
	"io"
	"math"
	"os"
	"sort"

	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

// file is a recording that can be read from any record, by several goroutines at once. Records are numbered from 0.
type file struct {
	disk *os.File
	// isCopy is set if disk is a temporary copy of a trace, a pipe or a connection, and isTrace if that had no header.
	isCopy, isTrace bool
	// copyEnd is why the copy ends early, if it does.
	copyEnd error
	// These are filled in by the first reading.
	blocks  []block
	records int
}

// block is where a block starts, and the number of its first record.
type block struct {
	offset int64
	first  int
}

var errChanged = errors.New("the file has changed since it was opened")

// open copies an input that is not a recording on the disk.
func (f *file) open(input Input, skips []protocol.SkipRule) error {
	return input.Read(skips, func(source recording.Source) error {
		first, err := source.Next()
		switch {
		case errors.Is(err, io.EOF):
			return errors.New("the file is empty")
		case err != nil:
			return err
		case first.Header == nil:
			f.isTrace = true
			return f.copy(recording.Header{Skips: skips}, recording.Concat(recording.Records(first), source))
		case input.file != nil:
			return f.copy(*first.Header, source)
		}
		f.disk, err = os.Open(input.Path)
		return err
	})
}

func (f *file) copy(header recording.Header, source recording.Source) (err error) {
	if f.disk, err = createTemp(); err != nil {
		return err
	}
	f.isCopy = true
	w := recording.NewWriter(f.disk, header)
	for record, err := range recording.All(source) {
		f.copyEnd = err
		if err == nil {
			w.Add(record)
		}
	}
	return w.Close()
}

func from(disk *os.File, offset int64) io.Reader {
	return io.NewSectionReader(disk, offset, math.MaxInt64-offset)
}

// count notes the next record of the first reading.
func (f *file) count(record *recording.Record) {
	if n := len(f.blocks); n == 0 || f.blocks[n-1].offset != record.Offset {
		f.blocks = append(f.blocks, block{record.Offset, f.records})
	}
	f.records++
}

// reader reads some records again. It is a recording.Source.
type reader struct {
	source recording.Source
	// next is the number of the record that Next gives, and end that of the first one that it does not.
	next, end int
}

func (r *reader) Next() (recording.Record, error) {
	if r.next >= r.end {
		return recording.Record{}, io.EOF
	}
	r.next++
	record, err := r.source.Next()
	if _, cutOff := errors.AsType[*recording.CutOff](err); cutOff || errors.Is(err, io.EOF) {
		err = errChanged
	}
	return record, err
}

// read gives the records from first up to end. Blocks stand alone, so the header's block and any later ones make a
// recording.
func (f *file) read(first, end int) (*reader, error) {
	in, r := from(f.disk, 0), &reader{end: end}
	if i := sort.Search(len(f.blocks), func(i int) bool { return f.blocks[i].first > first }) - 1; i > 1 {
		in = io.MultiReader(io.LimitReader(in, f.blocks[1].offset), from(f.disk, f.blocks[i].offset))
		r.next = f.blocks[i].first - f.blocks[1].first
	}
	var err error
	r.source, err = recording.Open(in, nil)
	for err == nil && r.next < first {
		_, err = r.Next()
	}
	return r, err
}

// readAhead decodes on a goroutine of its own, which stop ends.
func readAhead(source recording.Source) (ahead recording.Source, stop func()) {
	batches, done := make(chan []recording.Record, 2), make(chan struct{})
	var end error // set before batches is closed
	go func() {
		defer close(batches)
		for end == nil {
			var batch []recording.Record
			batch, end = readBatch(source)
			select {
			case batches <- batch:
			case <-done:
				return
			}
		}
	}()
	var batch []recording.Record
	next := func() (record recording.Record, err error) {
		for open := true; len(batch) == 0; {
			if !open {
				return record, end
			}
			batch, open = <-batches
		}
		record, batch = batch[0], batch[1:]
		return record, nil
	}
	return recording.SourceFunc(next), func() {
		close(done)
		for range batches { // this waits for the goroutine
		}
	}
}

// readBatch stops at the start of a block, so that large snapshots do not pile up.
func readBatch(source recording.Source) (batch []recording.Record, err error) {
	const most = 32
	for len(batch) == 0 || (len(batch) < most && batch[0].Offset == batch[len(batch)-1].Offset) {
		record, err := source.Next()
		if err != nil {
			return batch, err
		}
		batch = append(batch, record)
	}
	return batch, nil
}
