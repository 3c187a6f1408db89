// Package recorder saves recordings while a run goes on: one file for each incident, and the whole run on request.
package recorder

import (
	"fmt"
	"os"

	"example.com/trainbot/internal/base/userfile"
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

	files, bytes int
}

// save writes a file under a name that no earlier run has used, and returns its path.
func (s *store) save(content []byte) (string, error) {
	if s.files >= MaxIncidentFiles || s.bytes+len(content) > MaxIncidentBytes {
		return "", fmt.Errorf("no more recordings: one run writes at most %d files and %d MiB",
			MaxIncidentFiles, MaxIncidentBytes>>20)
	}
	path, err := userfile.WriteNumbered(s.dir, "incident-", ".tbrec", content)
	if err != nil {
		return "", fmt.Errorf("cannot write a recording: %w", err)
	}
	s.files, s.bytes = s.files+1, s.bytes+len(content)
	return path, nil
}

// discard removes a file that save wrote, once a better one stands for its incident.
func (s *store) discard(path string) {
	if info, err := os.Stat(path); err == nil && os.Remove(path) == nil {
		s.files, s.bytes = s.files-1, s.bytes-int(info.Size())
	}
}
