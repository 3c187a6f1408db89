package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// Check holds the settings that were given to their tags least, most, needs and rivals.
func (flags *Flags) Check() (err error) {
	for _, f := range flags.All {
		if flags.Given(f.Name) {
			err = cmp.Or(err, checkRange(f), flags.checkCompany(f))
		}
	}
	return err
}

func checkRange(f *pflag.Flag) error {
	least, most, value := Tag(f, "least"), Tag(f, "most"), size(f.Value.String())
	within := value >= size(least) && (most == "" || value <= size(most))
	switch {
	case least == "" || within:
		return nil
	case most == "":
		return fmt.Errorf("--%s must be at least %s", f.Name, least)
	}
	return fmt.Errorf("--%s must be from %s to %s", f.Name, least, most)
}

// size reads a time or a number.
func size(text string) float64 {
	if d, err := time.ParseDuration(text); err == nil {
		return d.Seconds()
	}
	number, _ := strconv.ParseFloat(text, 64) // only those have a range
	return number
}

func (flags *Flags) checkCompany(f *pflag.Flag) error {
	for _, other := range flags.All {
		switch {
		case Tag(f, "needs") == other.Name && flags.isOn(f) && !flags.isOn(other):
			return fmt.Errorf("--%s goes with --%s", f.Name, other.Name)
		case hasRival(f, other) && flags.isOn(f) && flags.isOn(other):
			return fmt.Errorf("--%s cannot go with --%s", f.Name, other.Name)
		}
	}
	return nil
}

func hasRival(f, other *pflag.Flag) bool {
	return slices.Contains(strings.Fields(Tag(f, "rivals")), other.Name)
}

// isOn is false of a setting that was not given, or only to switch it off.
func (flags *Flags) isOn(f *pflag.Flag) bool {
	text := strings.Join(Texts(f), "")
	return flags.Given(f.Name) && text != "" && text != "false"
}
