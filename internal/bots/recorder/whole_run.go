package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/recording"
)

const (
	flushInterval = 500 * time.Millisecond
	maxQueued     = 1 << 18
)

// wholeRun records a whole run. add never waits for the disk; a goroutine writes twice a second, so a killed process
// leaves a file that is readable up to its last second.
type wholeRun struct {
	stop chan struct{}
	done chan struct{}
	// err may be read once done is closed.
	err error

	mu    sync.Mutex
	queue []recording.Record
	// ended is set once nothing more is taken: the queue has overflowed, or a write has failed.
	ended bool
}

// createWholeRun starts a recording, and refuses to overwrite a file. warn is told at once if a write fails.
func createWholeRun(path string, header recording.Header, warn func(string)) (*wholeRun, error) {
	file, err := userfile.Create(path)
	if err != nil {
		return nil, err
	}
	l := &wholeRun{stop: make(chan struct{}), done: make(chan struct{})}
	w := recording.NewWriter(file, header)
	go func() {
		defer close(l.done)
		if err := cmp.Or(l.write(w), file.Close()); err != nil {
			l.mu.Lock()
			l.ended, l.queue = true, nil
			l.mu.Unlock()
			l.err = fmt.Errorf("the recording %s is incomplete: %w", path, err)
			warn(l.err.Error())
		}
	}()
	return l, nil
}

// add queues a record. If the disk has fallen too far behind, the recording ends here.
func (l *wholeRun) add(record recording.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = l.ended || len(l.queue) == maxQueued
	if !l.ended {
		l.queue = append(l.queue, record)
	}
}

func (l *wholeRun) write(w *recording.Writer) error {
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
		overflow := l.ended
		l.mu.Unlock()
		for _, record := range batch {
			w.Add(hideSecrets(record))
		}
		if err := w.Flush(); err != nil {
			return err
		} else if overflow {
			return errors.New("the disk could not keep up")
		}
	}
	return w.Close()
}

// close writes what is left, and says whether the file is complete.
func (l *wholeRun) close() error {
	close(l.stop)
	<-l.done
	return l.err
}
