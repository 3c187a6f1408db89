package main

import (
	"cmp"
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

// scenarioFiles replaces each folder with the scenarios under it. It also says why it passed over each thing there
// that may have been meant as one.
func scenarioFiles(args []string) (names []string, passedOver map[string]string, err error) {
	passedOver = map[string]string{}
	for _, arg := range args {
		found := []string{arg}
		if info, _ := os.Stat(arg); info != nil && info.IsDir() {
			found, err = readFolder(arg, passedOver)
		}
		if err != nil || len(found) == 0 {
			return nil, nil, cmp.Or(err, fmt.Errorf("the folder %s has no scenario (.yaml or .yml)", arg))
		}
		names = append(names, found...)
	}
	return names, passedOver, nil
}

func readFolder(dir string, passedOver map[string]string) (names []string, err error) {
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
	return names, err
}

// notPlayed gives a warning for each thing that was passed over, and that is neither named nor included.
func notPlayed(passedOver map[string]string, args []string, specs []engine.Spec) (warnings []string) {
	used := map[string]bool{}
	for _, arg := range args {
		used[absolute(arg)] = true
	}
	for _, spec := range specs {
		for _, name := range spec.Scenario.Files {
			used[absolute(name)] = true
		}
	}
	for _, path := range slices.Sorted(maps.Keys(passedOver)) {
		if !used[absolute(path)] {
			warnings = append(warnings, fmt.Sprintf("%s was not played: %s", path, passedOver[path]))
		}
	}
	return warnings
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // it fails only without a working folder
	return cmp.Or(whole, path)
}
