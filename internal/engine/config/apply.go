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
func (flags *Flags) Apply(program Program) error {
	path := cmp.Or(flags.Lookup(fileFlag).Value.String(), os.Getenv(Variable(fileFlag)))
	file, err := flags.readFile(path, program)
	if err != nil {
		return err
	}
	variables := flags.readVariables(program)
	flags.setRivalsAside(variables, program)
	for _, f := range flags.settable() {
		inFile, inVariable := file[f.Name], variables[f.Name]
		addSecrets(f, slices.Concat(Texts(f), inVariable.texts, inFile.texts))
		if !f.Changed && inVariable.texts != nil && !slices.Equal(inFile.texts, inVariable.texts) {
			f.Annotations[variableKey] = []string{inVariable.origin}
		}
		if err := flags.set(f, notYetSet(f, inVariable)); err != nil {
			return err
		}
	}
	flags.setRivalsAside(file, program)
	for _, f := range flags.settable() {
		inFile := notYetSet(f, file[f.Name])
		warnOfVariables(f, inFile, program)
		if err := flags.set(f, inFile); err != nil {
			return err
		}
	}
	return flags.refuseEmptyTarget()
}

// setRivalsAside takes out of a source what cannot go with a setting that a stronger one has made.
func (flags *Flags) setRivalsAside(source map[string]entry, program Program) {
	names := func(f, other *pflag.Flag) bool { return slices.Contains(f.Annotations[rivalsKey], other.Name) }
	flags.Visit(func(made *pflag.Flag) {
		if text := strings.Join(Texts(made), ""); text == "" || text == "false" {
			return
		}
		for _, f := range flags.settable() {
			if e, found := source[f.Name]; found && !f.Changed && (names(f, made) || names(made, f)) {
				program.Warn(fmt.Sprintf("%s: %s is set aside, since --%s is given", e.origin, f.Name, made.Name))
				delete(source, f.Name)
			}
		}
	})
}

// notYetSet leaves out of an entry what a stronger source has set.
func notYetSet(f *pflag.Flag, e entry) entry {
	if !Is(f, Pairs) && f.Changed {
		return entry{}
	}
	if Is(f, Pairs) {
		taken := map[string]bool{}
		for _, text := range Texts(f) {
			taken[pairKey(text)] = true
		}
		e.texts = slices.DeleteFunc(e.texts, func(text string) bool { return taken[pairKey(text)] })
	}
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
		if !isOurs {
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
	if flags.Values().IsDryRun() {
		return nil
	}
	for _, f := range flags.All() {
		if !Is(f, Target) || !f.Changed || strings.TrimSpace(f.Value.String()) != "" {
			continue
		}
		if variable := annotation(f, variableKey); variable != "" {
			return fmt.Errorf("%s is set and empty; give it a value, or unset it", variable)
		}
		what := "--" + f.Name
		if Is(f, Argument) {
			what = "the URL"
		}
		return fmt.Errorf("%s is empty; give it a value, or leave it out of the command and its config file", what)
	}
	return nil
}

// TargetVariable names the variable that chose the server. It is "" if the command line or the file did.
func (flags *Flags) TargetVariable() (variable string) {
	for _, f := range flags.All() {
		if Is(f, Target) {
			variable = cmp.Or(variable, annotation(f, variableKey))
		}
	}
	return variable
}
