package locust

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
)

// Job is a test as the master describes it: flags of trainbot, with the files that they name.
type Job struct {
	Host string `json:"-"`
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
	Host      string         `json:"host"`
	Options   struct {
		// Grants is set by a master that hands out its job and the bots' numbers on request.
		Grants bool `json:"trainbot_grants"`
		// Job is what the first release's locustfile sends instead.
		Job string `json:"trainbot_job"`
	} `json:"parsed_options"`
}

func (s *spawn) count() (users int) {
	for _, n := range s.Users {
		users += max(0, min(n, 1<<24))
	}
	return users
}

// job reads the job that was granted, or else the one in the spawn message.
func (s *spawn) job(granted string) (job Job, err error) {
	switch {
	case s.Host == "":
		return job, errors.New("the master has no host; start it with --host ws://HOST:PORT")
	case s.Options.Grants:
		err = json.Unmarshal([]byte(granted), &job)
	case s.Options.Job != "":
		job, err = firstReleaseJob(s.Options.Job)
	default:
		return job, errors.New("the master does not run trainbot's locustfile, so a desync would not fail it; make one with trainbot worker --locustfile")
	}
	if job.Host = s.Host; err != nil {
		return job, fmt.Errorf("the master's job is unreadable: %w", err)
	}
	return job, nil
}

// firstReleaseJob keeps the locustfiles that users have saved working.
func firstReleaseJob(text string) (Job, error) {
	old := struct {
		Scenario, Verify string
		Files            Files
		Vars             map[string]string
		TrainData        []byte `json:"train_data"`
		Seed             *uint64
		Actions          bool
	}{}
	err := json.Unmarshal([]byte(text), &old)
	job := Job{Flags: map[string][]string{}, Files: Files{}}
	maps.Copy(job.Files, old.Files)
	add := func(given bool, flag, value string) {
		if given {
			job.Flags[flag] = append(job.Flags[flag], value)
		}
	}
	add(old.Scenario != "", "scenario", old.Scenario)
	add(old.Verify != "", "verify", old.Verify)
	add(old.Actions, "actions", "true")
	for _, name := range slices.Sorted(maps.Keys(old.Vars)) {
		add(old.Scenario != "", "var", name+"="+old.Vars[name])
	}
	if old.Seed != nil {
		add(true, "seed", strconv.FormatUint(*old.Seed, 10))
	}
	if add(old.TrainData != nil, "train-data", "train.json"); old.TrainData != nil {
		job.Files["train.json"] = old.TrainData
	}
	return job, err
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
