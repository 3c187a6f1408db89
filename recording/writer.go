package recording

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"

	"example.com/trainbot/protocol"
)

// blockBytes is when a block is closed. Damage costs the block that it is in, and those after it.
const blockBytes = 64 << 10

// encoders are shared, since each takes megabytes and a capture has a Writer for each connection.
var encoders = sync.Pool{New: func() any {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(true),
		zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true)) // only a bad option fails
	return encoder
}}

// Writer packs records into blocks, each compressed and checksummed on its own. After a failure it writes nothing
// more, and Flush and Close return that failure. It is not safe for concurrent use.
type Writer struct {
	out   io.Writer
	block []byte
	diffs diffPacker
	err   error
}

// NewWriter starts a recording in the newest format, and writes its header at once.
func NewWriter(out io.Writer, header Header) *Writer {
	w := &Writer{out: out, diffs: diffPacker{places: map[protocol.GUID]int{}}}
	_, w.err = out.Write(append([]byte(magic), version))
	w.Add(Record{Kind: KindHeader, Header: &header})
	w.writeBlock()
	return w
}

// Add appends a record.
func (w *Writer) Add(record Record) {
	var body []byte
	if bundle, ok := record.Message.(*protocol.TickDiffBundle); ok && record.Kind == KindMessage {
		record.Kind, body = kindBundle, w.diffs.pack(bundle)
	} else if w.err == nil {
		body, w.err = record.body()
	}
	if w.err != nil {
		return
	}
	w.block = appendSized(appendTime(append(w.block, byte(record.Kind)), record.Time), body)
	if len(w.block) > maxUnpackedBytes {
		w.err = fmt.Errorf("a record is larger than the limit of %d bytes", maxUnpackedBytes)
	} else if len(w.block) >= blockBytes {
		w.writeBlock()
	}
}

// Flush closes the current block, so that all added so far survives a crash.
func (w *Writer) Flush() error {
	w.writeBlock()
	return w.err
}

func (w *Writer) writeBlock() {
	if w.err != nil || len(w.block) == 0 {
		return
	}
	encoder := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(encoder)
	// EncodeAll would tie the encoder to the first synctest that uses it.
	buffer := bytes.NewBuffer(make([]byte, 4))
	encoder.ResetContentSize(buffer, int64(len(w.block)))
	_, _ = encoder.Write(w.block) // a buffer takes all
	_ = encoder.Close()
	packed := buffer.Bytes()
	binary.BigEndian.PutUint32(packed, uint32(len(packed)-4))
	_, w.err = w.out.Write(packed)
	w.block = w.block[:0]
	w.diffs.reset()
}

// Close marks the end of the recording. It does not close the underlying writer.
func (w *Writer) Close() error {
	w.Add(Record{Kind: kindEnd})
	return w.Flush()
}
