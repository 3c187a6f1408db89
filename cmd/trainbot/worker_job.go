package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/behave/script"
	"example.com/trainbot/internal/run"
	"example.com/trainbot/internal/run/locust"
	"example.com/trainbot/internal/safe"
	"example.com/trainbot/internal/settings"
)

// maxJobBytes keeps a job, whose files grow by a third in JSON, within one message.
const maxJobBytes = 32 << 20

// locustsOwn are the flags of load whose work Locust does.
var locustsOwn = []string{"bots", "duration", "ticks", "spawn-rate", "stage", "abort-on-fail"}

// jobFlags are the flags of load that a Locust master can hand to its workers, so a new flag needs no code here.
type jobFlags struct {
	load  swarmFlags
	flags *pflag.FlagSet
}

func newJobFlags() *jobFlags {
	f, all := &jobFlags{load: swarmFlags{bots: 1}, flags: pflag.NewFlagSet("job", pflag.ContinueOnError)}, new(cobra.Command)
	f.load.add(all)
	f.flags.SortFlags = false
	all.Flags().VisitAll(func(flag *pflag.Flag) {
		if group := flag.Annotations[groupAnnotation]; !slices.Contains(group, groupServer) && !slices.Contains(group, groupOutput) && !slices.Contains(locustsOwn, flag.Name) {
			f.flags.AddFlag(flag)
		}
	})
	annotateSettings(f.flags)
	return f
}

// spec leaves the number of bots and the end of the run to Locust.
func (f *jobFlags) spec(url string) (run.Spec, error) {
	spec, err := f.load.spec(f.flags.Changed, url)
	spec.Shape = nil
	return spec, err
}

func masterOptions() (options []locust.Option) {
	for _, name := range []string{"config", "label"} {
		options = append(options, locust.Option{Name: name, Help: "as --" + name + " of trainbot worker"})
	}
	newJobFlags().flags.VisitAll(func(flag *pflag.Flag) {
		option := locust.Option{Name: flag.Name, Switch: flag.NoOptDefVal != ""}
		if c, is := flag.Value.(choice); is {
			option.Choices = c.choices
		}
		if _, option.Help = pflag.UnquoteUsage(flag); flag.Name != "local-ips" { // each machine has its own
			options = append(options, option)
		}
	})
	return options
}

// pack checks the flags that were given, and gathers them with their files.
func (f *jobFlags) pack() (locust.Job, error) {
	job := locust.Job{Flags: map[string][]string{}, Files: locust.Files{}}
	spec, err := f.spec("")
	if err != nil {
		return job, err
	}
	var paths []string
	f.flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		for _, text := range settings.Texts(flag) {
			if settings.IsPath(flag) && text != "" {
				found, findErr := filesOf(flag.Name, &text, spec.Scenario)
				paths, err = append(paths, found...), errors.Join(err, findErr)
				text = filepath.ToSlash(text)
			}
			job.Flags[flag.Name] = append(job.Flags[flag.Name], text)
		}
	})
	size := 0
	for i := 0; i < len(paths) && err == nil; i++ {
		name := filepath.ToSlash(paths[i])
		job.Files[name], err = safe.ReadFile(safe.Disk{}, paths[i], maxJobBytes)
		if size += len(job.Files[name]); size > maxJobBytes {
			err = fmt.Errorf("the files for the workers are larger than the limit of %d bytes; put the largest on each worker, and name it there", maxJobBytes)
		}
	}
	return job, err
}

// filesOf lists the files that a flag's path stands for, and may make the path more exact.
func filesOf(flag string, path *string, scenario *script.Scenario) (files []string, err error) {
	info, err := os.Stat(*path)
	switch {
	case flag == "scenario" && err != nil:
		return nil, nil // a bundled one
	case flag == "scenario":
		return scenario.Files, nil
	case err != nil || !info.IsDir():
		return []string{*path}, err
	case flag == "train-data": // a mod's folder holds far more
		*path, err = findTrainData(*path)
		return []string{*path}, err
	}
	*path = filepath.Clean(*path)
	err = fs.WalkDir(os.DirFS(*path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, *path+"/"+name)
		}
		return err
	})
	return files, err
}

// unpack lays a job over this worker's own flags. It returns the run, and the flags that it came from. The job's
// files are on disk only while the flags are read, in the system's temporary folder or else under spare.
func (f *jobFlags) unpack(job locust.Job, spare string) (run.Spec, map[string]any, error) {
	merged, disk := newJobFlags(), &jobFolder{files: job.Files, spare: spare}
	defer disk.remove()
	if err := merged.set(f.flags, job.Flags, disk); err != nil {
		return run.Spec{}, nil, err
	}
	inEffect := settings.InEffect(merged.flags)
	for name, texts := range job.Flags {
		if flag := merged.flags.Lookup(name); settings.IsPath(flag) && !settings.IsList(flag) && len(texts) > 0 {
			inEffect[name] = texts[len(texts)-1]
		}
	}
	// A scenario's includes may name any path, so the master's scenario is read from the job alone.
	activity := &merged.load.activity
	name, vars := activity.scenario, activity.vars
	if job.Flags["scenario"] != nil {
		activity.scenario, activity.vars = "", nil
	}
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
	spec.Bot.Name = fmt.Sprintf("%s-w%d", spec.Bot.Name, job.Worker)
	spec.Bot.Seed += uint64(job.Worker) << 32 // or every worker's bots would make the same choices
	return spec, inEffect, nil
}

// set gives each flag the worker's value and then the master's, which replaces it, or adds to it in a list.
func (f *jobFlags) set(own *pflag.FlagSet, masters map[string][]string, disk *jobFolder) (err error) {
	own.VisitAll(func(flag *pflag.Flag) {
		for _, text := range settings.Texts(flag) {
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
			if settings.IsPath(flag) && name != "scenario" && text != "" {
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

func jobScenario(files locust.Files, name string, varTexts []string) (*script.Scenario, error) {
	vars, err := parseVars(varTexts)
	if err != nil {
		return nil, err
	}
	if _, sent := files[name]; sent {
		return script.Load(files, name, vars)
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
			if err = safe.WriteFile(filepath.Join(path, inside), content); err != nil {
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
