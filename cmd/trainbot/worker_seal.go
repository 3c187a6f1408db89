package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/jobs/locust"
)

// jobHostVariable is how the locustfile passes the host, which other users could read in a command line.
const jobHostVariable = "TRAINBOT_JOB_HOST"

// packedJob is what the locustfile gets. It hands Job to the workers as it is.
type packedJob struct {
	Job       string `json:"job"`
	ShownHost string `json:"shown_host"`
}

// printJob gives the locustfile its job, sealed if there is a key.
func (a *app) printJob(flags *jobFlags) error {
	host, given := os.LookupEnv(jobHostVariable)
	if !given {
		return errors.New("this locustfile is from another version; make one with trainbot worker --locustfile")
	}
	job, err := flags.pack()
	if err != nil {
		return err
	}
	job.Host, job.Labels = strings.TrimSpace(host), a.config.labels
	key := locust.KeyFromEnvironment()
	if parts := secretParts(job); key == "" && len(parts) > 0 {
		return fmt.Errorf("anyone who reaches the master's port could read %s; "+
			"give the master and its workers the same random %s, which seals the job",
			strings.Join(parts, ", "), locust.KeyVariable)
	}
	content, err := json.Marshal(job)
	if err != nil {
		return err
	}
	sealed, err := key.Seal(content)
	if err != nil {
		return err
	}
	return json.NewEncoder(a.stdout).Encode(packedJob{Job: sealed, ShownHost: shownHost(job.Host)})
}

func shownHost(host string) string {
	if harmlessHost.MatchString(host) {
		return host
	}
	if u, err := url.Parse(host); err == nil && u.Host != "" {
		return secret.ShowURL(u)
	}
	return secret.Mask
}

// harmlessHost has no login and no fragment, and only placeholders in its query.
var harmlessHost = regexp.MustCompile(`^[^@?#]*(\?(\w+=\{[\pL_][\pL\pN _.-]{0,31}\}(&|$))*)?$`)

// harmlessTexts are the flags whose free text and files are for all to read. A new one needs a key until it is listed.
var harmlessTexts = []string{"name-prefix", "net", "rail-tool", "scenario", "skip-event", "threshold", "train-data"}

// harmlessTypes are pflag's names for the values that cannot hold a text.
var harmlessTypes = []string{"bool", "duration", "durationSlice", "float64", "int", "uint32", "uint64"}

// secretParts names what a job has that is not known to be harmless.
func secretParts(job locust.Job) (parts []string) {
	if !harmlessHost.MatchString(job.Host) {
		parts = append(parts, "the login or query in --host")
	}
	flags := newJobFlags().flags
	for _, name := range slices.Sorted(maps.Keys(job.Flags)) {
		value := flags.Lookup(name).Value
		_, isChoice := value.(choice)
		switch {
		case name == "scenario" && holdsASecret(job, name):
			parts = append(parts, "the vars in the --scenario file")
		case isChoice, slices.Contains(harmlessTypes, value.Type()), slices.Contains(harmlessTexts, name):
		case name == "var" && !slices.ContainsFunc(job.Flags[name], isHiddenVar):
		default:
			parts = append(parts, "--"+name)
		}
	}
	return parts
}

// holdsASecret looks in the file that a flag names. Reading a scenario has put its hidden vars on the list.
func holdsASecret(job locust.Job, flag string) bool {
	return slices.ContainsFunc(job.Flags[flag], func(name string) bool {
		content := string(job.Files[name])
		return secret.Hide(content) != content
	})
}

func isHiddenVar(pair string) bool {
	_, value, _ := strings.Cut(pair, "=")
	return !secret.IsHarmless(value)
}
