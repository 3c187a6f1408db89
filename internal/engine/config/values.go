package config

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/base/yamlfile"
)

// Values holds the texts of flags, whether or not they are valid.
type Values map[*pflag.Flag][]string

// Values returns the texts that the flags have.
func (flags *Flags) Values() Values {
	values := Values{}
	for _, f := range flags.All() {
		values[f] = Texts(f)
	}
	return values
}

// Last is the value in effect of a flag that takes one.
func (v Values) Last(f *pflag.Flag) string {
	if len(v[f]) == 0 {
		return ""
	}
	return v[f][len(v[f])-1]
}

// IsDryRun is true if the command only prints, whatever outputs and server its config names.
func (v Values) IsDryRun() bool {
	for f := range v {
		if text := v.Last(f); (Is(f, DryRun) || Is(f, Prints)) && text != "" && text != "false" {
			return true
		}
	}
	return false
}

// Inputs lists the paths that are read.
func (v Values) Inputs() []string {
	paths := []string{os.Getenv(Variable(fileFlag))}
	for f, texts := range v {
		if Is(f, Input) {
			paths = append(paths, texts...)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// Salvage returns each flag's texts as far as they can be made out when some are at fault: from the command line, or
// else from its variable, or else from the config file. It also returns the arguments, and sets no flag.
func (flags *Flags) Salvage(commandLine []string, useVariables bool) (values Values, args []string) {
	values, args = flags.salvageCommandLine(commandLine)
	for _, f := range flags.All() {
		text := os.Getenv(Variable(f.Name))
		if useVariables && values[f] == nil && strings.TrimSpace(text) != "" {
			values[f] = variableTexts(f, text)
		}
	}
	for _, part := range readableParts(values.Last(flags.Lookup(fileFlag))) {
		part.salvage(flags, values)
	}
	return values, args
}

func (flags *Flags) salvageCommandLine(commandLine []string) (values Values, args []string) {
	values = Values{}
	lenient := pflag.NewFlagSet("", pflag.ContinueOnError)
	lenient.ParseErrorsAllowlist.UnknownFlags = true
	lenient.Usage = func() {}
	for _, f := range flags.All() {
		lenient.Func(f.Name, "", func(text string) error {
			values[f] = append(values[f], text)
			return nil
		})
		lenient.Lookup(f.Name).NoOptDefVal = f.NoOptDefVal
	}
	_ = lenient.Parse(commandLine) // the caller has the error already
	return values, lenient.Args()
}

// readableParts returns a config file or, if it is not YAML, each unindented line that is.
func readableParts(path string) (parts []configFile) {
	text, _ := userfile.ReadText(userfile.Disk{}, path, maxBytes) // an unreadable file sets nothing
	if whole, err := yamlfile.Parse(path, []byte(text)); err == nil {
		return []configFile{{whole}}
	}
	for line := range strings.Lines(text) {
		if part, err := yamlfile.Parse(path, []byte(line)); err == nil && !strings.HasPrefix(line, " ") {
			parts = append(parts, configFile{part})
		}
	}
	return parts
}

func (c configFile) salvage(flags *Flags, values Values) {
	if c.Root == nil || c.Root.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(c.Root.Content, 2) {
		if f := flags.byKey(yamlfile.Resolve(pair[0]).Value); f != nil && values[f] == nil {
			values[f], _ = c.texts(f, yamlfile.Resolve(pair[1])) // a value that is at fault gives none
		}
	}
}
