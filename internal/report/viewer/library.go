package viewer

import (
	"errors"
	"fmt"
	"sync"

	"example.com/trainbot/internal/analysis/playback"
)

// maxOpenFiles bounds the memory that a folder takes.
const maxOpenFiles = 3

// library opens the files of a folder as they are asked for.
type library struct {
	inputs  []playback.Input
	options playback.Options

	mu   sync.RWMutex
	open map[int]*playback.Timeline // by their place in inputs
}

// with calls use with a file, which stays open meanwhile.
func (l *library) with(number int, use func(*playback.Timeline) error) error {
	l.mu.RLock()
	for l.open[number] == nil {
		l.mu.RUnlock()
		if err := l.load(number); err != nil {
			return err
		}
		l.mu.RLock()
	}
	defer l.mu.RUnlock()
	return use(l.open[number])
}

func (l *library) load(number int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[number] != nil {
		return nil
	}
	timeline, err := l.inputs[number].Open(l.options)
	if err != nil {
		return fmt.Errorf("%s: %w", l.inputs[number].Path, err)
	}
	for other, open := range l.open {
		if len(l.open) == maxOpenFiles {
			_ = open.Close() // it was only read
			delete(l.open, other)
		}
	}
	l.open[number] = timeline
	return nil
}

func (l *library) close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, open := range l.open {
		err = errors.Join(err, open.Close())
	}
	clear(l.open)
	return err
}
