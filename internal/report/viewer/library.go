package viewer

import (
	"errors"
	"fmt"
	"slices"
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
	open []openFile // oldest first
}

type openFile struct {
	number   int
	timeline *playback.Timeline
}

// with calls use with a file, which stays open meanwhile.
func (l *library) with(number int, use func(*playback.Timeline) error) error {
	l.mu.RLock()
	for l.find(number) < 0 {
		l.mu.RUnlock()
		if err := l.load(number); err != nil {
			return err
		}
		l.mu.RLock()
	}
	defer l.mu.RUnlock()
	return use(l.open[l.find(number)].timeline)
}

func (l *library) find(number int) int {
	return slices.IndexFunc(l.open, func(f openFile) bool { return f.number == number })
}

func (l *library) load(number int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.find(number) >= 0 {
		return nil
	}
	timeline, err := l.inputs[number].Open(l.options)
	if err != nil {
		return fmt.Errorf("%s: %w", l.inputs[number].Path, err)
	}
	if len(l.open) == maxOpenFiles {
		_ = l.open[0].timeline.Close() // it was only read
		l.open = slices.Delete(l.open, 0, 1)
	}
	l.open = append(l.open, openFile{number, timeline})
	return nil
}

func (l *library) close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, file := range l.open {
		err = errors.Join(err, file.timeline.Close())
	}
	l.open = nil
	return err
}
