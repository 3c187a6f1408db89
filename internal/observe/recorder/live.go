package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"example.com/trainbot/recording"
)

const (
	flushInterval = 500 * time.Millisecond
	maxQueued     = 1 << 18
)

// Live records a whole run. Add never waits for the disk; a goroutine writes twice a second, so a killed process
// leaves a file that is readable up to its last second.
type Live struct {
	file *os.File
	stop chan struct{}
	done chan error

	mu       sync.Mutex
	queue    []recording.Record
	overflow bool
}

// Create starts a recording. It refuses to overwrite a file.
func Create(path string, header recording.Header) (*Live, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists, and a recording is never overwritten; remove it or name another file", path)
	} else if err != nil {
		return nil, err
	}
	l := &Live{file: file, stop: make(chan struct{}), done: make(chan error, 1)}
	go func() { l.done <- l.write(recording.NewWriter(file, header)) }()
	return l, nil
}

// Add queues a record. If the disk has fallen too far behind, the recording ends here.
func (l *Live) Add(record recording.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.overflow = l.overflow || len(l.queue) == maxQueued; !l.overflow {
		l.queue = append(l.queue, record)
	}
}

func (l *Live) write(w *recording.Writer) error {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	var batch []recording.Record
	for stopped := false; !stopped; {
		select {
		case <-ticker.C:
		case <-l.stop:
			stopped = true
		}
		clear(batch)
		l.mu.Lock()
		batch, l.queue = l.queue, batch[:0]
		overflow := l.overflow
		l.mu.Unlock()
		for _, record := range batch {
			w.Add(record)
		}
		if err := w.Flush(); err != nil {
			return err
		} else if overflow {
			return errors.New("the disk could not keep up")
		}
	}
	return w.Close()
}

// Close writes what is left. An error means that the recording ends early.
func (l *Live) Close() error {
	close(l.stop)
	if err := cmp.Or(<-l.done, l.file.Close()); err != nil {
		return fmt.Errorf("the recording %s is incomplete: %w", l.file.Name(), err)
	}
	return nil
}
