package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Trait is a word in a field's is tag.
type Trait string

// The traits.
const (
	// Input names a file or a folder that is read. No output may overwrite it, and it goes with a Locust job.
	Input Trait = "input"
	// OrName is an input that may also be a bare name, such as that of a bundled scenario.
	OrName Trait = "or-name"
	// OrStdout is an output for which - means stdout.
	OrStdout Trait = "or-stdout"

	// Secret is never shown or saved.
	Secret Trait = "secret"
	// URL is shown without its login and its query.
	URL Trait = "url"
	// Command is run by a shell, and shown as its program.
	Command Trait = "command"
	// Public is a text, or names files, that may cross Locust's wire unsealed.
	Public Trait = "public"
	// Unreported is left out of a summary's settings.
	Unreported Trait = "unreported"
	// Local differs from machine to machine, so a Locust master has no option for it.
	Local Trait = "local"

	// Pairs is a list of KEY=VALUE, which is merged by key where another list would be replaced.
	Pairs Trait = "pairs"
	// Commas is a list whose items may also be given with commas between them.
	Commas Trait = "commas"
	// Target chooses the server. It may not be empty, since a missing CI secret must not pick the embedded one.
	Target Trait = "target"
	// Argument is given on the command line without a flag.
	Argument Trait = "argument"
	// DryRun keeps the command from running or writing anything.
	DryRun Trait = "dry-run"
	// Prints is a DryRun that only the command line can ask for.
	Prints Trait = "prints"
)

var allTraits = []Trait{
	Input, OrName, OrStdout, Secret, URL, Command, Public, Unreported, Local,
	Pairs, Commas, Target, Argument, DryRun, Prints,
}

// Tag returns a tag of a flag's field. The tag heading is that of the Heading before it.
func Tag(f *pflag.Flag, key string) string {
	return reflect.StructTag(strings.Join(f.Annotations["tags"], " ")).Get(key)
}

// Is reports whether a flag has a trait.
func Is(f *pflag.Flag, trait Trait) bool {
	return slices.Contains(strings.Fields(Tag(f, "is")), string(trait))
}

// IsPath reports whether a flag names a file or a folder.
func IsPath(f *pflag.Flag) bool { return Is(f, Input) || Tag(f, "writes") != "" }

// IsKey reports whether a config file or a variable may set a flag.
func IsKey(f *pflag.Flag) bool { return !Is(f, Prints) && f.Name != fileFlag }

// Choices lists the values of a flag that has a fixed set of them.
func Choices(f *pflag.Flag) []string {
	c, _ := f.Value.(choice)
	return c.choices
}

func isList(f *pflag.Flag) bool {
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
	switch f.Value.Type() {
	case "bool":
		return "boolean"
	case "float64":
		return "number"
	case "int", "uint32", "uint64":
		return "integer"
	}
	return "string"
}

// keysOf lists a flag's name and its alias.
func keysOf(f *pflag.Flag) []string { return strings.Fields(f.Name + " " + Tag(f, "alias")) }

// settable lists the flags that a config file may set.
func (flags *Flags) settable() []*pflag.Flag {
	return slices.DeleteFunc(slices.Clone(flags.All), func(f *pflag.Flag) bool { return !IsKey(f) })
}

func (flags *Flags) keys() (all []string) {
	for _, f := range flags.settable() {
		all = append(all, keysOf(f)...)
	}
	return all
}

// byKey finds a flag by a key in any letter case, with _ or - between its words.
func (flags *Flags) byKey(key string) *pflag.Flag {
	name := flagName(key)
	for _, f := range flags.All {
		if slices.Contains(keysOf(f), name) && IsKey(f) {
			return f
		}
	}
	return nil
}

func flagName(key string) string {
	name := strings.NewReplacer("_", "-", " ", "-").Replace(strings.TrimSpace(key))
	return strings.TrimLeft(strings.ToLower(name), "-")
}
