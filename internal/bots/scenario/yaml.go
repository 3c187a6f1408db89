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

type shape int

const (
	empty shape = iota
	scalar
	sequence
	mapping
)

// value is a YAML node with its aliases resolved. A scalar stays text until a key says what it should be.
type value struct {
	place
	shape  shape
	text   string
	quoted bool
	keys   []*value // of a mapping, beside items
	items  []*value
	// size counts the values in it as if every alias were written out.
	size int
}

func parseYAML(path string, content []byte) *value {
	// Scenario files have always been read in UTF-16 without a byte order mark too.
	if nul := bytes.IndexByte(content[:min(len(content), 2)], 0); nul >= 0 {
		content = append([]byte([]string{"\xfe\xff", "\xff\xfe"}[nul]), content...)
	}
	file, err := yamlfile.Parse(path, content)
	if err != nil {
		panic(err)
	}
	start := place{&source{path, file}, 1, 1}
	if file.Root == nil {
		return &value{place: start}
	}
	return anchors{}.convert(file.Root, start)
}

// anchors holds the value of each node that an alias may stand for.
type anchors map[*yaml.Node]*value

func (a anchors) convert(node *yaml.Node, parent place) *value {
	node = yamlfile.Resolve(node)
	if a[node] != nil {
		return a[node]
	}
	v := &value{place: place{parent.source, node.Line, node.Column}, size: 1}
	switch {
	case yamlfile.IsNull(node):
		v.place = parent
	case node.Kind == yaml.SequenceNode:
		v.shape = sequence
		for _, item := range node.Content {
			v.add(a.convert(item, v.place))
		}
	case node.Kind == yaml.MappingNode:
		v.shape = mapping
		for i := 0; i < len(node.Content); i += 2 {
			key := a.convert(node.Content[i], v.place)
			v.keys = append(v.keys, key)
			if i == 0 {
				v.place = key.place
			}
			v.add(a.convert(node.Content[i+1], key.place))
		}
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		v.shape, v.text, v.quoted = scalar, strings.TrimSpace(node.Value), true
	default:
		v.shape, v.text, v.quoted = scalar, node.Value, node.Style != 0
	}
	if node.Style&yaml.FlowStyle == 0 {
		for _, item := range v.items {
			item.refuseSwallowedStep()
		}
	}
	if node.Anchor != "" {
		a[node] = v
	}
	return v
}

func (v *value) add(item *value) {
	v.items, v.size = append(v.items, item), v.size+item.size
	if v.size > maxValues {
		v.fail(fmt.Sprintf("with its aliases written out, this is more than the limit of %d values", maxValues))
	}
}

var bareStep = regexp.MustCompile(`^(\s*)(- +(\S+))\s*(?:#.*)?$`)

// refuseSwallowedStep finds a step that is indented too far, which YAML reads as more of the text above it.
func (v *value) refuseSwallowedStep() {
	if v.quoted || !strings.Contains(v.text, "- ") || strings.Contains(v.place.text(), v.text) {
		return
	}
	for at := (place{v.source, v.line + 1, 1}); at.line <= len(v.source.file.Lines); at.line++ {
		step := bareStep.FindStringSubmatch(at.text())
		if step != nil && isVerb(step[3]) && strings.Contains(v.text, step[2]) {
			at.column += len(step[1])
			at.fail("this step is indented too far, so YAML reads it as part of the text above; line it up with the " +
				"other steps")
		}
		if !strings.Contains(v.text, strings.TrimSpace(at.text())) {
			return
		}
	}
}

// Limits on a scenario with all that it includes.
const (
	MaxBytes   = 256 << 10
	maxValues  = 100_000
	maxNesting = yamlfile.MaxNesting
	maxBots    = 10_000
)

// source is one file of a scenario.
type source struct {
	path string
	file *yamlfile.File
}

// place is a spot in a source. Lines and columns count from 1.
type place struct {
	source       *source
	line, column int
}

func (p place) String() string { return fmt.Sprintf("%s:%d:%d", p.source.path, p.line, p.column) }

func (p place) text() string { return p.source.file.Line(p.line) }

// Error is a fault in a scenario file.
type Error = yamlfile.Error

// fail ends the parse. A scenario has one first error, so unwinding to Load keeps every rule to a line.
func (p place) fail(message string) { panic(p.error(message)) }

func (p place) error(message string) *Error { return p.source.file.ErrorAt(p.line, p.column, message) }

func suggest(word string, known []string) string { return yamlfile.Suggest(word, known) }
