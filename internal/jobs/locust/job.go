package locust

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// Job is a test as the master describes it: flags of trainbot, with the files that they name.
type Job struct {
	// Host is the server's whole URL. Locust's own messages have only what may be shown of it.
	Host string `json:"host"`
	// Worker is this worker's index, which no other worker of the master has.
	Worker int `json:"-"`
	// BotNumber gives each of this worker's bots a number that no other bot of the test has at that time.
	BotNumber func(index int) int `json:"-"`

	// Flags holds the values by the flags' names.
	Flags  map[string][]string `json:"flags"`
	Files  Files               `json:"files"`
	Labels map[string]string   `json:"labels,omitempty"`
}

// spawn is the data of the message of that name.
type spawn struct {
	Timestamp float64        `json:"timestamp"`
	Users     map[string]int `json:"user_classes_count"`
	Options   struct {
		// Job counts the master's jobs from 1. A new host in the web UI makes a new job.
		Job int `json:"trainbot_job_number"`
	} `json:"parsed_options"`
}

func (s *spawn) count() (users int) {
	for _, n := range s.Users {
		users += max(0, min(n, 1<<24))
	}
	return users
}

// job reads the job that was granted.
func (s *spawn) job(granted string, key Key) (job Job, err error) {
	if s.Options.Job == 0 {
		return job, errors.New("the master does not run the locustfile of this version of trainbot; " +
			"make one with trainbot worker --locustfile")
	}
	content, err := key.Open(granted)
	if err != nil {
		return job, err
	}
	if err := json.Unmarshal(content, &job); err != nil {
		return job, fmt.Errorf("the master's job is unreadable: %w", err)
	}
	if job.Host == "" {
		return job, errors.New("the master has no host; start it with --host ws://HOST:PORT")
	}
	return job, nil
}

// Files holds a job's files, under the names that they have on the master. A job makes a worker read nothing else.
type Files map[string][]byte

// ErrNotSent is the error for a file that a job names and does not hold.
var ErrNotSent = fmt.Errorf("the master did not send this file (%w)", fs.ErrNotExist)

// Open implements fs.FS.
func (f Files) Open(name string) (fs.File, error) {
	content, found := f[name]
	if !found {
		return nil, &fs.PathError{Op: "open", Path: name, Err: ErrNotSent}
	}
	return file{bytes.NewReader(content)}, nil
}

type file struct{ *bytes.Reader }

func (file) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
func (file) Close() error               { return nil }
