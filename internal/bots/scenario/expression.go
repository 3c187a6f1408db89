package scenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/yamlfile"
)

// variables is what an expression can see. Its values are as dynamic as the language.
type variables = map[string]any

// builtIn are the variables that describe the world, with values of the right type.
var builtIn = variables{
	"trains": []trainView{}, "rails": railsView{}, "bot": botView{}, "tick": 0, "server_tick": 0,
	"points": map[string]int{},
}

var nameForm = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

func checkName(at *value, name string) {
	if _, taken := builtIn[name]; taken {
		at.fail("%q is built in, so it cannot name a variable", name)
	}
	if !nameForm.MatchString(name) {
		at.fail("%q cannot name a variable; use letters, digits and _", name)
	}
}

// typed reads a variable's text as a number or a truth value if it looks like one.
func typed(text string, quoted bool) any {
	whole, wholeErr := strconv.Atoi(text)
	number, numberErr := strconv.ParseFloat(text, 64)
	switch lower := strings.ToLower(text); {
	case quoted:
		return text
	case wholeErr == nil:
		return whole
	case numberErr == nil && strings.ContainsAny(text, "0123456789"):
		return number
	case lower == "true" || lower == "false":
		return lower == "true"
	}
	return text
}

// expression is a compiled expr-lang expression.
type expression struct {
	text    string
	program *vm.Program
	// mentions has every name and field in it, so that only what it reads is worked out.
	mentions map[string]bool
	// fixedPart is the first point, or train by its index, that it names.
	fixedPart string
}

// Visit implements ast.Visitor.
func (e *expression) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		e.mentions[n.Value] = true
	case *ast.StringNode:
		e.mentions[n.Value] = true
	case *ast.MemberNode:
		_, notIndex := strconv.Atoi(n.Property.String())
		if of := n.Node.String(); of == "points" || (of == "trains" && notIndex == nil) {
			e.fixedPart = cmp.Or(e.fixedPart, n.String())
		}
	}
}

func compile(text string, names variables) (*expression, error) {
	e := &expression{text: text, mentions: map[string]bool{}}
	var err error
	// The clock is left out because a scenario must give the same result every time.
	e.program, err = expr.Compile(text, expr.Env(names), expr.DisableBuiltin("now"),
		expr.Patch(e), expr.Patch(meter{}), chargeFunction)
	return e, err
}

// expression compiles a value, which must be able to give one of some kinds. With none named, any will do.
func (c *compiler) expression(v *value, wanted string, kinds ...reflect.Kind) *expression {
	if v.kind != yaml.ScalarNode {
		v.fail("expected %s here; put quotes round an expression that starts with [ or {", wanted)
	}
	text := strings.TrimSpace(c.text(v))
	e := c.compiled[text]
	if e == nil {
		c.spend(v, 4+len(text)/8)
		var err error
		e, err = compile(text, c.names)
		if err != nil {
			c.failInside(v, err)
		}
		c.compiled[text] = e
	}
	kind := reflect.TypeOf(e.sample()).Kind()
	if len(kinds) > 0 && e.hasType() && !slices.Contains(kinds, kind) {
		v.fail("expected %s here, but this gives %s", wanted, cmp.Or(kindNames[kind], "an object"))
	}
	if e.fixedPart != "" {
		c.assume(v, e.fixedPart)
	}
	c.scenario.NeedsWorld = c.scenario.NeedsWorld || e.mentions["trains"] || e.mentions["rails"]
	return e
}

var kindNames = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Float64: "a number",
	reflect.String: "text", reflect.Slice: "a list",
}

// unknownName is expr's wording, which is all that its error has. Without a match there is only no suggestion.
var unknownName = regexp.MustCompile(`^unknown name (\S+)|^type scenario\.(\w+)View has no field (\S+)`)

func (c *compiler) failInside(v *value, err error) {
	located, ok := errors.AsType[*file.Error](err)
	if !ok {
		firstLine, _, _ := strings.Cut(err.Error(), "\n")
		v.fail("%s", firstLine)
	}
	at, message := v.null(), located.Message
	at.column += located.Column
	if v.quoted {
		at.column++
	}
	switch match := unknownName.FindStringSubmatch(message); {
	case match != nil && match[1] != "":
		message += "; " + yamlfile.Suggest(match[1], slices.Sorted(maps.Keys(c.names)))
	case match != nil:
		at.fail("%s has no field %q; %s", match[2], match[3], yamlfile.Suggest(match[3], viewFields[match[2]]))
	case !v.quoted && strings.Contains(v.file.Line(v.line), " #"):
		message += `; YAML takes " #" for the start of a comment, so put quotes round the expression`
	case strings.Contains(message, `Operator("=")`):
		message += "; to compare, write =="
	}
	at.fail("%s", message)
}

// operands lists the parts of an expression that lie between its operators, and are no literals.
func operands(node ast.Node) []string {
	switch n := node.(type) {
	case *ast.BinaryNode:
		return append(operands(n.Left), operands(n.Right)...)
	case *ast.UnaryNode:
		return operands(n.Node)
	case *ast.IntegerNode, *ast.FloatNode, *ast.StringNode, *ast.BoolNode, *ast.NilNode:
		return nil
	}
	return []string{node.String()}
}

func (e *expression) evaluate(env variables) (any, error) {
	env[spentName] = new(int)
	result, err := expr.Run(e.program, env)
	if located, ok := errors.AsType[*file.Error](err); ok {
		err = errors.New(located.Message)
	}
	return result, err
}

// seen gives the values of the first few operands.
func (e *expression) seen(env variables) (all []result.Seen) {
	const most = 8
	tree, _ := parser.Parse(e.text) // it has compiled
	listed := map[string]bool{}
	for _, part := range operands(tree.Node) {
		operand, err := compile(part, env)
		if err != nil || listed[part] || len(all) == most {
			continue
		}
		listed[part] = true
		r, err := operand.evaluate(env)
		s, jsonErr := json.Marshal(r)
		switch {
		case err != nil:
			s = []byte("error: " + err.Error())
		case jsonErr != nil:
			s = fmt.Append(nil, r)
		}
		shown := text.Clip(secret.Hide(string(s)), 300)
		all = append(all, result.Seen{Expression: secret.Hide(operand.text), Value: shown})
	}
	return all
}

// hasType reports whether the type of the result is known before the expression runs.
func (e *expression) hasType() bool {
	t := e.program.Node().Type()
	return t != nil && t.Kind() != reflect.Interface && t != reflect.TypeFor[*any]()
}

// sample is a value of the type under which a captured expression is known to later ones.
func (e *expression) sample() any {
	if e.hasType() {
		return reflect.Zero(e.program.Node().Type()).Interface()
	}
	return new(any) // the checker looks through the pointer, and finds a value of any type
}

func (c *compiler) declare(at *value, name string, sample any) {
	checkName(at, name)
	if earlier, known := c.names[name]; known && reflect.TypeOf(earlier) != reflect.TypeOf(sample) {
		at.fail("%q already holds a value of another type; use a new name", name)
	}
	c.names[name] = sample
}
