package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const maxTrainDataBytes = 16 << 20

// checkFlags say how a stream is checked, live or in a replay.
type checkFlags struct {
	trainData, verify string
	gapWindow         uint32
	skipEvents        []string
}

func (f *checkFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.addServerFacts(flags)
	choiceFlag(cmd, &f.verify, "verify", "what to check: order checks the sequence only and simulates nothing", "hash", "order")
	flags.Uint32Var(&f.gapWindow, "gap-window", reconcile.DefaultGapWindow, "how many `ticks` an id may be late before it is a gap")
}

// addServerFacts adds the flags for what a server's stream does not tell.
func (f *checkFlags) addServerFacts(flags *pflag.FlagSet) {
	flags.StringVar(&f.trainData, "train-data", "", "the server's train.json, or the mod folder that holds it (`FILE`)")
	flags.StringArrayVar(&f.skipEvents, "skip-event", nil, "step over an unknown event that takes an id: `TAG:TICKKEY:SEQKEY` (repeatable)")
}

// checking is what checkFlags come to.
type checking struct {
	data *sim.TrainData
	// folder holds the train data, and the rest of the master data if there is any.
	folder    string
	orderOnly bool
	skips     []protocol.SkipRule
}

func (f *checkFlags) read() (c checking, err error) {
	if f.gapWindow == 0 {
		return c, errors.New("--gap-window must be at least 1")
	}
	if c.skips, err = parseEach("--skip-event", f.skipEvents, protocol.ParseSkipRule); err != nil {
		return c, err
	}
	if c.orderOnly = f.verify == "order"; f.trainData != "" {
		if c.data, c.folder, err = loadTrainData(f.trainData); err != nil {
			return c, fmt.Errorf("--train-data: %w", err)
		}
	}
	return c, nil
}

func parseEach[T any](flag string, texts []string, parse func(string) (T, error)) (all []T, err error) {
	for _, text := range texts {
		one, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		all = append(all, one)
	}
	return all, nil
}

func loadTrainData(path string) (data *sim.TrainData, folder string, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if path, err = findTrainData(path); err != nil {
			return nil, "", err
		}
	}
	content, err := userfile.ReadFile(userfile.Disk{}, path, maxTrainDataBytes)
	if err != nil {
		return nil, "", err
	}
	data, err = sim.ParseTrainData(content)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	return data, filepath.Dir(path), nil
}

// findTrainData takes a master folder, a mod, the mods folder, or the folder above that.
func findTrainData(dir string) (string, error) {
	for _, pattern := range []string{"train.json", "master/train.json", "*/master/train.json", "mods/*/master/train.json"} {
		found, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are constants
		if len(found) == 1 {
			return filepath.Join(dir, found[0]), nil
		} else if len(found) > 1 {
			return "", fmt.Errorf("%s has several mods with train data (%s); name the one that the server loads", dir, strings.Join(found, ", "))
		}
	}
	return "", fmt.Errorf("no train.json under %s; the game keeps it at mods/<mod>/master/train.json", dir)
}

// choice is a flag with a fixed set of values.
type choice struct {
	value   *string
	choices []string
}

var _ pflag.Value = choice{}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.choices, "|") }

func (c choice) Set(text string) error {
	if *c.value = strings.ToLower(text); !slices.Contains(c.choices, *c.value) {
		return fmt.Errorf("use one of %s", strings.Join(c.choices, ", "))
	}
	return nil
}

// choiceFlag adds a flag whose default is its first choice.
func choiceFlag(cmd *cobra.Command, value *string, name, usage string, choices ...string) {
	*value = choices[0]
	cmd.Flags().Var(choice{value, choices}, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}
