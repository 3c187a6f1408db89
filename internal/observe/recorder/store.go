// Package recorder saves recordings while a run goes on: one file for each incident, and the whole run on request.
package recorder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/trainbot/internal/safe"
)

// The caps on what one run's incidents may write.
const (
	MaxIncidentFiles = 20
	MaxIncidentBytes = 256 << 20
)

// store keeps the incident files of one run in a folder, which it makes when it first needs it. It is not safe for
// concurrent use.
type store struct {
	dir string

	files, bytes, number int
}

// save writes a file under a name that no earlier run has used, and returns its path.
func (s *store) save(content []byte) (string, error) {
	if s.files >= MaxIncidentFiles || s.bytes+len(content) > MaxIncidentBytes {
		return "", fmt.Errorf("no more recordings: one run writes at most %d files and %d MiB", MaxIncidentFiles, MaxIncidentBytes>>20)
	}
	path, err := s.reserve()
	if err != nil {
		return "", fmt.Errorf("cannot write a recording: %w", err)
	}
	if err := safe.WriteFile(path, content); err != nil {
		_ = os.Remove(path)
		return "", err
	}
	s.files, s.bytes = s.files+1, s.bytes+len(content)
	return path, nil
}

func (s *store) reserve() (string, error) {
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return "", err
	}
	for {
		s.number++
		path := filepath.Join(s.dir, fmt.Sprintf("incident-%d.tbrec", s.number))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			return path, file.Close()
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
}

// discard removes a file that save wrote, once a better one stands for its incident.
func (s *store) discard(path string) {
	if info, err := os.Stat(path); err == nil && os.Remove(path) == nil {
		s.files, s.bytes = s.files-1, s.bytes-int(info.Size())
	}
}
