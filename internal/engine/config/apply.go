package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/pflag"
)

const (
	prefix   = "TRAINBOT_"
	fileFlag = "config"
)

// File is the settings by which a command takes the rest from a file and from variables.
type File struct {
	_            Heading `help:"Other flags"`
	Config       string  `is:"input" help:"take flags from this YAML [FILE];"`
	_            More    `help:"TRAINBOT_* variables override it, and flags override both"`
	ConfigSchema bool    `is:"prints" help:"print the JSON Schema of this command's config file, for editors"`
}

// TakesFile reports whether the settings include File.
func (flags *Flags) TakesFile() bool { return flags.Lookup(fileFlag) != nil }

// Variable is the name of the environment variable that sets a flag.
func Variable(flag string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Program is what Apply needs of the program around a command.
type Program struct {
	// NoVariables leaves the environment out.
	NoVariables bool
	// OtherCommand names a command that has a key which this one lacks, or returns "".
	OtherCommand func(key string) string
	// Warn hears of what looks like a slip.
	Warn func(text string)
}

// entry is what a file or a variable gives a flag. Its origin starts an error about it.
type entry struct {
	texts  []string
	origin string
}

// Apply sets each flag that was not given from its variable, or else from the file, just as if it had been given.
// It goes on past a mistake and returns the first, so that the outputs of a command that cannot run are still known.
func (flags *Flags) Apply(program Program) error {
	variables := flags.readVariables(program)
	path := flags.Lookup(fileFlag).Value.String()
	if !program.NoVariables {
		path = cmp.Or(path, os.Getenv(Variable(fileFlag)))
	}
	file, err := flags.readFile(path, program)
	for _, f := range flags.settable() {
		inFile, inVariable := file[f.Name], variables[f.Name]
		addSecrets(f, slices.Concat(Texts(f), inVariable.texts, inFile.texts))
		if Is(f, Target) && !f.Changed && !slices.Equal(inFile.texts, inVariable.texts) {
			flags.TargetVariable = cmp.Or(flags.TargetVariable, inVariable.origin)
		}
	}
	flags.setRivalsAside(variables, program)
	for _, f := range flags.settable() {
		err = cmp.Or(err, flags.set(f, notYetSet(f, variables[f.Name])))
	}
	flags.setRivalsAside(file, program)
	for _, f := range flags.settable() {
		e := notYetSet(f, file[f.Name])
		warnOfVariables(f, e, program)
		err = cmp.Or(err, flags.set(f, e))
	}
	return cmp.Or(err, flags.refuseEmptyTarget())
}

// Salvage takes from a command line that is at fault all that can be made out.
func (flags *Flags) Salvage(commandLine []string) {
	flags.ParseErrorsAllowlist.UnknownFlags, flags.Usage = true, func() {}
	_ = flags.ParseAll(commandLine, func(f *pflag.Flag, text string) error {
		_ = flags.Set(f.Name, text) // the caller has the error already
		return nil
	})
}

// setRivalsAside takes out of a source what cannot go with a setting that a stronger one has made.
func (flags *Flags) setRivalsAside(source map[string]entry, program Program) {
	for _, made := range slices.DeleteFunc(flags.settable(), func(f *pflag.Flag) bool { return !flags.isOn(f) }) {
		for _, f := range flags.All {
			if e, found := source[f.Name]; found && !f.Changed && (hasRival(f, made) || hasRival(made, f)) {
				program.Warn(fmt.Sprintf("%s: %s is set aside, since --%s is given", e.origin, f.Name, made.Name))
				delete(source, f.Name)
			}
		}
	}
}

// notYetSet leaves out of an entry what a stronger source has set.
func notYetSet(f *pflag.Flag, e entry) entry {
	taken := map[string]bool{}
	for _, text := range Texts(f) {
		taken[pairKey(text)] = true
	}
	e.texts = slices.DeleteFunc(e.texts, func(text string) bool {
		return f.Changed && (!Is(f, Pairs) || taken[pairKey(text)])
	})
	return e
}

func pairKey(text string) string {
	key, _, _ := strings.Cut(text, "=")
	return strings.TrimSpace(key)
}

var shellVariable = regexp.MustCompile(`\$\{\w+|^\$[A-Z_]+$`)

// warnOfVariables does not refuse them, since the text may be meant as it stands.
func warnOfVariables(f *pflag.Flag, inFile entry, program Program) {
	if !Is(f, Command) && slices.ContainsFunc(inFile.texts, shellVariable.MatchString) {
		program.Warn(fmt.Sprintf("%s: a config file does not expand variables; to take %s from the environment, set %s",
			inFile.origin, f.Name, Variable(f.Name)))
	}
}

func (flags *Flags) readVariables(program Program) map[string]entry {
	entries := map[string]entry{}
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		key, isOurs := strings.CutPrefix(name, prefix)
		if !isOurs || program.NoVariables {
			continue
		}
		switch f := flags.byKey(key); {
		case f == nil:
			flags.warnOfNearMiss(name, flagName(key), program)
		case strings.TrimSpace(text) != "" || Is(f, Target):
			addSecrets(f, entries[f.Name].texts) // of its alias, which this one overrides
			entries[f.Name] = entry{variableTexts(f, text), name}
		}
	}
	return entries
}

func variableTexts(f *pflag.Flag, text string) (texts []string) {
	if !isList(f) {
		return []string{strings.TrimSpace(text)}
	}
	for line := range strings.Lines(text) {
		if item := strings.TrimSpace(line); item != "" {
			texts = append(texts, item)
		}
	}
	return texts
}

// warnOfNearMiss says nothing of a variable that is far from every flag: other programs use the prefix too, as
// Kubernetes does for a service called trainbot.
func (flags *Flags) warnOfNearMiss(variable, name string, program Program) {
	for _, key := range flags.keys() {
		if levenshtein.ComputeDistance(name, key) <= min(2, len(key)/3) && program.OtherCommand(name) == "" {
			program.Warn(fmt.Sprintf("%s sets nothing; did you mean %s?", variable, Variable(key)))
			return
		}
	}
}

var switchWords = map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}

// advice replaces strconv's errors, by JSON type.
var advice = map[string]string{
	"boolean": "write true or false",
	"integer": "it takes a whole number in its range",
	"number":  "it takes a number, such as 2.5",
}

func (flags *Flags) set(f *pflag.Flag, e entry) error {
	for _, text := range e.texts {
		if jsonType(f) == "boolean" {
			text = cmp.Or(switchWords[strings.ToLower(text)], text)
		}
		err := flags.Set(f.Name, text)
		if err == nil {
			continue
		}
		if Is(f, Secret) {
			return fmt.Errorf("%s: this is no value for %s", e.origin, f.Name)
		}
		reason := cmp.Or(advice[jsonType(f)], fmt.Sprint(errors.Unwrap(err)))
		return fmt.Errorf("%s: %q is no value for %s: %s", e.origin, text, f.Name, reason)
	}
	return nil
}

func (flags *Flags) refuseEmptyTarget() error {
	const remedy = "is empty; give it a value, or leave it out of the command and its config file"
	for _, f := range flags.All {
		switch {
		case !Is(f, Target) || !f.Changed || strings.TrimSpace(f.Value.String()) != "" || flags.IsDryRun():
		case flags.byKey(strings.TrimPrefix(flags.TargetVariable, prefix)) == f:
			return fmt.Errorf("%s is set and empty; give it a value, or unset it", flags.TargetVariable)
		case Is(f, Argument):
			return errors.New("the URL " + remedy)
		default:
			return fmt.Errorf("--%s %s", f.Name, remedy)
		}
	}
	return nil
}
