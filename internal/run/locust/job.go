package locust

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// Job is a test as the master describes it.
type Job struct {
	Host string `json:"-"`
	// Worker is this worker's index, which no other worker of the master has.
	Worker int `json:"-"`

	// Scenario is a name in Files or, if it is not there, that of a bundled scenario.
	Scenario  string            `json:"scenario"`
	Files     Files             `json:"files"`
	Vars      map[string]string `json:"vars"`
	TrainData []byte            `json:"train_data"`
	Seed      *uint64           `json:"seed"`
	Verify    string            `json:"verify"`
	Actions   bool              `json:"actions"`
}

// spawn is the data of the message of that name.
type spawn struct {
	Timestamp float64        `json:"timestamp"`
	Users     map[string]int `json:"user_classes_count"`
	Host      string         `json:"host"`
	Options   struct {
		Job string `json:"trainbot_job"`
	} `json:"parsed_options"`
}

func (s *spawn) count() (users int) {
	for _, n := range s.Users {
		users += max(0, min(n, 1<<24))
	}
	return users
}

func (s *spawn) job(worker int) (Job, error) {
	job := Job{Host: s.Host, Worker: worker}
	switch {
	case s.Host == "":
		return job, errors.New("the master has no host; start it with --host ws://HOST:PORT")
	case s.Options.Job == "":
		return job, errors.New("the master does not run trainbot's locustfile, so a desync would not fail it; make one with trainbot worker --locustfile")
	}
	if err := json.Unmarshal([]byte(s.Options.Job), &job); err != nil {
		return job, fmt.Errorf("the master's job is unreadable: %w", err)
	}
	return job, nil
}

// Files is a scenario and its includes, under the names that they have on the master. A worker reads nothing else.
type Files map[string][]byte

// Open implements fs.FS.
func (f Files) Open(name string) (fs.File, error) {
	content, found := f[name]
	if !found {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.New("the master did not send this file")}
	}
	return file{bytes.NewReader(content)}, nil
}

type file struct{ *bytes.Reader }

func (file) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
func (file) Close() error               { return nil }
