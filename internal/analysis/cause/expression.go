package cause

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"slices"
	"strconv"
)

// variable is a name that a formula can use.
type variable uint8

const (
	varSpeed variable = iota
	varSpeedBefore
	varFraction
	varLever
	varAcceleration
	varWeight
	varTraction
	varLeverMax
	varFriction
	varAir
	varBrake
	varGravity
	varSpeedUnit
	varTick
	varUnits
	variables
)

var variableNames = [variables]string{"v", "v0", "acc", "m", "a", "W", "T", "M", "friction", "air", "brake", "g", "kmh", "dt", "units"}

type values [variables]float64

type operator uint8

const (
	opNumber operator = iota
	opVariable
	opAdd
	opSubtract
	opMultiply
	opDivide
	opMin
	opFloat32
	opTrunc
	// opFused is its operand, a sum or a difference with a product in it, rounded once.
	opFused
	// opNudge is its operand, moved by number ulps.
	opNudge
)

var (
	operatorSigns = map[operator]token.Token{opAdd: token.ADD, opSubtract: token.SUB, opMultiply: token.MUL, opDivide: token.QUO}
	functionNames = map[operator]string{opMin: "min", opFloat32: "float32", opTrunc: "trunc", opFused: "fused"}
)

// expression is a formula as a tree, so that the search can take it apart. It is immutable.
type expression struct {
	op          operator
	variable    variable
	number      float64
	left, right *expression
}

func apply(op operator, left, right *expression) *expression {
	return &expression{op: op, left: left, right: right}
}

// formula reads an expression in Go's syntax. Its text is one of this package's constants.
func formula(text string) *expression {
	tree, err := parser.ParseExpr(text)
	if err != nil {
		panic(err)
	}
	return fromSyntax(tree)
}

func fromSyntax(tree ast.Expr) *expression {
	switch node := tree.(type) {
	case *ast.ParenExpr:
		return fromSyntax(node.X)
	case *ast.Ident:
		return &expression{op: opVariable, variable: variable(slices.Index(variableNames[:], node.Name))}
	case *ast.BasicLit:
		number, _ := strconv.ParseFloat(node.Value, 64) // the parser has accepted it
		return &expression{number: number}
	case *ast.BinaryExpr:
		return apply(keyOf(operatorSigns, node.Op), fromSyntax(node.X), fromSyntax(node.Y))
	case *ast.CallExpr:
		e := apply(keyOf(functionNames, node.Fun.(*ast.Ident).Name), fromSyntax(node.Args[0]), nil)
		if len(node.Args) > 1 {
			e.right = fromSyntax(node.Args[1])
		}
		return e
	}
	panic(fmt.Sprintf("a formula cannot hold %T", tree))
}

func keyOf[T comparable](table map[operator]T, value T) operator {
	for op, candidate := range table {
		if candidate == value {
			return op
		}
	}
	panic(fmt.Sprintf("a formula cannot hold %v", value))
}

// eval rounds once for each operation: the conversions keep the compiler from fusing any two.
func (e *expression) eval(v *values) float64 {
	switch e.op {
	case opNumber:
		return e.number
	case opVariable:
		return v[e.variable]
	case opAdd:
		return e.left.eval(v) + e.right.eval(v)
	case opSubtract:
		return e.left.eval(v) - e.right.eval(v)
	case opMultiply:
		return float64(e.left.eval(v) * e.right.eval(v))
	case opDivide:
		return float64(e.left.eval(v) / e.right.eval(v))
	case opMin:
		return min(e.left.eval(v), e.right.eval(v))
	case opFloat32:
		return narrow(e.left.eval(v))
	case opTrunc:
		return math.Trunc(e.left.eval(v))
	case opNudge:
		return nudged(e.left.eval(v), int64(e.number))
	}
	sum, sign := e.left, 1.0
	if sum.op == opSubtract {
		sign = -1
	}
	return math.FMA(sign*sum.right.left.eval(v), sum.right.right.eval(v), sum.left.eval(v))
}

func narrow(x float64) float64 { return float64(float32(x)) }

func (e *expression) String() string {
	switch sign, binary := operatorSigns[e.op]; {
	case e.op == opNumber:
		return strconv.FormatFloat(e.number, 'g', -1, 64)
	case e.op == opVariable:
		return variableNames[e.variable]
	case binary:
		return e.left.operand() + " " + sign.String() + " " + e.right.operand()
	case e.right != nil:
		return fmt.Sprintf("%s(%s, %s)", functionNames[e.op], e.left, e.right)
	}
	return fmt.Sprintf("%s(%s)", functionNames[e.op], e.left)
}

// operand is always in brackets, since the grouping is the point.
func (e *expression) operand() string {
	if _, binary := operatorSigns[e.op]; binary {
		return "(" + e.String() + ")"
	}
	return e.String()
}

func (e *expression) isProduct() bool { return e.op == opMultiply || e.op == opDivide }

func (e *expression) isSum() bool { return e.op == opAdd || e.op == opSubtract }

// rewrite is one expression with one part of it replaced.
type rewrite struct{ whole, from, to *expression }

// rewrites replaces each part of e in turn by each thing that change offers for it. parent is nil at the top.
func (e *expression) rewrites(parent *expression, change func(part, parent *expression) []*expression) (all []rewrite) {
	for _, to := range change(e, parent) {
		all = append(all, rewrite{to, e, to})
	}
	if e.left != nil {
		for _, r := range e.left.rewrites(e, change) {
			all = append(all, rewrite{apply(e.op, r.whole, e.right), r.from, r.to})
		}
	}
	if e.right != nil {
		for _, r := range e.right.rewrites(e, change) {
			all = append(all, rewrite{apply(e.op, e.left, r.whole), r.from, r.to})
		}
	}
	return all
}

// everywhere changes every part of e, from the leaves up.
func (e *expression) everywhere(change func(*expression) *expression) *expression {
	if e == nil {
		return nil
	}
	part := *e
	part.left, part.right = e.left.everywhere(change), e.right.everywhere(change)
	return change(&part)
}

// factor is one operand of a chain of multiplications and divisions.
type factor struct {
	*expression
	divides bool
}

func (e *expression) factors(divides bool) []factor {
	if !e.isProduct() {
		return []factor{{e, divides}}
	}
	return append(e.left.factors(divides), e.right.factors(divides != (e.op == opDivide))...)
}

// groupings returns every way to bracket a chain, in any order of its factors.
func groupings(factors []factor) (all []factor) {
	if len(factors) == 1 {
		return factors
	}
	// The first factor stays on the left, since a product does not depend on the order of its two sides.
	for mask := 1; mask < 1<<len(factors)-1; mask += 2 {
		var sides [2][]factor
		for i, f := range factors {
			side := 1 - mask>>i&1
			sides[side] = append(sides[side], f)
		}
		for _, a := range groupings(sides[0]) {
			for _, b := range groupings(sides[1]) {
				all = append(all, a.times(b))
			}
		}
	}
	return all
}

func (a factor) times(b factor) factor {
	switch {
	case a.divides == b.divides:
		return factor{apply(opMultiply, a.expression, b.expression), a.divides}
	case a.divides:
		a, b = b, a
	}
	return factor{apply(opDivide, a.expression, b.expression), false}
}
