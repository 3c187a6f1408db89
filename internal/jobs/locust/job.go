package locust

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"testing/fstest"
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

var errNotSent = fmt.Errorf("the master did not send this file (%w)", fs.ErrNotExist)

// sentFiles is a file system in memory, so that no secret reaches a worker's disk.
type sentFiles struct{ byKey fstest.MapFS }

func (f Files) open() sentFiles {
	files := sentFiles{fstest.MapFS{}}
	for name, content := range f {
		files.byKey[fileKey(name)] = &fstest.MapFile{Data: content}
	}
	return files
}

// fileKey makes a valid name for an fs.FS of any path, even one that is absolute or starts with "..".
func fileKey(name string) string {
	clean := path.Clean(filepath.ToSlash(name))
	if path.IsAbs(clean) {
		return path.Join("absolute", clean)
	}
	return path.Join("relative", strings.ReplaceAll(clean+"/", "../", "(up)/"))
}

func (f sentFiles) Open(name string) (fs.File, error) {
	file, err := f.byKey.Open(fileKey(name))
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errNotSent}
	}
	return file, nil
}
