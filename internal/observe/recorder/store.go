// Package recorder saves recordings while a run goes on: one file for each incident, and the whole run on request.
package recorder

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/trainbot/internal/safe"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

// The caps on what one run's incidents may write.
const (
	MaxIncidentFiles = 20
	MaxIncidentBytes = 256 << 20
)

// Store keeps the incident files of one run in a folder, which it makes when it first needs it. It is not safe for
// concurrent use.
type Store struct {
	Dir string

	files, bytes, number int
}

// EncodeIncident returns the file that reproduces an incident. data is needed only if a snapshot was at fault.
func EncodeIncident(header recording.Header, incident *reconcile.Incident, data *sim.TrainData) ([]byte, error) {
	var file bytes.Buffer
	header.Incident = incident
	w, evidence := recording.NewWriter(&file, header), incident.Evidence
	if evidence.Checkpoint != nil {
		w.Add(recording.Record{Kind: recording.KindCheckpoint, Checkpoint: evidence.Checkpoint})
	} else {
		if data != nil {
			w.Add(recording.Record{Kind: recording.KindTrainData, Data: data})
		}
		w.Add(recording.Record{Kind: recording.KindLoad, Snapshot: *evidence.Join})
	}
	_ = w.Flush() // Close reports a failure
	if incident.Audit {
		w.Add(recording.Record{Kind: recording.KindAudit, Snapshot: *evidence.Reference})
	}
	for _, message := range evidence.Messages {
		w.Add(recording.Record{Kind: recording.KindMessage, Message: message})
	}
	_ = w.Flush() // Close reports a failure
	if evidence.Reference != nil && !incident.Audit {
		w.Add(recording.Record{Kind: recording.KindReference, Snapshot: *evidence.Reference})
	}
	w.Add(recording.Record{Kind: recording.KindIncident, Incident: incident})
	err := w.Close()
	return file.Bytes(), err
}

// Full reports whether the store has as many files as it may.
func (s *Store) Full() bool { return s.files >= MaxIncidentFiles }

// Save writes a file under a name that no earlier run has used, and returns its path.
func (s *Store) Save(content []byte) (string, error) {
	if s.Full() || s.bytes+len(content) > MaxIncidentBytes {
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

func (s *Store) reserve() (string, error) {
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return "", err
	}
	for {
		s.number++
		path := filepath.Join(s.Dir, fmt.Sprintf("incident-%d.tbrec", s.number))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			return path, file.Close()
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
}

// Discard removes a file that Save wrote, once a better one stands for its incident.
func (s *Store) Discard(path string) {
	if info, err := os.Stat(path); err == nil && os.Remove(path) == nil {
		s.files, s.bytes = s.files-1, s.bytes-int(info.Size())
	}
}
