package process

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"sync"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/text"
)

const (
	// keptBytes is how much of the end of a server's output is kept.
	keptBytes = 1 << 20
	// longestURL bounds the wait for the end of the first line.
	longestURL = 8 << 10
)

// output is the end of what a command has written.
type output struct {
	mu      sync.Mutex
	tail    []byte
	written int
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tail = append(o.tail, p...)
	o.written += len(p)
	if len(o.tail) > 2*keptBytes {
		o.tail = slices.Delete(o.tail, 0, len(o.tail)-keptBytes)
	}
	return len(p), nil
}

// copyFrom keeps what a pipe gives until it ends, and first sends its first line, if it has one.
func (o *output) copyFrom(pipe io.ReadCloser, firstLine chan<- string) {
	reader := bufio.NewReaderSize(io.TeeReader(pipe, o), longestURL)
	if line, _ := reader.ReadSlice('\n'); len(line) > 0 {
		firstLine <- strings.TrimSpace(strings.TrimPrefix(string(line), "\ufeff"))
	}
	_, _ = io.Copy(io.Discard, reader)
	_ = pipe.Close()
}

// text has no secret in it.
func (o *output) text() []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := []byte(secret.Hide(string(o.tail)))
	if o.written <= keptBytes {
		return text
	}
	return append([]byte("[trainbot kept only the last MiB]\n"), text[max(0, len(text)-keptBytes):]...)
}

func lastLines(s []byte, count int) string {
	lines := strings.Split(strings.TrimSpace(string(s)), "\n")
	lines = lines[max(0, len(lines)-count):]
	for i, line := range lines {
		lines[i] = text.Clip(strings.TrimRight(line, "\r"), 300)
	}
	return strings.Join(lines, "\n")
}
