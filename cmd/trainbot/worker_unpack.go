package main

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/jobs/locust"
)

// unpack lays a job over this worker's own flags. It returns the run, and the flags that it came from. The job's
// files are on disk only while the flags are read, in the system's temporary folder or else under spare.
func (f *jobFlags) unpack(job locust.Job, spare string) (engine.Spec, map[string]any, error) {
	merged, disk := newJobFlags(), &jobFolder{files: job.Files, spare: spare}
	defer disk.remove()
	if err := merged.set(f.flags, job.Flags, disk); err != nil {
		return engine.Spec{}, nil, err
	}
	inEffect := config.InEffect(merged.flags)
	for name, texts := range job.Flags {
		if flag := merged.flags.Lookup(name); config.IsPath(flag) && !config.IsList(flag) && len(texts) > 0 {
			inEffect[name] = texts[len(texts)-1]
		}
	}
	// A scenario's includes may name any path, so the master's scenario is read from the job alone.
	activity := &merged.load.activity
	name, vars := activity.scenario, activity.vars
	if job.Flags["scenario"] != nil {
		activity.scenario, activity.vars = "", nil
	}
	merged.load.bot.network.botNumber = job.BotNumber
	spec, err := merged.spec(job.Host)
	if err != nil {
		return spec, nil, errors.New(strings.NewReplacer(disk.names...).Replace(err.Error()))
	}
	if job.Flags["scenario"] != nil {
		if spec.Scenario, err = jobScenario(job.Files, name, vars); err != nil {
			return spec, nil, err
		}
		if !merged.flags.Changed("seed") {
			spec.Bot.Seed = spec.Scenario.Seed
		}
	}
	if sent := job.Flags["train-data"]; len(sent) > 0 && spec.Scenario != nil {
		spec.MasterFolder = ""
		if err := spec.Scenario.UseMod(job.Files, path.Dir(sent[len(sent)-1])); err != nil {
			return spec, nil, err
		}
	}
	spec.Bot.Name = fmt.Sprintf("%s-w%d", spec.Bot.Name, job.Worker)
	spec.Bot.Seed += uint64(job.Worker) << 32 // or every worker's bots would make the same choices
	return spec, inEffect, nil
}

// set gives each flag the worker's value and then the master's, which replaces it, or adds to it in a list.
func (f *jobFlags) set(own *pflag.FlagSet, masters map[string][]string, disk *jobFolder) (err error) {
	own.VisitAll(func(flag *pflag.Flag) {
		for _, text := range config.Texts(flag) {
			if flag.Changed {
				err = errors.Join(err, f.flags.Set(flag.Name, text))
			}
		}
	})
	for name, texts := range masters {
		flag := f.flags.Lookup(name)
		if flag == nil {
			return fmt.Errorf("this worker has no flag --%s; run the same version of trainbot on the master and its workers", name)
		}
		for _, text := range texts {
			if config.IsPath(flag) && name != "scenario" && text != "" {
				if text, err = disk.write(text); err != nil {
					return fmt.Errorf("the master's --%s: %w", name, err)
				}
			}
			if err := f.flags.Set(name, text); err != nil {
				return err
			}
		}
	}
	return err
}

func jobScenario(files locust.Files, name string, varTexts []string) (*scenario.Scenario, error) {
	vars, err := parseVars(varTexts)
	if err != nil {
		return nil, err
	}
	if _, sent := files[name]; sent {
		return scenario.Load(files, name, vars)
	}
	return loadBundled(name, vars)
}

// jobFolder puts a job's files on disk, where only this user can read them.
type jobFolder struct {
	files      locust.Files
	spare, dir string
	// names holds each path on disk, followed by the master's name for it.
	names []string
}

// write returns where the file or folder of that name is now.
func (d *jobFolder) write(name string) (path string, err error) {
	if d.dir == "" {
		if d.dir, err = os.MkdirTemp("", "trainbot-job-"); err != nil && os.MkdirAll(d.spare, 0o755) == nil {
			d.dir, err = os.MkdirTemp(d.spare, ".job-") // a bare container has no temporary folder
		}
		if err != nil {
			return "", err
		}
	}
	path = filepath.Join(d.dir, strconv.Itoa(len(d.names))+"-"+filepath.Base(filepath.FromSlash("/"+name)))
	d.names, err = append(d.names, path, name), fmt.Errorf("%s: %w", name, locust.ErrNotSent)
	for sent, content := range d.files {
		inside, isInside := strings.CutPrefix(sent, name+"/")
		if sent == name {
			return path, os.WriteFile(path, content, 0o600)
		} else if isInside && filepath.IsLocal(inside) {
			if err = userfile.Write(filepath.Join(path, inside), content); err != nil {
				break
			}
		}
	}
	return path, err
}

func (d *jobFolder) remove() {
	if d.dir != "" {
		_ = os.RemoveAll(d.dir)
	}
}
