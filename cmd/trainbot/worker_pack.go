package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/jobs/locust"
)

// maxJobBytes keeps a job, whose files grow by a third in JSON, within one message.
const maxJobBytes = 32 << 20

// pack checks the flags that were given, and gathers them with their files.
func (f *jobFlags) pack() (locust.Job, error) {
	job := locust.Job{Flags: map[string][]string{}, Files: locust.Files{}}
	spec, err := f.check()
	if err != nil {
		return job, err
	}
	var paths []string
	f.flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		for _, text := range config.Texts(flag) {
			if config.IsPath(flag) && text != "" {
				found, findErr := filesOf(flag.Name, &text, spec.Scenario)
				paths, err = append(paths, found...), errors.Join(err, findErr)
				text = filepath.ToSlash(text)
			}
			job.Flags[flag.Name] = append(job.Flags[flag.Name], text)
		}
	})
	if spec.Scenario != nil && spec.MasterFolder != "" {
		mod := new(openedFiles)
		err = errors.Join(err, spec.Scenario.UseMod(mod, filepath.ToSlash(spec.MasterFolder)))
		paths = append(paths, mod.paths...)
	}
	size := 0
	for i := 0; i < len(paths) && err == nil; i++ {
		name := filepath.ToSlash(paths[i])
		job.Files[name], err = userfile.ReadFile(userfile.Disk{}, paths[i], maxJobBytes)
		if size += len(job.Files[name]); size > maxJobBytes {
			err = fmt.Errorf("the files for the workers are larger than the limit of %d bytes; put the largest on each worker, and name it there", maxJobBytes)
		}
	}
	return job, err
}

// openedFiles is the disk. It notes what a reader opens, so that the reader alone says which files it needs.
type openedFiles struct{ paths []string }

func (o *openedFiles) Open(name string) (fs.File, error) {
	file, err := userfile.Disk{}.Open(name)
	if err == nil {
		o.paths = append(o.paths, name)
	}
	return file, err
}

// filesOf lists the files that a flag's path stands for, and may make the path more exact.
func filesOf(flag string, path *string, scenario *scenario.Scenario) (files []string, err error) {
	info, err := os.Stat(*path)
	switch {
	case flag == "scenario":
		if info != nil { // or else it is a bundled one
			files = scenario.Files
		}
		return files, nil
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
