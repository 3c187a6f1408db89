// Package config fills in a command's flags from a config file and from TRAINBOT_* variables. It knows no flag by
// name: a flag's type, annotations and help say how it is treated.
package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/providers/env/v2"
	"github.com/knadh/koanf/providers/posflag"
	"github.com/knadh/koanf/v2"
	"github.com/spf13/pflag"
)

const (
	prefix = "TRAINBOT_"
	// delimiter parts a flag's name from a pair's key, which may hold any other character.
	delimiter = "\x00"
)

// Sources is where settings come from, beside the flags that were given.
type Sources struct {
	// File is the config file, or empty for none.
	File string
	// Environ is as os.Environ gives it.
	Environ []string
	// OtherCommand names a command that has a flag which this one lacks, or returns "".
	OtherCommand func(flag string) string
}

// entry is the value of one flag, or of one pair of it. Its fields are exported because koanf copies it.
type entry struct {
	Texts []string
	// Origin starts an error about it. It is empty for a flag that was given, which is set already.
	Origin string
}

// Apply sets each flag that was not given from its variable, or else from the file, just as if it had been given.
// It returns a warning for each variable that looks like a slip.
func Apply(flags *pflag.FlagSet, from Sources) (warnings []string, err error) {
	file, err := readFile(flags, from)
	if err != nil {
		return nil, err
	}
	variables := env.Provider("", env.Opt{
		Prefix: prefix, EnvironFunc: func() []string { return from.Environ },
		TransformFunc: func(name, text string) (string, any) {
			f := lookup(flags, strings.TrimPrefix(name, prefix))
			if f == nil {
				warnings = append(warnings, nearMiss(flags, name, from)...)
			}
			if f == nil || (strings.TrimSpace(text) == "" && !has(f, KeepEmpty)) {
				return "", nil
			}
			texts := variableTexts(f, text)
			if inFile, _ := file[f.Name].(entry); !f.Changed && !slices.Equal(inFile.Texts, texts) {
				_ = flags.SetAnnotation(f.Name, fromVariable, []string{name}) // the flag exists
			}
			return f.Name, layerValue(f, texts, name)
		},
	})
	given := posflag.ProviderWithFlag(flags, delimiter, nil, func(f *pflag.Flag) (string, any) { return f.Name, layerValue(f, Texts(f), "") })
	layers := koanf.New(delimiter)
	if err := errors.Join(layers.Load(confmap.Provider(file, ""), nil), layers.Load(variables, nil), layers.Load(given, nil)); err != nil {
		return nil, err
	}
	merged := layers.All()
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		name, _, _ := strings.Cut(key, delimiter)
		if e, is := merged[key].(entry); is && e.Origin != "" {
			if err := set(flags, flags.Lookup(name), e); err != nil {
				return nil, err
			}
		}
	}
	return warnings, nil
}

// layerValue makes a map of a flag's pairs, so that koanf merges them by key where it would replace a list.
func layerValue(f *pflag.Flag, texts []string, origin string) any {
	addSecrets(f, texts)
	if !isPairs(f) {
		return entry{texts, origin}
	}
	pairs := map[string]any{}
	for _, text := range texts {
		key, _, _ := strings.Cut(text, "=")
		pairs[strings.TrimSpace(key)] = entry{[]string{text}, origin}
	}
	return pairs
}

func variableTexts(f *pflag.Flag, text string) (texts []string) {
	if !IsList(f) {
		return []string{strings.TrimSpace(text)}
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			texts = append(texts, line)
		}
	}
	return texts
}

// nearMiss says nothing of a variable that is far from every flag: other programs use the prefix too, as Kubernetes
// does for a service called trainbot.
func nearMiss(flags *pflag.FlagSet, variable string, from Sources) []string {
	name := flagName(strings.TrimPrefix(variable, prefix))
	for _, key := range keys(flags) {
		if levenshtein.ComputeDistance(name, key) <= min(2, len(key)/3) && from.OtherCommand(name) == "" {
			return []string{fmt.Sprintf("%s sets nothing; did you mean %s?", variable, Variable(key))}
		}
	}
	return nil
}

func set(flags *pflag.FlagSet, f *pflag.Flag, e entry) error {
	for _, text := range e.Texts {
		if word := map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}[strings.ToLower(text)]; word != "" && jsonType(f) == "boolean" {
			text = word
		}
		err := flags.Set(f.Name, text)
		if err == nil {
			continue
		}
		if has(f, Secret) {
			return fmt.Errorf("%s: this is no value for %s", e.Origin, f.Name)
		}
		reason := map[string]string{"boolean": "write true or false", "integer": "it takes a whole number in its range", "number": "it takes a number, such as 2.5"}[jsonType(f)]
		if cause := errors.Unwrap(err); reason == "" && cause != nil {
			reason = cause.Error()
		}
		return fmt.Errorf("%s: %q is no value for %s: %s", e.Origin, text, f.Name, reason)
	}
	return nil
}
