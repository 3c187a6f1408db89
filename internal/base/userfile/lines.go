package userfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

const maxLineBytes = 256 << 20

// Lines reads a long text file, gzipped or not, however an editor or a shell saved it.
type Lines struct {
	// Number is that of the last line that was read, from 1.
	Number int

	scanner *bufio.Scanner
	// searched is how much of a long line has no end in it, and unfinished is set if the file ended there.
	searched   int
	unfinished bool
}

// NewLines starts at the first line.
func NewLines(in io.Reader) (*Lines, error) {
	buffered := bufio.NewReader(in)
	in = buffered
	if start, _ := buffered.Peek(2); bytes.Equal(start, []byte{0x1f, 0x8b}) {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("unreadable gzip: %w", err)
		}
		in = unpacked
	}
	l := &Lines{scanner: bufio.NewScanner(Decode(in))}
	l.scanner.Buffer(nil, maxLineBytes)
	l.scanner.Split(l.split)
	return l, nil
}

// split is bufio.ScanLines, which would search a long line from its start again after every read.
func (l *Lines) split(data []byte, atEOF bool) (int, []byte, error) {
	ended := bytes.IndexByte(data[l.searched:], '\n') >= 0
	if !atEOF && !ended {
		l.searched = len(data)
		return 0, nil, nil
	}
	l.searched, l.unfinished = 0, !ended
	return bufio.ScanLines(data, atEOF)
}

// Next returns the next line that is not blank, which is valid until the next call, and io.EOF after the last.
func (l *Lines) Next() ([]byte, error) {
	for l.scanner.Scan() {
		l.Number++
		line := bytes.TrimSpace(l.scanner.Bytes())
		if err := l.scanner.Err(); err != nil && l.unfinished {
			return nil, fmt.Errorf("line %d cannot be read to its end: %w", l.Number, err)
		} else if len(line) > 0 {
			return line, nil
		}
	}
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than the limit of %d bytes", l.Number+1, maxLineBytes)
	case err != nil:
		return nil, fmt.Errorf("after line %d: %w", l.Number, err)
	}
	return nil, io.EOF
}

// Unfinished reports whether the file ended before the end of the last line.
func (l *Lines) Unfinished() bool { return l.unfinished }
