package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/base/yamlfile"
)

// Limits on a config file.
const (
	maxBytes  = 256 << 10
	maxValues = 10_000 // of one key, with its aliases written out
)

// configFile words its errors without the source line, which may hold a token.
type configFile struct{ *yamlfile.File }

func (c configFile) fault(at *yaml.Node, format string, values ...any) error {
	return c.Error(at, fmt.Sprintf(format, values...)).WithoutSource()
}

// readFile returns what can be made out even with an error. Of a file that is not YAML, that is each line that is.
func (flags *Flags) readFile(path string, program Program) (map[string]entry, error) {
	entries := map[string]entry{}
	if path == "" {
		return entries, nil
	}
	content, err := userfile.ReadFile(userfile.Disk{}, path, maxBytes)
	if err != nil {
		return entries, fmt.Errorf("--config: %w", err)
	}
	parsed, err := yamlfile.Parse(path, content)
	located, isFaulty := errors.AsType[*yamlfile.Error](err)
	if !isFaulty {
		return entries, configFile{parsed}.addEntries(entries, flags, program)
	}
	text, _ := userfile.ReadText(userfile.Disk{}, path, maxBytes)
	for line := range strings.Lines(text) {
		key, _, _ := strings.Cut(line, ":")
		if part, err := yamlfile.Parse(path, []byte(line)); err == nil && line[0] != ' ' && flags.byKey(key) != nil {
			_ = configFile{part}.addEntries(entries, flags, program)
		}
	}
	return entries, located.WithoutSource()
}

func (c configFile) addEntries(entries map[string]entry, flags *Flags, program Program) (failure error) {
	const form = "flags' names with values, as in bots: 100"
	if c.Root == nil {
		return c.fault(&yaml.Node{Line: 1, Column: 1}, "the file is empty; a config file has "+form)
	}
	if c.Root.Kind != yaml.MappingNode {
		return c.fault(c.Root, "expected "+form+", with a space after each colon")
	}
	lineOf := map[string]int{}
	for pair := range slices.Chunk(c.Root.Content, 2) {
		at, key, value := pair[0], yamlfile.Resolve(pair[0]).Value, yamlfile.Resolve(pair[1])
		switch f := flags.byKey(key); {
		case key == "$schema", f == nil && failure != nil:
		case f == nil && program.OtherCommand(flagName(key)) != "":
			owner := program.OtherCommand(flagName(key))
			failure = c.fault(at, "unknown key %q; it belongs to trainbot %s, not to this command", key, owner)
		case f == nil:
			failure = c.fault(at, "unknown key %q; %s", key, yamlfile.Suggest(flagName(key), flags.keys()))
		case lineOf[f.Name] > 0:
			failure = cmp.Or(failure, c.fault(at, "%s is already set on line %d", f.Name, lineOf[f.Name]))
		case yamlfile.IsNull(value) && !isList(f):
			failure = cmp.Or(failure, c.fault(at, "%s has no value; give it one, or leave the key out", f.Name))
		default:
			texts, err := c.texts(f, value)
			failure, lineOf[f.Name] = cmp.Or(failure, err), at.Line
			entries[f.Name] = entry{texts, fmt.Sprintf("%s:%d:%d", c.Path, value.Line, value.Column)}
		}
	}
	return failure
}

// texts gives a key's value as it would stand on the command line.
func (c configFile) texts(f *pflag.Flag, value *yaml.Node) (texts []string, err error) {
	items := []*yaml.Node{value}
	if value.Kind != yaml.ScalarNode && !isList(f) {
		return nil, c.fault(value, "%s takes a single value; put quotes round one that starts with { or [", f.Name)
	} else if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	for _, item := range items {
		item = yamlfile.Resolve(item)
		switch {
		case yamlfile.IsNull(item):
		case item.Kind == yaml.ScalarNode:
			texts = append(texts, c.resolve(f, strings.TrimSpace(item.Value)))
		case item.Kind == yaml.MappingNode:
			if texts, err = c.appendPairs(texts, f, item); err != nil {
				return nil, err
			}
		default:
			return nil, c.fault(item, "%s takes a list of single values, and this is a list inside it", f.Name)
		}
		if len(texts) > maxValues {
			return nil, c.fault(value, "%s has more than the limit of %d values", f.Name, maxValues)
		}
	}
	return texts, nil
}

// appendPairs reads {build: 7} as build=7 for a flag of pairs. For any other it reads `- X-Team: red` as the text
// that its writer meant, although YAML makes a mapping of it.
func (c configFile) appendPairs(texts []string, f *pflag.Flag, mapping *yaml.Node) ([]string, error) {
	separator := ":"
	if Is(f, Pairs) {
		separator = "="
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := yamlfile.Resolve(pair[0]), yamlfile.Resolve(pair[1])
		if value.Kind != yaml.ScalarNode {
			return nil, c.fault(value, "expected a single value here; put quotes round one that starts with { or [")
		}
		texts = append(texts, key.Value+separator+strings.TrimSpace(value.Value))
	}
	return texts, nil
}

// resolve makes a path relative to the config file. The file may come from Windows, and no shell expands its ~.
func (c configFile) resolve(f *pflag.Flag, text string) string {
	if !IsPath(f) || text == "" || text == "-" {
		return text
	}
	path := strings.ReplaceAll(text, `\`, "/")
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	}
	if filepath.IsAbs(path) {
		return path
	}
	beside := filepath.Join(filepath.Dir(c.Path), path)
	if _, err := os.Stat(beside); err != nil && Is(f, OrName) && !strings.ContainsAny(path, "./") {
		return text
	}
	return beside
}
