package config

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/base/yamlfile"
)

// Salvage returns each flag's texts as far as they can be made out when some are at fault: from the command line, or
// else from its variable, or else from the config file. The arguments are under "". It sets no flag.
func Salvage(flags *pflag.FlagSet, args []string, getenv func(string) string) map[string][]string {
	texts := salvageCommandLine(flags, args)
	flags.VisitAll(func(f *pflag.Flag) {
		if text := getenv(Variable(f.Name)); texts[f.Name] == nil && strings.TrimSpace(text) != "" {
			texts[f.Name] = variableTexts(f, text)
		}
	})
	if files := texts["config"]; len(files) > 0 {
		for _, part := range readableParts(files[len(files)-1]) {
			part.salvage(flags, texts)
		}
	}
	return texts
}

func salvageCommandLine(flags *pflag.FlagSet, args []string) map[string][]string {
	texts := map[string][]string{}
	lenient := pflag.NewFlagSet("", pflag.ContinueOnError)
	lenient.ParseErrorsAllowlist.UnknownFlags = true
	lenient.Usage = func() {}
	flags.VisitAll(func(f *pflag.Flag) {
		lenient.FuncP(f.Name, f.Shorthand, "", func(text string) error {
			texts[f.Name] = append(texts[f.Name], text)
			return nil
		})
		lenient.Lookup(f.Name).NoOptDefVal = f.NoOptDefVal
	})
	_ = lenient.Parse(args) // the caller has the error already
	texts[""] = lenient.Args()
	return texts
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

func (c configFile) salvage(flags *pflag.FlagSet, texts map[string][]string) {
	if c.Root == nil || c.Root.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(c.Root.Content, 2) {
		if f := lookup(flags, yamlfile.Resolve(pair[0]).Value); f != nil && texts[f.Name] == nil {
			texts[f.Name], _ = c.texts(f, yamlfile.Resolve(pair[1])) // a value that is at fault gives none
		}
	}
}
