package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/behave/script"
	"example.com/trainbot/internal/safe"
	"example.com/trainbot/scenarios"
)

func addVars(cmd *cobra.Command, vars *[]string) {
	cmd.Flags().StringArrayVar(vars, "var", nil, "set a scenario's variable: `NAME=VALUE` (repeatable)")
}

func parseVars(texts []string) (map[string]string, error) {
	vars := map[string]string{}
	for _, text := range texts {
		name, value, found := strings.Cut(text, "=")
		if !found {
			return nil, fmt.Errorf("--var %q is not NAME=VALUE", text)
		}
		vars[strings.TrimSpace(name)] = value
	}
	return vars, nil
}

func bundledNames() (names []string) {
	files, _ := fs.Glob(scenarios.Bundled(), "*.yaml") // the pattern is a constant
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file, ".yaml"))
	}
	return names
}

// loadScenario takes a file or, where there is none of that name, a bundled scenario.
func loadScenario(name string, varTexts []string) (*script.Scenario, error) {
	vars, err := parseVars(varTexts)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return script.Load(safe.Disk{}, name, vars)
	}
	return loadBundled(name, vars)
}

func loadBundled(name string, vars map[string]string) (*script.Scenario, error) {
	scenario, err := script.Load(scenarios.Bundled(), strings.ToLower(name)+".yaml", vars)
	if _, located := errors.AsType[*script.Error](err); err != nil && !located {
		return nil, fmt.Errorf("there is no file %s, and no bundled scenario of that name; those are %s", name, strings.Join(bundledNames(), ", "))
	}
	return scenario, err
}

// scenarioFiles replaces each folder with the scenarios under it, and leaves out the step lists that they include.
func scenarioFiles(args []string) (names []string, err error) {
	for _, arg := range args {
		if info, err := os.Stat(arg); err != nil || !info.IsDir() {
			names = append(names, arg)
			continue
		}
		before := len(names)
		err := filepath.WalkDir(arg+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			extension := strings.ToLower(filepath.Ext(path))
			if err == nil && !entry.IsDir() && (extension == ".yaml" || extension == ".yml") &&
				!strings.HasPrefix(entry.Name(), ".") && !script.IsStepList(safe.Disk{}, path) {
				names = append(names, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(names) == before {
			return nil, fmt.Errorf("the folder %s has no scenario (.yaml or .yml)", arg)
		}
	}
	return names, nil
}
