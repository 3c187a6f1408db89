package locust

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
)

// maxJobBytes keeps a job, whose files grow by a third in JSON, within one message.
const maxJobBytes = 32 << 20

// Side is the share of a job's settings that a master or a worker was given.
type Side struct {
	// Flags include those of settings.Job.
	Flags *config.Flags
	// Bundled holds the bundled scenarios.
	Bundled fs.FS
}

// settings returns a fresh copy of this side's share.
func (s Side) settings() (*settings.Job, *config.Flags) {
	job := &settings.Job{Variables: settings.Variables{Bundled: s.Bundled}}
	flags := config.Bind(job)
	for _, f := range flags.All {
		if own := s.Flags.Lookup(f.Name); own.Changed {
			for _, text := range config.Texts(own) {
				_ = flags.Set(f.Name, text) // it has been parsed once already
			}
		}
	}
	return job, flags
}

// Check finds what is wrong with this side's share, before the other's is known.
func (s Side) Check() error {
	job, _ := s.settings()
	return job.CheckAlone()
}

// Pack checks a master's settings, and gathers them with the files that reading them opened.
func (s Side) Pack() (job Job, err error) {
	given, flags := s.settings()
	if given.TrainData, err = settings.FindTrainData(given.TrainData); err != nil { // a mod's folder holds far more
		return job, fmt.Errorf("--train-data: %w", err)
	}
	job = Job{Flags: map[string][]string{}, Files: Files{}}
	opened := openedFiles{}
	for _, f := range flags.All {
		if f.Changed {
			job.Flags[f.Name], flags.Elsewhere[f.Name] = config.Texts(f), opened
		}
		if f.Changed && config.IsPath(f) {
			job.Flags[f.Name] = []string{filepath.ToSlash(f.Value.String())}
		}
	}
	if err := given.CheckAlone(); err != nil {
		return job, err
	}
	size := 0
	for path := range opened {
		content, err := userfile.ReadFile(userfile.Disk{}, path, maxJobBytes)
		if err != nil {
			return job, err
		}
		job.Files[filepath.ToSlash(path)] = content
		size += len(content)
		if size > maxJobBytes {
			return job, fmt.Errorf("the files for the workers are larger than the limit of %d bytes; "+
				"put the largest on each worker, and name it there", maxJobBytes)
		}
	}
	return job, nil
}

// openedFiles is the disk. It notes what a reader opens, so that the reader alone says which files it needs.
type openedFiles map[string]bool

func (o openedFiles) Open(name string) (fs.File, error) {
	file, err := userfile.Disk{}.Open(name)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && !info.IsDir() {
		o[name] = true
	}
	return file, nil
}

// Unpack lays a job over a worker's own settings: a value replaces the worker's, or is added to it in a list. It
// returns the run, and the settings that it came from. The master's paths lead only to the job's files.
func (s Side) Unpack(job Job) (engine.Spec, map[string]any, error) {
	merged, flags := s.settings()
	sent := job.Files.open()
	for name, texts := range job.Flags {
		if flags.Lookup(name) == nil {
			return engine.Spec{}, nil, fmt.Errorf("this worker has no flag --%s; "+
				"run the same version of trainbot on the master and its workers", name)
		}
		flags.Elsewhere[name] = sent
		for _, text := range texts {
			if err := flags.Set(name, text); err != nil {
				return engine.Spec{}, nil, err
			}
		}
	}
	merged.BotNumber = job.BotNumber
	spec, err := merged.Spec(engine.Target{URL: job.Host})
	spec.Bot.Name = fmt.Sprintf("%s-w%d", spec.Bot.Name, job.Worker)
	spec.Bot.Seed += uint64(job.Worker) << 32 // or every worker's bots would make the same choices
	return spec, flags.InEffect(), cmp.Or(flags.Check(), err)
}

var queryKey = regexp.MustCompile(`^\w+$`)

// isHarmless reports whether a host has no login and no fragment, and only placeholders in its query.
func isHarmless(host string) bool {
	_, query, _ := strings.Cut(host, "?")
	for _, pair := range strings.FieldsFunc(query, func(r rune) bool { return r == '&' }) {
		if key, value, _ := strings.Cut(pair, "="); !queryKey.MatchString(key) || !secret.IsPlaceholder(value) {
			return false
		}
	}
	return !strings.ContainsAny(host, "@#")
}

// ShownHost is what Locust itself may know of the host.
func (j Job) ShownHost() string {
	if isHarmless(j.Host) {
		return j.Host
	}
	if u, err := url.Parse(j.Host); err == nil && u.Host != "" {
		return secret.ShowURL(u)
	}
	return secret.Mask
}

// Seal returns the job as it crosses Locust's wire. Without a key it refuses one that may hold a secret.
func (j Job) Seal(key Key) (string, error) {
	if parts := j.secretParts(); key == "" && len(parts) > 0 {
		return "", fmt.Errorf("anyone who reaches the master's port could read %s; "+
			"give the master and its workers the same random %s, which seals the job",
			strings.Join(parts, ", "), KeyVariable)
	}
	content, err := json.Marshal(j)
	if err != nil {
		return "", err
	}
	return key.Seal(content)
}

// secretParts names what a job has that is not known to be harmless.
func (j Job) secretParts() (parts []string) {
	for _, f := range jobFlags() {
		texts, isFreeText := j.Flags[f.Name], strings.HasPrefix(f.Value.Type(), "string")
		switch {
		case f.Name == "scenario" && slices.ContainsFunc(texts, j.holdsASecret):
			parts = append(parts, "the vars in the --scenario file")
		case texts == nil, !isFreeText, config.Is(f, config.Public):
		case config.Is(f, config.Pairs) && !slices.ContainsFunc(texts, isHiddenPair):
		default:
			parts = append(parts, "--"+f.Name)
		}
	}
	if !isHarmless(j.Host) {
		parts = append(parts, "the login or query in --host")
	}
	slices.Sort(parts)
	return parts
}

func jobFlags() []*pflag.Flag { return config.Bind(new(settings.Job)).All }

// holdsASecret looks in one of the job's files. Reading a scenario has put its hidden vars on the list.
func (j Job) holdsASecret(name string) bool {
	content, _ := fs.ReadFile(j.Files.open(), name) // a bundled scenario is not among them
	return secret.Hide(string(content)) != string(content)
}

func isHiddenPair(pair string) bool {
	_, value, _ := strings.Cut(pair, "=")
	return !secret.IsHarmless(value)
}
