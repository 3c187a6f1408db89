package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"example.com/trainbot/internal/bots/scenario"
)

// Variables is the settings with which a scenario is read.
type Variables struct {
	Var []string `is:"pairs" needs:"scenario" help:"set a scenario's variable: [NAME=VALUE]"`

	// Bundled, if set, holds the scenarios that a bare name may stand for.
	Bundled fs.FS
}

// LoadScenario takes a file or, where there is none of that name, a bundled scenario.
func (s *Variables) LoadScenario(files fs.FS, name string) (*scenario.Scenario, error) {
	vars := map[string]string{}
	for i, text := range s.Var {
		key, value, found := strings.Cut(text, "=")
		if !found {
			return nil, fmt.Errorf("--var number %d is not NAME=VALUE", i+1)
		}
		vars[strings.TrimSpace(key)] = value
	}
	loaded, err := scenario.Load(files, name, vars)
	if s.Bundled == nil || isInside(err) || !errors.Is(err, fs.ErrNotExist) {
		return loaded, err
	}
	loaded, err = scenario.Load(s.Bundled, strings.ToLower(name)+".yaml", vars)
	if err != nil && !isInside(err) {
		return nil, fmt.Errorf("there is no file %s, and no bundled scenario of that name; those are %s",
			name, strings.Join(ScenarioNames(s.Bundled), ", "))
	}
	return loaded, err
}

// isInside is true of a mistake in a scenario that was found.
func isInside(err error) bool {
	_, located := errors.AsType[*scenario.Error](err)
	return located
}

// ScenarioNames lists the bundled scenarios.
func ScenarioNames(bundled fs.FS) (names []string) {
	files, _ := fs.Glob(bundled, "*.yaml") // the pattern is a constant
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file, ".yaml"))
	}
	return names
}
