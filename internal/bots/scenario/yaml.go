// Package scenario is the scenario language. Package scenarios is its public face, and docs/scenarios.md its reference.
package scenario

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/base/yamlfile"
)

// Limits on a scenario with all that it includes.
const (
	MaxBytes  = 256 << 10
	maxValues = 100_000
	maxBots   = 10_000
)

// Error is a fault in a scenario file.
type Error = yamlfile.Error

// value is a YAML node with its aliases resolved. A scalar stays text until a key says what it should be.
type value struct {
	file         *yamlfile.File
	line, column int
	kind         yaml.Kind
	text         string
	quoted       bool
	keys         []*value // of a mapping, beside items
	items        []*value
	// size counts the values in it as if every alias were written out.
	size int
}

// empty is the kind of a null.
const empty yaml.Kind = 0

// place names the spot in the file, and source gives its line.
func (v *value) place() string  { return fmt.Sprintf("%s:%d:%d", v.file.Path, v.line, v.column) }
func (v *value) source() string { return strings.TrimSpace(v.file.Line(v.line)) }

// fail ends the parse. A scenario has one first error, so unwinding to Load keeps every rule to a line.
func (v *value) fail(format string, arguments ...any) {
	panic(v.file.ErrorAt(v.line, v.column, fmt.Sprintf(format, arguments...)))
}

// null returns an empty value in the same place.
func (v *value) null() *value { return &value{file: v.file, line: v.line, column: v.column, size: 1} }

func parseYAML(path string, content []byte) *value {
	// Scenario files have always been read in UTF-16 without a byte order mark too.
	if nul := bytes.IndexByte(content[:min(len(content), 2)], 0); nul >= 0 {
		content = append([]byte([]string{"\xfe\xff", "\xff\xfe"}[nul]), content...)
	}
	file, err := yamlfile.Parse(path, content)
	if err != nil {
		panic(err)
	}
	return (&value{file: file, line: 1, column: 1}).convert(file.Root, map[*yaml.Node]*value{})
}

// convert reads a node that lies in v, or is the value of the key v. done has each node that an alias may stand for.
func (v *value) convert(node *yaml.Node, done map[*yaml.Node]*value) *value {
	if node == nil || yamlfile.IsNull(yamlfile.Resolve(node)) {
		return v.null()
	}
	node = yamlfile.Resolve(node)
	if done[node] != nil {
		return done[node]
	}
	read := &value{file: v.file, line: node.Line, column: node.Column, kind: node.Kind, text: node.Value, size: 1}
	done[node], read.quoted = read, node.Kind == yaml.ScalarNode && node.Style != 0
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		read.text = strings.TrimSpace(read.text)
	}
	for i := 0; i < len(node.Content); i++ {
		item := read.convert(node.Content[i], done)
		if node.Kind == yaml.MappingNode {
			i++
			read.keys, item = append(read.keys, item), item.convert(node.Content[i], done)
			read.line, read.column = read.keys[0].line, read.keys[0].column
		}
		read.items, read.size = append(read.items, item), read.size+item.size
		if read.size > maxValues {
			read.fail("with its aliases written out, this is more than the limit of %d values", maxValues)
		}
		if node.Style&yaml.FlowStyle == 0 {
			item.refuseSwallowedStep()
		}
	}
	return read
}

var bareStep = regexp.MustCompile(`^(\s*)(- +(\S+))\s*(?:#.*)?$`)

// refuseSwallowedStep finds a step that is indented too far, which YAML reads as more of the text above it.
func (v *value) refuseSwallowedStep() {
	if v.quoted || !strings.Contains(v.text, "- ") || strings.Contains(v.source(), v.text) {
		return
	}
	for at := (&value{file: v.file, line: v.line + 1}); at.line <= len(v.file.Lines); at.line++ {
		step := bareStep.FindStringSubmatch(v.file.Line(at.line))
		if step != nil && isVerb(step[3]) && strings.Contains(v.text, step[2]) {
			at.column = 1 + len(step[1])
			at.fail("this step is indented too far, so YAML reads it as part of the text above; line it up with the " +
				"other steps")
		}
		if !strings.Contains(v.text, at.source()) {
			return
		}
	}
}
