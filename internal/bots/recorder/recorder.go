// Package recorder saves recordings while a run goes on: one file for each incident, and the whole run on request.
package recorder

import (
	"fmt"
	"os"
	"sync"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

// maxQueuedJobs is far more than the files that a run may write.
const maxQueuedJobs = 400

// Config says what a run records.
type Config struct {
	// Dir takes a recording for each incident. With "", none is written.
	Dir string
	// WholeRun names a file for all that the first bot receives.
	WholeRun string
	// Header gives the header of a bot's recording, and FirstBot is the name of the first.
	Header   func(bot string) recording.Header
	FirstBot string
	// Warn is told of each write that fails.
	Warn func(string)
}

// Recorder writes a run's recordings on goroutines of its own, so that no bot waits for the disk.
type Recorder struct {
	config Config
	store  store
	whole  *wholeRun
	jobs   chan func()
	queued sync.WaitGroup
}

// New starts a recorder. Call Close once the bots have ended.
func New(config Config) (r *Recorder, err error) {
	r = &Recorder{config: config, store: store{dir: config.Dir}, jobs: make(chan func(), maxQueuedJobs)}
	if config.WholeRun != "" {
		if r.whole, err = createWholeRun(config.WholeRun, config.Header(config.FirstBot), config.Warn); err != nil {
			return nil, err
		}
	}
	go func() {
		for job := range r.jobs {
			job()
			r.queued.Done()
		}
	}()
	return r, nil
}

// AddPairs puts what a probe has fetched into the recording of the whole run.
func (r *Recorder) AddPairs(pairs []reconcile.Pair) {
	if r.whole != nil && len(pairs) > 0 {
		r.whole.add(recording.Record{Kind: recording.KindPairs, Pairs: pairs})
	}
}

// Discard removes files that Save wrote, once better ones stand for their incidents.
func (r *Recorder) Discard(paths ...string) {
	for _, path := range paths {
		r.queue(func() { r.store.discard(path) })
	}
}

func (r *Recorder) queue(job func()) {
	if r.store.dir == "" {
		return
	}
	r.queued.Add(1)
	select {
	case r.jobs <- job:
	default:
		r.queued.Done()
		r.config.Warn("a recording was not written: the disk could not keep up")
	}
}

// Close waits until all is written. An error means that the recording of the whole run is incomplete.
func (r *Recorder) Close() error {
	r.queued.Wait()
	close(r.jobs)
	if r.whole == nil {
		return nil
	}
	return r.whole.close()
}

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

// hideSecrets changes nothing that the record points at, since other bots and the run's reports share that.
func hideSecrets(record recording.Record) recording.Record {
	if event, ok := record.Message.(*protocol.Notification); ok {
		record.Message = &protocol.Notification{Category: event.Category, MessageID: secret.Hide(event.MessageID)}
	}
	if record.Frame != nil {
		record.Frame = new(*record.Frame)
		record.Frame.Data = secret.Blank(record.Frame.Data, record.Frame.Tag)
	}
	record.Reason, record.Incident = secret.Hide(record.Reason), hideInIncident(record.Incident)
	return record
}

func hideInIncident(incident *reconcile.Incident) *reconcile.Incident {
	if incident == nil {
		return nil
	}
	hidden := *incident
	hidden.Detail, hidden.Hint = secret.Hide(incident.Detail), secret.Hide(incident.Hint)
	return &hidden
}
