// Package config turns a struct of settings into flags, and fills them in from a config file and from TRAINBOT_*
// variables. It knows no setting by name: the tags of a field say how it is treated everywhere.
//
//	SpawnRate float64 `help:"bots to start per second"`
//	Record    string  `writes:"recording" help:"record to this [FILE]"`
//
// A field with a help tag is a setting, and its name gives the flag's, here --spawn-rate. Embedded structs add theirs.
//
//	help     the text for --help and the schema; the word in square brackets stands for the value
//	default  the value, unless the field has one already
//	of       the choices, as in "hash|order"; the first is the default
//	is       its traits, with spaces between them
//	writes   the kind of output that it names
//	alias    a second key for it
//	least    the lowest value that may be given, and with it most for the highest
//	needs    the setting that it goes with
//	rivals   the settings that it cannot go with; of two rivals, the one from the weaker source is set aside
package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"example.com/trainbot/internal/base/userfile"
)

// Heading is the type of a blank field whose help is the heading of the settings after it in its struct.
type Heading struct{}

// More is the type of a blank field whose help continues that of the setting before it.
type More struct{}

// Source tells a struct of settings where its values came from. Bind fills in each field of this type.
type Source interface {
	// Given reports whether the user chose a setting's value. It is false for one that the command lacks.
	Given(name string) bool
	// Files is where a setting's path leads.
	Files(name string) fs.FS
}

// Flags is a struct of settings, seen as flags. Setting a flag changes its field.
type Flags struct {
	*pflag.FlagSet
	// Elsewhere holds the files of the settings whose paths do not lead to the disk.
	Elsewhere map[string]fs.FS
	// TargetVariable names the variable that chose the server. It is "" if the command line or the file did.
	TargetVariable string
	// All lists the flags in the order of their fields.
	All []*pflag.Flag
}

// Bind gives a pointer to a struct of settings its defaults, and returns its flags. It panics at a faulty tag.
func Bind(settings any) *Flags {
	flags := &Flags{FlagSet: pflag.NewFlagSet("", pflag.ContinueOnError), Elsewhere: map[string]fs.FS{}}
	flags.addFields(reflect.ValueOf(settings).Elem(), "")
	for _, f := range flags.All {
		f.Usage = strings.Replace(strings.Replace(f.Usage, "[", "`", 1), "]", "`", 1)
		if f.Value.Type() == "stringArray" && !Is(f, Argument) {
			f.Usage += " (repeatable)"
		}
	}
	return flags
}

// Given implements Source. A field that a program has changed counts too.
func (flags *Flags) Given(name string) bool {
	f := flags.Lookup(name)
	return f != nil && (f.Changed || f.Value.String() != f.DefValue)
}

// Files implements Source.
func (flags *Flags) Files(name string) fs.FS {
	if files, found := flags.Elsewhere[name]; found {
		return files
	}
	return userfile.Disk{}
}

// IsDryRun is true if the command only prints, whatever outputs and server its config names.
func (flags *Flags) IsDryRun() bool {
	return slices.ContainsFunc(flags.All, func(f *pflag.Flag) bool {
		return (Is(f, DryRun) || Is(f, Prints)) && flags.isOn(f)
	})
}

// Inputs lists the paths that are read.
func (flags *Flags) Inputs() []string {
	paths := []string{os.Getenv(Variable(fileFlag))}
	for _, f := range flags.All {
		if Is(f, Input) {
			paths = append(paths, Texts(f)...)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

func (flags *Flags) addFields(settings reflect.Value, heading string) {
	for field, value := range settings.Fields() {
		help := field.Tag.Get("help")
		switch {
		case field.Type == reflect.TypeFor[Heading]():
			heading = help
		case field.Type == reflect.TypeFor[More]():
			flags.All[len(flags.All)-1].Usage += " " + help
		case field.Type == reflect.TypeFor[Source]():
			value.Set(reflect.ValueOf(flags))
		case field.Anonymous:
			flags.addFields(value, heading)
		case help != "":
			flags.addField(field, value, heading)
		}
	}
}

var wordBreak = regexp.MustCompile(`([a-z])([A-Z])`)

func (flags *Flags) addField(field reflect.StructField, value reflect.Value, heading string) {
	name, tag := strings.ToLower(wordBreak.ReplaceAllString(field.Name, "$1-$2")), field.Tag
	for trait := range strings.FieldsSeq(tag.Get("is")) {
		if !slices.Contains(allTraits, Trait(trait)) {
			panic(fmt.Sprintf("--%s: no trait is called %q", name, trait))
		}
	}
	flags.addFlag(name, value.Addr().Interface(), tag)
	f := flags.Lookup(name)
	f.Annotations = map[string][]string{"tags": {string(tag), "heading:" + strconv.Quote(heading)}}
	flags.All = append(flags.All, f)

	firstChoice, _, _ := strings.Cut(tag.Get("of"), "|")
	if text := cmp.Or(tag.Get("default"), firstChoice); text != "" && value.IsZero() {
		setDefault(f, text)
	}
}

func (flags *Flags) addFlag(name string, field any, tag reflect.StructTag) {
	help := tag.Get("help")
	switch p := field.(type) {
	case *bool:
		flags.BoolVar(p, name, *p, help)
	case *int:
		flags.IntVar(p, name, *p, help)
	case *uint32:
		flags.Uint32Var(p, name, *p, help)
	case *uint64:
		flags.Uint64Var(p, name, *p, help)
	case *float64:
		flags.Float64Var(p, name, *p, help)
	case *time.Duration:
		flags.DurationVar(p, name, *p, help)
	case *[]time.Duration:
		flags.DurationSliceVar(p, name, *p, help)
	case *string:
		if choices := tag.Get("of"); choices != "" {
			flags.Var(choice{p, strings.Split(choices, "|")}, name, help)
		} else {
			flags.StringVar(p, name, *p, help)
		}
	case *[]string:
		if strings.Contains(tag.Get("is"), string(Commas)) {
			flags.StringSliceVar(p, name, *p, help)
		} else {
			flags.StringArrayVar(p, name, *p, help)
		}
	default:
		panic(fmt.Sprintf("--%s: a setting cannot be a %T", name, field))
	}
}

func setDefault(f *pflag.Flag, text string) {
	var err error
	if list, is := f.Value.(pflag.SliceValue); is {
		err = list.Replace([]string{text}) // after Set, the user's values would be added to it
	} else {
		err = f.Value.Set(text)
	}
	if err != nil {
		panic(fmt.Sprintf("--%s: the default: %v", f.Name, err))
	}
	f.DefValue = f.Value.String()
}

// choice is a flag with a fixed set of values.
type choice struct {
	value   *string
	choices []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.choices, "|") }

func (c choice) Set(text string) error {
	*c.value = strings.ToLower(text)
	if !slices.Contains(c.choices, *c.value) {
		return fmt.Errorf("use one of %s", strings.Join(c.choices, ", "))
	}
	return nil
}
