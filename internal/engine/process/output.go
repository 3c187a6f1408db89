package process

import (
	"bytes"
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

// output is the end of what a command has written, and the start of its stdout.
type output struct {
	mu          sync.Mutex
	start, tail []byte
	written     int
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

// stdoutOf is the writer of an output that also keeps the start.
type stdoutOf struct{ *output }

func (o stdoutOf) Write(p []byte) (int, error) {
	o.mu.Lock()
	o.start = append(o.start, p[:min(len(p), longestURL-len(o.start))]...)
	o.mu.Unlock()
	return o.output.Write(p)
}

// firstLine reports whether stdout has a whole line yet. Once the output has ended, a line needs no line end.
func (o *output) firstLine(ended bool) (string, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	line, _, whole := bytes.Cut(o.start, []byte("\n"))
	complete := whole || len(line) == longestURL || (ended && len(line) > 0)
	return strings.TrimSpace(strings.TrimPrefix(string(line), "\ufeff")), complete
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
