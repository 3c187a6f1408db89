package recording

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"example.com/trainbot/protocol"
)

// Source is the records of a recording or a trace, in order.
type Source interface {
	// Next returns io.EOF at a proper end, and a *CutOff where a recording ends early or is damaged.
	Next() (Record, error)
}

// CutOff says where a recording stops being readable.
type CutOff struct {
	Offset int64
	Cause  error
}

func (c *CutOff) Error() string {
	return fmt.Sprintf("the recording is readable up to byte %d: %v", c.Offset, c.Cause)
}

// Open tells a recording from a trace by its first bytes. skips apply to a trace; a recording has its own.
func Open(in io.Reader, skips []protocol.SkipRule) (Source, error) {
	buffered := bufio.NewReader(in)
	start, err := buffered.Peek(len(magic) + 1)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case !bytes.HasPrefix(start, []byte(magic)):
		return openTrace(buffered, skips)
	case err != nil:
		return nil, errors.New("the recording is cut off before its first record")
	case start[len(magic)] != Version:
		return nil, fmt.Errorf("the recording has format version %d, and this trainbot reads version %d; use a newer trainbot", start[len(magic)], Version)
	}
	skipped, _ := buffered.Discard(len(start))
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxUnpackedBytes))
	return &reader{in: buffered, decoder: decoder, next: int64(skipped)}, err
}

type reader struct {
	in      io.Reader
	decoder *zstd.Decoder
	skips   []protocol.SkipRule
	block   []byte
	// offset is where the block in hand starts in the file, and next where the one after it does.
	offset, next int64
}

func (r *reader) Next() (Record, error) {
	record, err := r.read()
	switch {
	case err != nil:
		return Record{}, &CutOff{r.offset, err}
	case record.Kind == kindEnd:
		return Record{}, io.EOF
	case record.Kind == KindHeader:
		r.skips = record.Header.Skips
	}
	return record, nil
}

func (r *reader) read() (Record, error) {
	for len(r.block) == 0 {
		if err := r.readBlock(); err != nil {
			return Record{}, err
		}
	}
	kind := Kind(r.block[0])
	body, rest, err := cutSized(r.block[1:])
	if err != nil {
		return Record{}, err
	}
	r.block = rest
	return parseRecord(kind, body, r.skips)
}

func (r *reader) readBlock() error {
	cutOff := errors.New("it is cut off there")
	r.offset = r.next
	var size uint32
	if binary.Read(r.in, binary.BigEndian, &size) != nil {
		return cutOff
	}
	if size > MaxUnpackedBytes {
		return fmt.Errorf("a block claims more than the limit of %d bytes", MaxUnpackedBytes)
	}
	var packed bytes.Buffer
	if _, err := io.CopyN(&packed, r.in, int64(size)); err != nil {
		return cutOff
	}
	r.next += 4 + int64(size)
	block, err := r.decoder.DecodeAll(packed.Bytes(), nil)
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("a block unpacks to more than the limit of %d bytes", MaxUnpackedBytes)
	case err != nil:
		return fmt.Errorf("it is damaged there (%w)", err)
	}
	r.block = block
	return nil
}
