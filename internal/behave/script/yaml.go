package script

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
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

// tree turns one file's syntax into values.
type tree struct {
	source  *source
	anchors map[string]*value
}

func parseYAML(s *source) *value {
	start := place{s, 1, 1}
	t := tree{s, map[string]*value{}}
	file, err := t.syntax(strings.Join(s.lines, "\n"))
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		at := t.at(located.GetToken())
		hint := ""
		if strings.Count(at.text(), ": ") > 1 || strings.Contains(at.text(), ": !") {
			hint = `; put quotes round text that has ": " in it, or that starts with "!"`
		}
		at.fail("this is not valid YAML: " + located.GetMessage() + hint)
	} else if err != nil {
		start.fail("this is not valid YAML: " + err.Error())
	}
	root := &value{place: start}
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); document.Body == nil || directive {
			continue
		}
		next := t.convert(document.Body, start, 0)
		if root.shape != empty && next.shape != empty {
			next.fail("a file holds one YAML document, and this is a second")
		} else if next.shape != empty {
			root = next
		}
	}
	return root
}

// syntax also stands between the library and input that would make it recurse for long, or panic.
func (t *tree) syntax(text string) (file *ast.File, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			if ours, ok := failure.(*Error); ok {
				panic(ours)
			}
			err = fmt.Errorf("%v", failure)
		}
	}()
	tokens, brackets, onLine, line := lexer.Tokenize(text), 0, 0, 0
	for _, tk := range tokens {
		if tk.Position.Line != line {
			line, onLine = tk.Position.Line, 0
		}
		switch tk.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType, token.TagType:
			onLine++
		default:
		}
		if brackets+onLine > maxNesting {
			t.at(tk).fail(fmt.Sprintf("nested deeper than the limit of %d", maxNesting))
		}
	}
	return parser.Parse(tokens, 0)
}

func (t *tree) at(tk *token.Token) place {
	return place{t.source, tk.Position.Line, tk.Position.Column}
}

func (t *tree) convert(node ast.Node, parent place, depth int) *value {
	v := &value{place: parent, size: 1}
	if node == nil || node.GetToken() == nil {
		return v
	}
	if v.place = t.at(node.GetToken()); depth > maxNesting {
		v.fail(fmt.Sprintf("nested deeper than the limit of %d", maxNesting))
	}
	switch n := node.(type) {
	case *ast.NullNode:
		v.place = parent
	case *ast.AnchorNode:
		v = t.convert(n.Value, v.place, depth+1)
		t.anchors[n.Name.GetToken().Value] = v
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if t.anchors[name] == nil {
			v.fail(fmt.Sprintf("no anchor &%s comes before this alias", name))
		}
		return t.anchors[name]
	case *ast.TagNode:
		v.fail(`YAML takes what starts with "!" for a tag; put quotes round it, or write "not"`)
	case *ast.MappingNode:
		t.mapping(v, n.Values, depth)
	case *ast.MappingValueNode:
		t.mapping(v, []*ast.MappingValueNode{n}, depth)
	case *ast.SequenceNode:
		v.shape = sequence
		for _, item := range n.Values {
			v.add(t.convert(item, v.place, depth+1))
		}
	case *ast.LiteralNode:
		v.shape, v.text, v.quoted = scalar, strings.TrimSpace(n.Value.Value), true
	default:
		tk := node.GetToken()
		v.shape, v.text, v.quoted = scalar, tk.Value, tk.Type == token.SingleQuoteType || tk.Type == token.DoubleQuoteType
	}
	return v
}

func (v *value) add(item *value) {
	if v.items, v.size = append(v.items, item), v.size+item.size; v.size > maxValues {
		v.fail(fmt.Sprintf("with its aliases written out, this is more than the limit of %d values", maxValues))
	}
}

func (t *tree) mapping(v *value, pairs []*ast.MappingValueNode, depth int) {
	v.shape = mapping
	for i, pair := range pairs {
		key := t.convert(pair.Key, v.place, depth+1)
		if _, merge := pair.Key.(*ast.MergeKeyNode); merge {
			key.fail("merge keys (<<) are not supported; use an alias for the whole value, or include")
		}
		if key.shape != scalar {
			key.fail("a key must be plain text")
		}
		if i == 0 {
			v.place = key.place
		}
		v.keys = append(v.keys, key)
		v.add(t.convert(pair.Value, key.place, depth+1))
	}
}
