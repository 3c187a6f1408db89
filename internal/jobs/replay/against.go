package replay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/states"
	"example.com/trainbot/recording"
)

// Against adds to the result of some inputs how the states file at a path compares with them. Each line is compared
// with the first input that has its tick.
func Against(path string, inputs []playback.Input, options playback.Options, total *result.Result) error {
	if total.OrderOnly {
		return errors.New("there is no world to compare with, since only order is checked")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	comparison, err := states.New(filepath.Base(path), file)
	follow := func(source recording.Source) error { return comparison.Follow(source, options.ForReplay()) }
	for _, input := range inputs {
		if input.IsPipe() {
			return fmt.Errorf("%s is a pipe, which cannot be read a second time", input.Path)
		}
		if err == nil {
			err = input.Read(options.Skips, follow)
		}
	}
	if err == nil {
		err = comparison.AddTo(total)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
