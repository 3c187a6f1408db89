package config

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Annotations that a flag may carry.
const (
	// Secret marks a flag whose value is never shown or saved.
	Secret = "secret"
	// OrName marks a path flag that also takes a bare name, such as that of a bundled scenario.
	OrName = "or-name"
	// Alias gives a second key for a flag.
	Alias = "alias"
	// KeepEmpty marks a flag for which an empty variable is a value, where for any other it counts as unset.
	KeepEmpty = "keep-empty"
	// fromVariable is put on a flag whose value only a variable gave.
	fromVariable = "from-variable"
)

func has(f *pflag.Flag, annotation string) bool { return f.Annotations[annotation] != nil }

// placeholder is the word that stands for the flag's value in its help, which also says what sort of value it is.
func placeholder(f *pflag.Flag) string {
	name, _ := pflag.UnquoteUsage(f)
	return strings.Trim(name, "'")
}

// IsPath reports whether a flag names a file or a folder.
func IsPath(f *pflag.Flag) bool {
	word, _, _ := strings.Cut(placeholder(f), ".")
	return slices.Contains([]string{"FILE", "DIR", "PATH"}, word)
}

// isPairs is true of a flag such as --label, whose values are merged by their keys.
func isPairs(f *pflag.Flag) bool { return IsList(f) && strings.HasSuffix(placeholder(f), "=VALUE") }

// IsList reports whether a flag can be repeated.
func IsList(f *pflag.Flag) bool {
	_, is := f.Value.(pflag.SliceValue)
	return is
}

// Texts returns what would have to be given to a flag, one after the other, for it to have its value.
func Texts(f *pflag.Flag) []string {
	if list, is := f.Value.(pflag.SliceValue); is {
		return list.GetSlice()
	}
	return []string{f.Value.String()}
}

// jsonType is the type of one of a flag's values in a summary or a schema.
func jsonType(f *pflag.Flag) string {
	switch name := f.Value.Type(); {
	case name == "bool":
		return "boolean"
	case strings.HasPrefix(name, "float"):
		return "number"
	case slices.Contains([]string{"int", "uint"}, strings.TrimRight(name, "0123456789")):
		return "integer"
	}
	return "string"
}

// Variable is the name of the environment variable that sets a flag.
func Variable(flag string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// SetBy names the variable that a flag has its value from. It is "" if the command line or the file has that value.
func SetBy(f *pflag.Flag) string { return strings.Join(f.Annotations[fromVariable], "") }

// lookup finds a flag by a key in any letter case, with _ or - between its words.
func lookup(flags *pflag.FlagSet, key string) (found *pflag.Flag) {
	name := flagName(key)
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Name == name || slices.Contains(f.Annotations[Alias], name) {
			found = f
		}
	})
	return found
}

func flagName(key string) string {
	return strings.TrimLeft(strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(strings.TrimSpace(key))), "-")
}

func keys(flags *pflag.FlagSet) (all []string) {
	flags.VisitAll(func(f *pflag.Flag) { all = append(append(all, f.Name), f.Annotations[Alias]...) })
	return all
}
