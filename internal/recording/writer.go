package recording

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// blockBytes is when a block is closed. Damage costs the block that it is in, and those after it.
const blockBytes = 64 << 10

// writer packs records into blocks, each compressed and checksummed on its own. Its first error sticks.
type writer struct {
	out     io.Writer
	encoder *zstd.Encoder
	block   []byte
	err     error
}

func newWriter(out io.Writer, header Header) *writer {
	w := &writer{out: out}
	w.encoder, w.err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(true), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
	if w.err == nil {
		_, w.err = out.Write(append([]byte(magic), Version))
	}
	w.add(Record{Kind: KindHeader, Header: &header})
	w.flush()
	return w
}

func (w *writer) add(record Record) {
	if w.err != nil {
		return
	}
	var body []byte
	body, w.err = record.body()
	if w.block = appendSized(append(w.block, byte(record.Kind)), body); len(w.block) > MaxUnpackedBytes {
		w.err = fmt.Errorf("a record is larger than the limit of %d bytes", MaxUnpackedBytes)
	} else if len(w.block) >= blockBytes {
		w.flush()
	}
}

func (w *writer) flush() {
	if w.err != nil || len(w.block) == 0 {
		return
	}
	packed := w.encoder.EncodeAll(w.block, make([]byte, 4))
	binary.BigEndian.PutUint32(packed, uint32(len(packed)-4))
	_, w.err = w.out.Write(packed)
	w.block = w.block[:0]
}

func (w *writer) end() error {
	w.add(Record{Kind: kindEnd})
	w.flush()
	return w.err
}
