package expr

import (
	"math"
	"slices"
)

// term is an operation of a parsed expression. Load stands for a band's name, and Inside for a shift of
// args[0] that is filled with args[1]. Nodes may be shared, and are never changed.
type term struct {
	op     Op
	args   []*term
	value  float64 // a Constant's; NaN leaves the pixel out
	name   string
	dx, dy int
	at     int  // of a name or a shift, in the text
	truth  bool // it is a condition
}

func constant(value float64) *term { return &term{op: Constant, value: value} }

func (op Op) compares() bool { return op >= Less && op <= NotEqual }

// apply folds constants in float64, as Python would before numpy sees them.
func apply(op Op, args ...*term) *term {
	n := &term{op: op, args: args, truth: op.compares() || op == Not || op == And || op == Or}
	if op == Where {
		n.truth = args[1].truth && args[2].truth
	}
	if slices.ContainsFunc(args, func(arg *term) bool { return arg.op != Constant }) {
		return n
	}
	var operands [3][]float64
	for i, arg := range args {
		operands[i] = []float64{arg.value}
	}
	result := make([]float64, 1)
	compute(op, result, operands[0], operands[1], operands[2])
	if !isFinite(float32(result[0])) {
		result[0] = math.NaN()
	}
	return &term{op: Constant, value: result[0], truth: n.truth}
}

func power(base *term, exponent int) *term {
	switch {
	case exponent < 0:
		return apply(Divide, constant(1), power(base, -exponent))
	case exponent == 0: // 1, wherever the base is valid
		return apply(Abs, apply(Equal, base, base))
	case exponent == 1:
		return base
	case exponent%2 == 1:
		return apply(Multiply, power(base, exponent-1), base)
	}
	half := power(base, exponent/2)
	return apply(Multiply, half, half)
}

func (n *term) wholeWithin(limit float64) (int, bool) {
	return int(n.value), n.op == Constant && n.value == math.Trunc(n.value) && math.Abs(n.value) <= limit
}
