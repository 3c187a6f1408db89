package scenario

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

const (
	// maxItems bounds the items that one evaluation goes through. expr bounds only the lists that it makes.
	maxItems     = 4_000_000
	bytesPerItem = 16

	// No expression can spell these names.
	chargeName, spentName, operandName = "the charge", "the work", "the operand"
)

// meter rewrites an expression so that each list or text is charged for when a function or an operator takes it.
type meter struct{}

// Visit implements ast.Visitor.
func (meter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BuiltinNode:
		if !slices.Contains([]string{"len", "first", "last", "get"}, n.Name) {
			for i := range n.Arguments {
				n.Arguments[i] = charged(n.Arguments[i], n.Name == "uniq") // it compares every pair
			}
		}
	case *ast.BinaryNode:
		n.Left = charged(n.Left, false)
		if inner, is := n.Right.(*ast.BinaryNode); !is || inner.Operator != ".." { // "in" makes no list of a range
			n.Right = charged(n.Right, false)
		}
	}
}

// charged has the value and the type of its operand.
func charged(operand ast.Node, pairwise bool) ast.Node {
	switch operand.(type) {
	case *ast.PredicateNode, *ast.StringNode, *ast.NilNode:
		return operand
	}
	if kind := operand.Type().Kind(); kind != reflect.Interface && !hasItems(kind) {
		return operand
	}
	name := func(text string) ast.Node { return &ast.IdentifierNode{Value: text} }
	arguments := []ast.Node{name("$env"), name(operandName), &ast.BoolNode{Value: pairwise}}
	steps := []ast.Node{&ast.CallNode{Callee: name(chargeName), Arguments: arguments}, name(operandName)}
	wrapped := &ast.VariableDeclaratorNode{Name: operandName, Value: operand, Expr: &ast.SequenceNode{Nodes: steps}}
	wrapped.SetLocation(operand.Location())
	return wrapped
}

func hasItems(kind reflect.Kind) bool {
	return kind == reflect.Slice || kind == reflect.Map || kind == reflect.String
}

var chargeFunction = expr.Function(chargeName, func(arguments ...any) (any, error) {
	spent, operand := arguments[0].(variables)[spentName].(*int), reflect.ValueOf(arguments[1])
	switch pairwise := arguments[2].(bool); {
	case !hasItems(operand.Kind()):
	case operand.Kind() == reflect.String:
		*spent += operand.Len() / bytesPerItem
	case pairwise:
		*spent += operand.Len() * operand.Len() / 2
	default:
		*spent += operand.Len()
	}
	if *spent > maxItems {
		return nil, fmt.Errorf("it goes through more than the limit of %d items of lists", maxItems)
	}
	return true, nil
})
