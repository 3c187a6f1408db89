package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
)

// scenarioFiles replaces each folder with the scenarios under it, and leaves out the step lists that they include.
func scenarioFiles(args []string) (names []string, err error) {
	for _, arg := range args {
		if info, err := os.Stat(arg); err != nil || !info.IsDir() {
			names = append(names, arg)
			continue
		}
		found, _, err := readFolder(arg)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("the folder %s has no scenario (.yaml or .yml)", arg)
		}
		names = append(names, found...)
	}
	return names, nil
}

// readFolder returns the scenarios under a folder, and why it passed over each thing that may have been meant as one.
func readFolder(dir string) (names []string, passedOver map[string]string, err error) {
	passedOver = map[string]string{}
	err = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if below, _ := filepath.Rel(dir, path); err == nil && entry.IsDir() && userfile.IsEarlier(below) {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		extension := strings.ToLower(filepath.Ext(path))
		isYAML := extension == ".yaml" || extension == ".yml"
		switch target, err := os.Stat(path); {
		case err == nil && target.IsDir():
			passedOver[path] = "it is a link to a folder; name it to play it"
		case isYAML && scenario.IsStepList(userfile.Disk{}, path):
			passedOver[path] = "it is a list of steps, and no scenario includes it"
		case isYAML:
			names = append(names, path)
		case extension == ".json":
			if _, err := scenario.Load(userfile.Disk{}, path, nil); err == nil {
				passedOver[path] = "only .yaml and .yml files are taken from a folder; name it to play it"
			}
		}
		return nil
	})
	return names, passedOver, err
}

// notPlayed gives a warning for each thing in the named folders that has steps, and that no scenario will run.
func notPlayed(args []string, specs []engine.Spec) (warnings []string) {
	used := map[string]bool{}
	for _, arg := range args {
		used[absolute(arg)] = true
	}
	for _, spec := range specs {
		for _, name := range spec.Scenario.Files {
			used[absolute(name)] = true
		}
	}
	for _, arg := range args {
		_, passedOver, _ := readFolder(arg) // a file or a bundled name has nothing under it
		for _, path := range slices.Sorted(maps.Keys(passedOver)) {
			if !used[absolute(path)] {
				warnings = append(warnings, fmt.Sprintf("%s was not played: %s", path, passedOver[path]))
			}
		}
	}
	return warnings
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
