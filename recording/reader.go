package recording

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"

	"example.com/trainbot/protocol"
)

// CutOff says where a recording stops being readable. Offset is zero if the records did not come from one.
type CutOff struct {
	Offset int64
	Cause  error
}

func (c *CutOff) Error() string {
	if c.Offset == 0 {
		return c.Cause.Error()
	}
	return fmt.Sprintf("the recording is readable up to byte %d: %v", c.Offset, c.Cause)
}

// Is reports whether a file starts as a recording does. It consumes nothing.
func Is(in *bufio.Reader) bool {
	start, _ := in.Peek(len(magic)) // a shorter file is none
	return string(start) == magic
}

// Open reads a recording of any version, or a trace, gzipped or not. skips apply to a trace, and may be nil; a
// recording has its own. The Source is not safe for concurrent use.
func Open(in io.Reader, skips []protocol.SkipRule) (Source, error) {
	buffered := bufio.NewReader(in)
	start, err := buffered.Peek(len(magic) + 1)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case !Is(buffered):
		return openTrace(buffered, skips)
	case err != nil:
		return nil, errors.New("the recording is cut off before its first record")
	case start[len(magic)] < 1 || start[len(magic)] > version:
		return nil, fmt.Errorf("the recording has format version %d, and this trainbot reads versions 1 to %d; "+
			"use a newer trainbot", start[len(magic)], version)
	}
	timed := start[len(magic)] > 1
	skipped, _ := buffered.Discard(len(start))
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxUnpackedBytes))
	return &reader{in: buffered, decoder: decoder, timed: timed, next: int64(skipped)}, err
}

type reader struct {
	in      io.Reader
	decoder *zstd.Decoder
	skips   []protocol.SkipRule
	timed   bool
	block   []byte
	diffs   diffPacker
	// offset is where the block in hand starts in the file, and next where the one after it does.
	offset, next int64
	// end is the error that every further call of Next returns.
	end error
}

func (r *reader) Next() (Record, error) {
	for r.end == nil && len(r.block) == 0 {
		r.end = r.readBlock()
	}
	if r.end != nil {
		return Record{}, r.end
	}
	record, err := r.cutRecord()
	switch {
	case err != nil:
		r.end = &CutOff{r.offset, err}
	case record.Kind == kindEnd:
		r.end = io.EOF
	case record.Kind == KindHeader:
		r.skips = record.Header.Skips
	}
	if r.end != nil {
		return Record{}, r.end
	}
	return record, nil
}

func (r *reader) cutRecord() (record Record, err error) {
	kind, rest := Kind(r.block[0]), r.block[1:]
	var at time.Time
	if r.timed {
		at, rest, err = cutTime(rest)
		if err != nil {
			return record, err
		}
	}
	body, rest, err := cutSized(rest)
	if err != nil {
		return record, err
	}
	r.block = rest
	if kind == kindBundle {
		record.Kind = KindMessage
		record.Message, err = r.diffs.unpack(body)
	} else {
		record, err = parseRecord(kind, body, r.skips)
	}
	record.Time, record.Offset = at, r.offset
	return record, err
}

func (r *reader) readBlock() error {
	r.offset = r.next
	var size uint32
	if err := binary.Read(r.in, binary.BigEndian, &size); err != nil {
		return r.readFailed(err)
	}
	if size > maxUnpackedBytes {
		return &CutOff{r.offset, fmt.Errorf("a block claims more than the limit of %d bytes", maxUnpackedBytes)}
	}
	var packed bytes.Buffer
	if _, err := io.CopyN(&packed, r.in, int64(size)); err != nil {
		return r.readFailed(err)
	}
	r.next += 4 + int64(size)
	block, err := r.decoder.DecodeAll(packed.Bytes(), nil)
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return &CutOff{r.offset, fmt.Errorf("a block unpacks to more than the limit of %d bytes", maxUnpackedBytes)}
	case err != nil:
		return &CutOff{r.offset, fmt.Errorf("it is damaged there (%w)", err)}
	}
	r.block = block
	r.diffs.reset()
	return nil
}

// readFailed tells a file that ends early from one that could not be read, which may well be whole.
func (r *reader) readFailed(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &CutOff{r.offset, errors.New("it is cut off there")}
	}
	return fmt.Errorf("cannot read the recording after byte %d: %w", r.offset, err)
}
