package expr

import (
	"math"
	"sort"
)

// Binding tells what a name stands for: the stored value of an input, times Scale, plus Offset.
type Binding struct {
	Input         int
	Scale, Offset float64
	IntegerBits   int // of the stored values; 0 for floats
}

// Compile binds each name, in the order of use, and reports whether the result is always a whole number.
// An error from bind is given the name's position.
func (e *Expression) Compile(bind func(name string) (Binding, error)) (program Program, whole bool, err error) {
	c := &compiler{origin: e.origin, bind: bind, placed: map[placement]int{}, shared: map[Step]int{}}
	result := c.compile(e.root, 0, 0)
	if c.err != nil {
		return nil, false, c.err
	}
	// Every step serves the result, so it came last.
	return c.steps, c.whole[result], nil
}

type placement struct {
	node   *node
	dx, dy int
}

type compiler struct {
	origin
	bind   func(name string) (Binding, error)
	steps  Program
	whole  []bool // by step
	placed map[placement]int
	shared map[Step]int
	at     int // of the last name or shift
	err    error
}

func (c *compiler) fail(format string, args ...any) int {
	if c.err == nil {
		c.err = c.errorAt(c.at, format, args...)
	}
	return 0
}

func (c *compiler) emit(step Step, whole bool) int {
	if i, ok := c.shared[step]; ok {
		return i
	}
	if len(c.steps) == MaxSteps {
		return c.fail("this takes more than %d distinct operations, which is the limit; simplify it", MaxSteps)
	}
	c.shared[step] = len(c.steps)
	c.steps, c.whole = append(c.steps, step), append(c.whole, whole)
	return len(c.steps) - 1
}

// compile gives the step that has n's value at the position less (dx, dy).
func (c *compiler) compile(n *node, dx, dy int) int {
	i, done := c.placed[placement{n, dx, dy}]
	if done || c.err != nil {
		return i
	}
	switch {
	case n.op == Constant:
		i = c.constant(n.value)
	case n.op == Load:
		i = c.load(c.lookUp(n), dx, dy)
	case n.op == Inside:
		i = c.shift(n, dx, dy)
	case n.op.compares():
		i = c.comparison(n, dx, dy)
	default:
		i = c.operation(n, dx, dy)
	}
	c.placed[placement{n, dx, dy}] = i
	return i
}

func isWhole(v float64) bool { return v == math.Trunc(v) }

func (c *compiler) constant(value float64) int {
	if math.IsNaN(value) {
		zero := c.constant(0)
		return c.emit(Step{Op: Divide, A: zero, B: zero}, true)
	}
	return c.emit(Step{Op: Constant, Value: float32(value)}, isWhole(value))
}

func (c *compiler) lookUp(n *node) Binding {
	c.at = n.at
	b, err := c.bind(n.name)
	if err != nil {
		c.fail("%v", err)
	}
	return b
}

func (c *compiler) load(b Binding, dx, dy int) int {
	step := Step{Op: Load, A: b.Input, Value: float32(b.Scale), Offset: float32(b.Offset), DX: dx, DY: dy}
	if !isFinite(step.Value) || !isFinite(step.Offset) || step.Value == 0 {
		return c.fail("this band's scale or offset is beyond float32, in which expressions are computed")
	}
	return c.emit(step, b.IntegerBits > 0 && isWhole(b.Scale) && isWhole(b.Offset))
}

func (c *compiler) shift(n *node, dx, dy int) int {
	x, y := dx+n.dx, dy+n.dy
	if c.at = n.at; max(x, -x, y, -y) > MaxShift {
		return c.fail("these shifts add up to more than %d pixels, which is the limit", MaxShift)
	}
	return c.combine(Where, c.emit(Step{Op: Inside, DX: x, DY: y}, true), c.compile(n.args[0], x, y), c.compile(n.args[1], dx, dy))
}

func (c *compiler) operation(n *node, dx, dy int) int {
	operands := make([]int, len(n.args))
	for i, arg := range n.args {
		operands[i] = c.compile(arg, dx, dy)
	}
	return c.combine(n.op, operands...)
}

func (c *compiler) combine(op Op, operands ...int) int {
	if c.err != nil {
		return 0
	}
	var at [3]int
	copy(at[:], operands)
	whole := true
	switch op {
	case Sqrt, Log, Divide:
		whole = false
	case Where:
		whole = c.whole[at[1]] && c.whole[at[2]]
	case Negate, Abs, Add, Subtract, Multiply, Min, Max:
		whole = c.whole[at[0]] && c.whole[operands[len(operands)-1]]
	}
	return c.emit(Step{Op: op, A: at[0], B: at[1], C: at[2]}, whole)
}

// comparison compares a band of integers with a constant in the band's stored units, so that a
// threshold cuts exactly where it does in float64, on every backend.
func (c *compiler) comparison(n *node, dx, dy int) int {
	for side, band := range n.args {
		other := n.args[1-side]
		if band.op != Load || other.op != Constant || math.IsNaN(other.value) {
			continue
		}
		b := c.lookUp(band)
		if threshold, ok := b.storedThreshold(other.value); ok {
			var operands [2]int
			operands[side] = c.load(Binding{Input: b.Input, Scale: math.Copysign(1, b.Scale), IntegerBits: b.IntegerBits}, dx, dy)
			operands[1-side] = c.constant(threshold)
			return c.combine(n.op, operands[:]...)
		}
	}
	return c.operation(n, dx, dy)
}

// storedThreshold gives the number that stored values, negated if Scale is negative, compare with
// as their scaled values do with v.
func (b Binding) storedThreshold(v float64) (threshold float64, ok bool) {
	const bits = 22 // float32 holds their halves
	if b.IntegerBits == 0 || b.IntegerBits > bits {
		return 0, false
	}
	scaled := func(k int) float64 { return float64(float64(k)*math.Abs(b.Scale)) + b.Offset }
	k := sort.Search(2<<bits, func(i int) bool { return scaled(i-1<<bits) >= v }) - 1<<bits
	if scaled(k) != v {
		return float64(k) - 0.5, true
	}
	return float64(k), scaled(k+1) != v
}
