// Package settings is what a user can ask of a run, as typed values that turn into an engine.Spec.
//
// A setting is one tagged field, as package config describes. Its flag, key, variable and schema, its place in a
// summary and in a Locust job, and the protection of its files and secrets all follow from the tags. A command takes
// a group of settings by embedding its struct.
package settings

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/base/yamlfile"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const maxTrainDataBytes = 16 << 20

// ServerFacts is what a server's stream does not tell.
type ServerFacts struct {
	config.Source
	_ config.Heading `help:"Checking"`

	TrainData string   `is:"input public" help:"the server's train.json, or the mod folder that holds it ([FILE])"`
	SkipEvent []string `is:"public" help:"step over an unknown event that takes an id: [TAG:TICKKEY:SEQKEY]"`
}

// Facts is what ServerFacts come to.
type Facts struct {
	Data *sim.TrainData
	// Folder holds the train data, and the rest of the master data if there is any.
	Folder string
	Skips  []protocol.SkipRule
}

// Facts reads the train data.
func (s *ServerFacts) Facts() (facts Facts, err error) {
	facts.Skips, err = ParseEach("--skip-event", s.SkipEvent, protocol.ParseSkipRule)
	if err != nil || s.TrainData == "" {
		return facts, err
	}
	if facts.Data, facts.Folder, err = loadTrainData(s.Files("train-data"), s.TrainData); err != nil {
		return facts, fmt.Errorf("--train-data: %w", err)
	}
	return facts, nil
}

// Checks say how a stream is checked, live or in a replay.
type Checks struct {
	ServerFacts
	_ config.Heading `help:"Checking"`

	Verify    string `of:"hash|order" help:"what to check: order checks the sequence only and simulates nothing"`
	GapWindow uint32 `default:"20" least:"1" help:"how many [ticks] an id may be late before it is a gap"`
}

// OrderOnly reports whether nothing is simulated.
func (s *Checks) OrderOnly() bool { return s.Verify == "order" }

// Facts refuses train data that could not be simulated.
func (s *Checks) Facts() (Facts, error) {
	facts, err := s.ServerFacts.Facts()
	if unmodelled := facts.Data.Unmodelled(); unmodelled != nil && !s.OrderOnly() {
		return facts, fmt.Errorf("--train-data: %w", unmodelled)
	}
	return facts, err
}

// ParseEach parses the values of a repeatable flag.
func ParseEach[T any](flag string, texts []string, parse func(string) (T, error)) (all []T, err error) {
	for _, text := range texts {
		one, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		all = append(all, one)
	}
	return all, nil
}

func loadTrainData(files fs.FS, path string) (data *sim.TrainData, folder string, err error) {
	if _, onDisk := files.(userfile.Disk); onDisk {
		if path, err = FindTrainData(path); err != nil {
			return nil, "", err
		}
	}
	content, err := userfile.ReadFile(files, path, maxTrainDataBytes)
	if err != nil {
		return nil, "", err
	}
	data, err = sim.ParseTrainData(content)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	return data, filepath.Dir(path), nil
}

// FindTrainData takes the file itself, a master folder, a mod, the mods folder, or the folder above that.
func FindTrainData(path string) (string, error) {
	if info, _ := os.Stat(path); info == nil || !info.IsDir() {
		return path, nil
	}
	for _, inside := range []string{"", "master/", "*/master/", "mods/*/master/"} {
		found, _ := fs.Glob(os.DirFS(path), inside+"train.json") // the patterns are constants
		if len(found) == 1 {
			return filepath.Join(path, found[0]), nil
		} else if len(found) > 1 {
			return "", fmt.Errorf("%s has several mods with train data (%s); name the one that the server loads",
				path, strings.Join(found, ", "))
		}
	}
	return "", fmt.Errorf("no train.json under %s; the game keeps it at mods/<mod>/master/train.json", path)
}

// KnownBugs are those that a team has filed, and looks past.
type KnownBugs struct {
	_ config.Heading `help:"Checking"`

	Known []string `is:"public" help:"list a filed bug apart and do not fail on it, by the [RULE] in its report"`
}

// KnownRules refuses a rule that no cause can have.
func (s *KnownBugs) KnownRules() (result.KnownRules, error) {
	return ParseEach("--known", s.Known, parseRule)
}

func parseRule(text string) (string, error) {
	rule := strings.Trim(text, " /")
	// Only the game's rules are a fixed list. The others are built from what a run finds.
	given, choices := rule, cause.GameRules
	if kind, _, _ := strings.Cut(rule, "/"); kind != "game" || rule == kind {
		given, choices = kind, []string{"game"}
		for _, kind := range cause.Kinds {
			if kind != cause.Unknown {
				choices = append(choices, string(kind))
			}
		}
	}
	if slices.Contains(choices, given) {
		return rule, nil
	}
	return "", fmt.Errorf("no rule starts with %q; %s", given, yamlfile.Suggest(given, choices))
}
