// Package yamlfile reads a YAML file that a user wrote, such as a scenario or a config file, so that every fault in it
// can be given with its line and column.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/base/userfile"
)

// MaxNesting is how deep lists and mappings may lie inside each other.
const MaxNesting = 64

// File is one parsed file.
type File struct {
	Path  string
	Lines []string
	// Root is the file's one document, or nil if it has none. It holds no tag, merge key, repeated key or alias that
	// contains itself, and every key is text.
	Root *yaml.Node
}

// Parse reads a file's bytes. Its error is an *Error.
func Parse(path string, content []byte) (*File, error) {
	f := &File{Path: path}
	text, err := userfile.Text(content)
	if encoding, ok := errors.AsType[*userfile.EncodingError](err); ok {
		return nil, f.ErrorAt(encoding.Line, 1, "this line is neither UTF-8 nor UTF-16; save the file as UTF-8")
	} else if err != nil {
		return nil, f.ErrorAt(1, 1, err.Error())
	}
	f.Lines = strings.Split(text, "\n")
	source := &placeholders{text: oddBlankLine.ReplaceAllString(text, "")}
	documents, err := parseAll(source.text)
	if err != nil {
		source.hideNewerForms()
		if documents, err = parseAll(source.text); err != nil {
			return nil, f.syntaxError(source.text, err)
		}
	}
	check := checker{f, source, tagStarts(source.text), map[*yaml.Node]bool{}}
	for _, root := range documents {
		if err := check.node(root, 0); err != nil {
			return nil, err
		}
		if IsNull(root) {
			continue
		}
		if f.Root != nil {
			return nil, f.Error(root, "a file holds one YAML document, and this is a second")
		}
		f.Root = root
	}
	return f, nil
}

func parseAll(text string) (roots []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

// IsNull reports whether a node has no value.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// Resolve returns what an alias stands for, and any other node as it is.
func Resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// checker refuses what is valid YAML but would be read as something other than its writer meant.
type checker struct {
	file   *File
	source *placeholders
	tags   map[[2]int]bool
	open   map[*yaml.Node]bool
}

func (c checker) node(n *yaml.Node, depth int) error {
	switch {
	case depth > MaxNesting:
		return c.file.Error(n, tooDeep)
	case n.Kind == yaml.AliasNode && c.open[n.Alias]:
		return c.file.Error(n, "this alias lies inside its own anchor")
	case n.Style&yaml.TaggedStyle != 0 || c.tags[[2]int{n.Line, n.Column}]:
		return c.file.Error(n, `YAML takes what starts with "!" for a tag; put quotes round it, or write "not"`)
	case n.Kind == yaml.ScalarNode:
		c.source.restore(n)
		if n.Style == 0 && oddIndent.MatchString(n.Value) && oddIndent.MatchString(c.file.Line(n.Line)) {
			return c.file.Error(n, "this text starts with a space")
		}
	}
	c.open[n] = true
	defer delete(c.open, n)
	for _, child := range n.Content {
		if err := c.node(child, depth+1); err != nil {
			return err
		}
	}
	if n.Kind == yaml.MappingNode {
		return c.keys(n)
	}
	return nil
}

var tagStart = regexp.MustCompile(`(?:&[\w-]+[ \t]+)?!`)

// tagStarts gives the lines and columns at which a node would have a tag. The library drops a lone "!" without a
// trace, and would read `! riding` as `riding`.
func tagStarts(text string) map[[2]int]bool {
	starts := map[[2]int]bool{}
	for i, line := range strings.Split(text, "\n") {
		column, counted := 1, 0
		for _, match := range tagStart.FindAllStringIndex(line, -1) {
			column, counted = column+utf8.RuneCountInString(line[counted:match[0]]), match[0]
			starts[[2]int{i + 1, column}] = true
		}
	}
	return starts
}

func (c checker) keys(mapping *yaml.Node) error {
	lineOf := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Style&yaml.FlowStyle != 0 {
			splitAtColon(mapping.Content[i], mapping.Content[i+1])
		}
		at := mapping.Content[i]
		switch key := Resolve(at); {
		case key.Tag == "!!merge":
			return c.file.Error(at, "merge keys (<<) are not supported; use an alias for the whole value")
		case key.Kind != yaml.ScalarNode || IsNull(key):
			return c.file.Error(at, "a key must be plain text")
		case lineOf[key.Value] > 0:
			message := fmt.Sprintf("the key %q is already defined on line %d", key.Value, lineOf[key.Value])
			return c.file.Error(at, message)
		default:
			lineOf[key.Value] = at.Line
		}
	}
	return nil
}
