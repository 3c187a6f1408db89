package recording

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// blockBytes is when a block is closed. Damage costs the block that it is in, and those after it.
const blockBytes = 64 << 10

// Writer packs records into blocks, each compressed and checksummed on its own. Its first error sticks.
type Writer struct {
	out     io.Writer
	encoder *zstd.Encoder
	block   []byte
	err     error
}

// NewWriter starts a recording with its header.
func NewWriter(out io.Writer, header Header) *Writer {
	w := &Writer{out: out}
	w.encoder, w.err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(true), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
	if w.err == nil {
		_, w.err = out.Write(append([]byte(magic), Version))
	}
	w.Add(Record{Kind: KindHeader, Header: &header})
	w.Flush()
	return w
}

// Add appends a record. Close reports any failure.
func (w *Writer) Add(record Record) {
	if w.err != nil {
		return
	}
	var body []byte
	body, w.err = record.body()
	if w.block = appendSized(append(w.block, byte(record.Kind)), body); len(w.block) > MaxUnpackedBytes {
		w.err = fmt.Errorf("a record is larger than the limit of %d bytes", MaxUnpackedBytes)
	} else if len(w.block) >= blockBytes {
		w.Flush()
	}
}

// Flush closes the current block, so that all added so far survives a crash.
func (w *Writer) Flush() {
	if w.err != nil || len(w.block) == 0 {
		return
	}
	packed := w.encoder.EncodeAll(w.block, make([]byte, 4))
	binary.BigEndian.PutUint32(packed, uint32(len(packed)-4))
	_, w.err = w.out.Write(packed)
	w.block = w.block[:0]
}

// Close marks the end of the recording, and returns the first error. It does not close the underlying writer.
func (w *Writer) Close() error {
	w.Add(Record{Kind: kindEnd})
	w.Flush()
	return w.err
}
